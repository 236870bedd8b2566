"""Ctrl-Z leaves no snapshot and no lock behind."""

import os
import signal
import subprocess

import pytest
from harness.programs import BIN, finish, wait_for

NUMBERS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 900)"
# With no key, a limited scan of a server is one statement that lasts.
KEYLESS = "create table t(a int, b int, v text)"
ROWS = (
    f"insert into t {NUMBERS} select i, j, '{'x' * 200}' from n, (select i as j from n limit 20) m"
)
SLOW_FILTER = """(with recursive n(i) as (select a union all select i + 1 from n where i < a + 200)
    select count(*) from n) > 0"""


@pytest.fixture
def job(stack):
    """Starts the client as a shell does, in a process group of its own."""

    def run(*arguments):
        client = subprocess.Popen(
            [BIN / "reckon", *map(str, arguments), "--format=jsonl"],
            **{stream: subprocess.PIPE for stream in ("stdin", "stdout", "stderr")},
            text=True,
            process_group=0,
        )
        stack.callback(client.kill)
        return client

    return run


def suspend(client):
    client.send_signal(signal.SIGTSTP)
    assert os.WIFSTOPPED(os.waitpid(client.pid, os.WUNTRACED)[1])


def resume(client):
    client.send_signal(signal.SIGCONT)
    return finish(client)


def is_locked(database):
    """Whether some transaction is using the table."""
    attempts = {
        "Sqlite": "pragma busy_timeout = 0; begin exclusive",
        "Postgres": "begin; lock table t nowait",
        "Mysql": "set lock_wait_timeout = 0; lock tables t write",
    }
    try:
        database.run(attempts[type(database).__name__])
    except Exception as refusal:
        assert "lock" in str(refusal).lower()
        return True
    return False


@pytest.mark.parametrize(
    "name, slowing",
    [
        ("postgres", "--max-rows-per-second=5000"),
        ("mysql", "--max-rows-per-second=5000"),
        ("sqlite", f"--source-filter={SLOW_FILTER}"),
    ],
    ids=["postgres", "mysql", "sqlite"],
)
def test_a_scan_lets_go_and_then_starts_again(request, sqlite, job, name, slowing):
    source = request.getfixturevalue(name)(f"{KEYLESS}; {ROWS}")
    target = sqlite(f"{KEYLESS}; {ROWS}; insert into t values (0, 0, '')")
    client = job("diff", source, target, slowing, "--settle=0s")
    wait_for(lambda: is_locked(source))
    suspend(client)
    wait_for(lambda: not is_locked(source) and not is_locked(target))
    report = resume(client)
    assert (report.status, report.summary["source_rows"], report.summary["extra"]) == (1, 18000, 1)


@pytest.mark.parametrize("name", ["postgres", "mysql"])
def test_a_repair_rolls_back_and_then_says_so(request, csv, job, name):
    stall, stalled = {
        "postgres": (
            """create function slow() returns bool language sql as 'select pg_sleep(600) is not null';
            alter table t add check (slow())""",
            "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'",
        ),
        "mysql": (
            "create trigger slow before insert on t for each row set @slept = sleep(600)",
            "select count(*) from information_schema.processlist where db = database() and state = 'User sleep'",
        ),
    }[name]
    target = request.getfixturevalue(name)(f"create table t(id int primary key); {stall}")
    client = job("repair", csv("id\n1\n"), target, "--apply", "--fire-triggers")
    wait_for(lambda: target.value(stalled))
    suspend(client)
    wait_for(lambda: not is_locked(target))
    report = resume(client)
    assert report.status == 2 and "suspended" in report.stderr, report
    assert target.value("select count(*) from t") == 0
