"""Rows that flip between two values, so that two reads can agree or differ by coincidence."""

import pytest
from e2e.repairs import contents
from e2e.topology import drift, repair_all, written
from harness.programs import diff
from harness.replication import Writer


def table(count):
    values = ", ".join(f"({key}, 0)" for key in range(count))
    return f"create table t(id int primary key, v int); insert into t values {values}"


def flipping(database, count, at_a_time):
    def flip(draw):
        keys = ", ".join(map(str, draw.sample(range(count), at_a_time)))
        return f"update t set v = 1 - v where id in ({keys})"

    return Writer(database, flip, pause=0.01)


@pytest.fixture(params=["postgres", "mysql"])
def dead_pipeline(request, stack):
    """A source whose rows all keep flipping, and a target that receives nothing."""
    source, target = (request.getfixturevalue(request.param)(table(40)) for _ in range(2))
    source.run("update t set v = 1 where id < 20")
    stack.enter_context(flipping(source, 40, 4))
    return source, target


def test_a_target_that_receives_nothing_does_not_settle(dead_pipeline, compare):
    report = compare(*dead_pipeline, "--timeout=4s", settle="500ms")
    assert report.refused("unsettled") and report.rows, report


def test_a_target_that_receives_nothing_differs_after_exact_waits(dead_pipeline, compare):
    report = compare(*dead_pipeline, wait_cmd="sleep 0.5")
    assert report.status != 0 and drift(report), report


def test_rows_that_flip_on_a_lagging_replica_are_neither_reported_nor_repaired(mysql_chain):
    """These engines show no row versions. The suspects are more than one sample takes."""
    chain = mysql_chain(table(10_001))
    source, target = chain.databases
    target.run("update t set v = -1 where id = 10000")
    chain.delay(1)
    with flipping(source, 10_000, 100):
        chain.catch_up()
        report = diff(source, target, "--table=t")
        assert (report.status, report.rows) == (1, [("changed", "10000")]), report
        assert written(repair_all(source, target)) == [("updated", "10000")]
    chain.catch_up()
    assert contents(target) == contents(source)
