"""A step of the wall clock changes no age and no deadline."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from harness.programs import diff, finish, start, wait_for

TABLE = "create table t(id int primary key, v int); insert into t values (1, 1)"
HOUR = 3600


@pytest.fixture
def step(tmp_path, monkeypatch):
    """Sets the wall clock of the programs that the test starts, in seconds from the true time."""
    library, file = tmp_path / "clock.so", tmp_path / "step"
    source = Path(__file__).with_name("stepped_clock.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("CLOCK_STEP_FILE", str(file))
    # A sanitizer would otherwise insist on being loaded first.
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    monkeypatch.setenv("ASAN_OPTIONS", sanitizer)
    file.write_bytes(bytes(24 * HOUR))
    return lambda seconds: os.truncate(file, 24 * HOUR + seconds)


@pytest.mark.parametrize("restart", [False, True])
def test_a_clock_set_back_does_not_make_old_state_fresh(sqlite, daemons, step, restart):
    target = sqlite(TABLE)
    primary, replica = daemons(sqlite(TABLE), target)
    assert primary.reconcile().status == 0
    target.run("update t set v = 2")
    time.sleep(3)
    step(-3)
    if restart:
        primary.restart(), replica.restart()
    assert primary.reconcile("--max-age=2500ms").rows == [("changed", "1")]


@pytest.mark.parametrize("seconds", [-2 * HOUR, 2 * HOUR])
def test_a_step_does_not_make_fresh_state_old(sqlite, daemons, step, seconds):
    nodes = daemons(sqlite(TABLE), sqlite(TABLE))
    assert nodes[0].reconcile().status == 0
    step(seconds)
    for node in nodes:
        node.restart()
    assert nodes[0].reconcile("--max-age=1h").status == 0
    assert [node.metric("reckon_scanned_rows_total") for node in nodes] == [0, 0]


def test_a_step_during_a_job_does_not_let_an_earlier_scan_serve_it(sqlite, daemons, step):
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000)"
    script = f"{TABLE}; create table a(id int primary key); {numbers} insert into a select i from n"
    target = sqlite(script)
    primary, _ = daemons(sqlite(script), target, 'tables = ["*"]\nmax_rows_per_second = 1000')
    assert primary.reconcile().status == 0
    target.run("update t set v = 2")
    job = start("--endpoint", primary.endpoint, "reconcile", "main", "--format=jsonl")
    wait_for(lambda: primary.metric("reckon_running_jobs"))
    step(HOUR)
    assert finish(job).rows == [("changed", "1")]


def test_a_pause_does_not_go_by_the_wall_clock(sqlite, step):
    step(2 * HOUR)
    report = diff(sqlite(TABLE), sqlite(f"{TABLE}, (2, 2)"), "--settle=100ms")
    assert (report.rows, report.summary["confirmed_by"]) == ([("extra", "2")], "settle")
