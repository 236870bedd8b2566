"""Repair through daemons keeps the guards that replication calls for."""

import pytest
from e2e.live import DRIFT, FLUSH, ROWS, SCHEMA, busy
from e2e.repair_nodes import job_of, repair, start_repair, undo, written
from e2e.repairs import contents
from e2e.stops import NO_TIMEOUT, TABLE
from e2e.test_repair_stopped import INSERT, STRAY, resume, stop
from harness.programs import finish, wait_for
from harness.replication import Writer

ERRORS = "select apply_error_count from pg_stat_subscription_stats"
WRITTEN = [("updated", "2001"), ("inserted", "2002"), ("deleted", "9999")]


@pytest.mark.parametrize("follow", ["false", "true"])
def test_only_drift_is_written_to_a_busy_subscriber(repairable, logical, follow):
    source, target, link = logical(SCHEMA, ROWS)
    node = repairable(source, target, both=f'table = "t"\nfollow = {follow}')
    if follow == "true":
        wait_for(lambda: node.table().get("following"))
    link.delay = 0.05
    with Writer(source, busy):
        target.run(DRIFT)
        applied = repair(node, "--apply", "--delete")
        assert (applied.status, written(applied)) == (0, WRITTEN), applied
        assert node.reconcile().status == 0
        assert "--assume-drained" in undo(node, job_of(applied)).refused("bad_input")
        assert undo(node, job_of(applied), "--assume-drained").status == 0
        report = node.reconcile()
        assert written(repair(node, "--job", job_of(report), "--apply", "--delete")) == WRITTEN
    source.run(FLUSH)
    wait_for(lambda: contents(target) == contents(source))
    assert target.value(ERRORS) == 0


def test_an_insert_is_rolled_back_if_the_source_writes_the_row_meanwhile(repairable, logical):
    source, target, link = logical(SCHEMA, ROWS)
    target.run(
        """delete from t where id = 7;
        create function slow() returns bool language sql as 'select pg_sleep(0.5) is not null';
        alter table t add constraint slow check (id <> 7 or v <> 'steady-7' or slow())"""
    )
    node = repairable(source, target)
    with Writer(source, lambda _: FLUSH, pause=0.05):
        client = start_repair(node, "--apply")
        wait_for(lambda: target.run("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))
        # The subscriber will skip this update, so the old value would stay for good.
        link.delay = 1
        source.run("update t set v = 'newer' where id = 7")
        report = finish(client)
    assert (report.status, target.value("select v from t where id = 7")) == (0, "newer")


def test_a_primary_is_not_repaired_from_its_replica(repairable, replicated):
    upstream, downstream = replicated(TABLE).databases
    downstream.run("update t set v = -1 where id = 1")
    before = contents(upstream)
    report = repair(repairable(downstream, upstream), "--apply", "--assume-drained")
    assert (report.status, "swapped" in report.stderr, contents(upstream)) == (2, True, before)


def test_a_chain_needs_its_heartbeat_or_the_callers_word(repairable, subscriber_chain):
    beat = "create table beat(id int primary key, n int); insert into beat values (1, 0)"
    source, _, target = subscriber_chain(f"{SCHEMA}; {ROWS}; {beat}", 3).databases
    target.run(DRIFT)
    unsure = repair(repairable(source, target), "--apply", "--delete", "--settle=100ms")
    assert (unsure.status, written(unsure), "heartbeat" in unsure.stderr) == (2, [], True)
    node = repairable(source, target, both='table = "t"\nheartbeat = "beat.n"')
    with Writer(source, lambda _: "update beat set n = n + 1", pause=0.02):
        assert written(repair(node, "--apply", "--delete")) == WRITTEN


def test_replication_that_has_stopped_is_unblocked(repairable, replicated):
    chain = replicated(TABLE)
    source, target = stop(chain, STRAY, INSERT)
    report = repair(repairable(source, target), "--apply", "--delete", NO_TIMEOUT)
    assert written(report) == [("deleted", "10")], report
    resume(chain)


@pytest.mark.parametrize("made_by", ["plan", "reconcile"])
def test_a_job_that_shows_the_blocking_row_unblocks_replication(repairable, replicated, made_by):
    chain = replicated(TABLE)
    node = repairable(*stop(chain, STRAY, INSERT))
    read = repair(node, "--delete", NO_TIMEOUT) if made_by == "plan" else node.reconcile(NO_TIMEOUT)
    report = repair(node, "--job", job_of(read), "--apply", "--delete", NO_TIMEOUT)
    assert written(report) == [("deleted", "10")], (read, report)
