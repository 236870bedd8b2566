"""`--heartbeat`: an exact wait where the two sides share no position."""

import time

import pytest
from e2e.topology import (
    AFTER_DRIFT,
    AFTER_WRITES,
    AN_HOUR,
    AT_FIRST,
    DRIFT,
    TABLE,
    WRITES,
    assert_converges,
    assert_found_drift,
    assert_refused,
    assert_repaired_drift,
    drift,
    repair_all,
    rows,
)
from harness.chains import HEARTBEAT, PULSE, beating
from harness.programs import diff
from harness.replication import Writer


@pytest.fixture(params=["postgres", pytest.param("mysql", marks=pytest.mark.mysql84)])
def cascade(request, subscriber_chain):
    """Three databases whose ends share no position. On MariaDB they would, by GTIDs."""
    if request.param == "postgres":
        return subscriber_chain(TABLE, length=3)
    return request.getfixturevalue("mysql_chain")(TABLE, length=3, gtids=False)


def test_the_ends_of_a_cascade_show_only_their_drift(cascade, compare):
    first, _, last = cascade.databases
    last.run(DRIFT)
    cascade.delay(1)
    keys = iter(range(10, 10_000))
    with beating(first), Writer(first, lambda _: f"insert into t values ({next(keys)}, 0)", 0.1):
        for source, target in (first, last), (last, first):
            assert_found_drift(compare(source, target, heartbeat="pulse.beats"), "heartbeat")


def test_the_end_of_a_cascade_is_repaired_and_its_start_is_not(cascade):
    first, _, last = cascade.databases
    last.run(DRIFT)
    cascade.delay(1)
    with beating(first):
        first.run(WRITES)
        assert_repaired_drift(repair_all(first, last, HEARTBEAT))
        last.run(DRIFT)
        assert_refused(repair_all(last, first, HEARTBEAT))
    assert rows(first) == AFTER_WRITES
    last.run("update t set v = 0 where id = 1")
    assert_converges(cascade, AFTER_WRITES)


@pytest.mark.parametrize("stands_still_on", ["source", "target"])
def test_a_heartbeat_that_stands_still_is_incomplete(cascade, stack, stands_still_on):
    first, _, last = cascade.databases
    cascade.delay(AN_HOUR)
    first.run(WRITES)
    if stands_still_on == "target":
        stack.enter_context(beating(first))
    report = diff(first, last, "--table=t", HEARTBEAT, "--timeout=1s")
    assert (report.status, report.summary["verdict"], drift(report)) == (2, "incomplete", [])
    assert_refused(repair_all(first, last, HEARTBEAT, "--timeout=1s"))
    assert rows(last) == AT_FIRST


def outside_pipeline(source, target):
    """Copies the heartbeat and the rows from 2 on, half a second late and in commit order."""

    def delivery(_):
        # One statement, so that the heartbeat is no newer than the rows.
        seen = source.query("select t.id, v, beats from t, pulse where t.id > 1")
        time.sleep(0.5)
        values = ", ".join(f"({key}, {value})" for key, value, _ in seen)
        return f"""begin; delete from t where id > 1; insert into t values {values};
            update pulse set beats = {seen[0][2]}; commit"""

    return Writer(target, delivery)


@pytest.fixture(params=["postgres-mysql", "mysql-postgres"])
def piped(request, stack):
    """A source with a heartbeat, and a drifted target on another engine that a pipeline feeds."""
    source, target = (
        request.getfixturevalue(name)(f"{PULSE}; {TABLE}") for name in request.param.split("-")
    )
    target.run(DRIFT)
    stack.enter_context(beating(source))
    stack.enter_context(outside_pipeline(source, target))
    return source, target


def test_a_pipeline_between_engines_shows_only_its_drift(piped, compare):
    source, target = piped
    with Writer(source, lambda _: "update t set v = v + 1 where id = 2", 0.05):
        source.run(WRITES)
        assert_found_drift(compare(source, target, heartbeat="pulse.beats"), "heartbeat")


def test_behind_an_outside_pipeline_a_heartbeat_alone_does_not_allow_a_repair(piped):
    source, target = piped
    assert_refused(repair_all(source, target, HEARTBEAT))
    assert rows(target) == AFTER_DRIFT
    source.run(WRITES)
    assert_repaired_drift(repair_all(source, target, HEARTBEAT, "--assume-drained"))
    assert rows(target) == AFTER_WRITES


def test_a_heartbeat_may_be_a_time(subscriber_chain):
    script = f"{TABLE}; create table ticks(id int primary key, at timestamptz)"
    chain = subscriber_chain(f"{script}; insert into ticks values (1, 'epoch'), (2, 'epoch')", 3)
    first, _, last = chain.databases
    last.run(DRIFT)
    chain.delay(0.5)
    with Writer(first, lambda _: "update ticks set at = clock_timestamp() where id = 2", 0.1):
        first.run(WRITES)
        assert_found_drift(diff(first, last, "--table=t", "--heartbeat=ticks.at"), "heartbeat")


@pytest.mark.parametrize("named", ["pulse.absent", "absent.beats"])
def test_a_heartbeat_that_is_not_there_is_named(postgres, named):
    source, target = postgres(f"{PULSE}; {TABLE}"), postgres(f"{PULSE}; {TABLE}; {DRIFT}")
    report = diff(source, target, "--table=t", f"--heartbeat={named}", "--timeout=2s")
    assert report.status == 2 and "absent" in report.stderr
