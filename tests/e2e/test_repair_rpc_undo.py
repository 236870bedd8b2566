"""A daemon's undo logs: what they outlast, and when they go."""

import os
import signal
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from e2e.repair_nodes import (
    TABLE,
    drifted,
    edit_config,
    job_of,
    jobs,
    repair,
    start_repair,
    undo,
    written,
)
from e2e.repairs import contents
from harness.programs import finish, reckon, wait_for

DAY = 24 * 3600
REPAIRED = "select sum(v) from (table a union all table b) both_tables"
AT_THE_GATE = "select 1 from pg_locks where locktype = 'advisory' and not granted"


@contextmanager
def half_done(repairable, postgres):
    """Gives a repair that has committed rows of the table `a`, and is held within `b`."""
    tables = """create table a(id int primary key, v int); create table b(like a including all);
        insert into a select i, {0} from generate_series(1, 2001) i;
        insert into b values (1, {0});"""
    source = postgres(tables.format(1))
    target = postgres(
        tables.format(0)
        + """create function gate() returns bool language plpgsql set lock_timeout = 0
        as 'begin perform pg_advisory_xact_lock_shared(1); return true; end';
        alter table b add check (v = 0 or gate())"""
    )
    node = repairable(source, target, both='tables = ["*"]')
    with closing(target.connect()) as gate:
        gate.cursor().execute("select pg_advisory_lock(1)")
        client = start_repair(node, "--apply", "--settle=0s")
        wait_for(lambda: target.run(AT_THE_GATE))
        assert target.value(REPAIRED) > 0
        yield node, target, client


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_daemon_that_is_stopped_loses_no_undo_log(repairable, postgres, how):
    with half_done(repairable, postgres) as (node, target, client):
        node.stop(how)
        report = finish(client)
    job = job_of(report)
    assert (report.status, jobs(node.start())[job]["state"]) == (2, "interrupted")
    assert f"reckon undo --job {job}" in node.call("jobs", "show", job).stdout
    repaired = target.value(REPAIRED)
    assert len(written(undo(node, job))) == repaired
    assert target.value(REPAIRED) == 0


def test_one_job_writes_at_a_time_and_ends_when_its_caller_leaves(repairable, postgres):
    with half_done(repairable, postgres) as (node, target, client):
        (job,) = jobs(node)
        assert job in repair(node, "--apply").refused("busy")
        assert "still running" in undo(node, job).refused("busy")
        assert repair(node, "--table=b", "--settle=0s").status == 1
        client.send_signal(signal.SIGINT)
        assert finish(client).status == 2
        wait_for(lambda: jobs(node)[job]["state"] == "cancelled")
    assert undo(node, job).status == 0
    assert target.value(REPAIRED) == 0


def test_a_reload_that_takes_repair_url_away_stops_the_repair(repairable, postgres):
    with half_done(repairable, postgres) as (node, target, client):
        edit_config(node, "repair_url", "# repair_url").process.send_signal(signal.SIGHUP)
        report = finish(client)
    assert report.status == 2 and "a reload" in report.stderr
    assert report.lines("run")[0]["undo_log"] and target.value("select v from b") == 0


def test_the_history_keeps_an_undo_log_until_its_own_time_is_up(repairable, sqlite):
    limits = 'jobs = { max_kept = 1, max_kept_size = "1B", keep_undo_logs = "48h" }'
    node = repairable(*drifted(sqlite), top=limits)
    plan, applied = job_of(repair(node)), job_of(repair(node, "--apply"))
    log = Path(jobs(node)[applied]["undo_log"])
    assert log.stat().st_mode & 0o077 == 0

    def history_after(days):
        os.utime(log, (time.time() - days * DAY,) * 2)
        node.restart().reconcile()
        node.reconcile()
        return jobs(node)

    assert set(history_after(1.9)) & {plan, applied} == {applied}
    assert applied not in history_after(2.1) and not log.exists()
    assert "no job" in undo(node, applied).refused("not_found")


def test_undo_leaves_a_row_that_has_changed_and_needs_no_source(repairable, sqlite):
    source, target = drifted(sqlite)
    node = repairable(source, target)
    plan, applied = job_of(repair(node)), job_of(repair(node, "--apply", "--delete"))
    source.path.unlink()
    target.run("update t set v = 'later' where id = 1")
    assert "wrote no row" in undo(node, plan).refused("bad_input")
    undone = undo(node, applied)
    assert (undone.status, undone.skipped) == (1, [("moved", "1")])
    assert target.query("select * from t order by id") == [(1, "later"), (3, "c"), (9, "z")]
    assert written(undo(node, applied)) == []


def test_a_damaged_job_keeps_its_log_for_the_plain_undo(repairable, sqlite):
    source, target = drifted(sqlite)
    before = contents(target)
    node = repairable(source, target, top="jobs = { max_kept = 1 }")
    job = job_of(repair(node, "--apply", "--delete"))
    log = Path(jobs(node)[job]["undo_log"])
    (log.parent / "job").write_bytes(b"damaged")
    node.restart().reconcile()
    assert str(log) in undo(node, job).refused("inconsistent_state")
    assert (reckon("undo", target, log).status, contents(target)) == (0, before)


def test_a_node_that_shares_no_values_shows_none_of_its_own(repairable, sqlite):
    tables = (
        "create table t(id int primary key, v); create table bag(v); insert into bag values (1);"
    )
    source = sqlite(f"{tables} insert into t values (1, 'open')")
    target = sqlite(
        f"{tables} insert into t values (1, 'secret'); insert into bag values ('secret')"
    )
    node = repairable(source, target, both='tables = ["*"]')
    assert len(written(undo(node, job_of(repair(node, "--apply", "--delete"))))) == 2
    for job in jobs(node):
        assert "secret" not in node.call("jobs", "show", job).stdout


def test_a_refused_undo_quotes_no_value_that_is_not_shared(repairable, postgres):
    source = postgres(f"{TABLE}; insert into t values (1, '5')")
    target = postgres(f"{TABLE}; insert into t values (1, 'secret')")
    node = repairable(source, target)
    job = job_of(repair(node, "--apply"))
    target.run("alter table t add check (v::int > 0)")
    report = undo(node, job)
    assert report.status == 1 and "refused" in report.stdout and "secret" not in report.stdout


def test_a_duplicate_is_named_by_its_index_and_not_by_its_values(repairable, mysql):
    table = "create table t(id int primary key, v int, own varchar(9), unique pair(v, own))"
    source = mysql(f"{table}; insert into t values (1, 5, '')")
    target = mysql(f"{table}; insert into t values (1, 4, 'secret'), (2, 5, 'secret')")
    report = repair(repairable(source, target, both='table = "t"\nexclude = ["own"]'), "--apply")
    assert "pair" in report.stdout and "secret" not in report.stdout
