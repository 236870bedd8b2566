"""Two sides whose relation can be seen: one feeds the other, each does, or nothing feeds them."""

import threading

import pytest
from e2e.topology import (
    AFTER_DRIFT,
    AFTER_WRITES,
    AN_HOUR,
    AT_FIRST,
    DRIFT,
    DRIFTED,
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
from harness import postgres_topology
from harness.chains import PULSE, StandbyChain, beating
from harness.programs import diff, reckon
from harness.replication import Writer


def test_a_replica_is_waited_for(replicated, compare):
    chain = replicated(TABLE)
    source, target = chain.databases
    target.run(DRIFT)
    chain.delay(1)
    with beating(source), Writer(source, lambda _: "update t set v = v + 1 where id = 2", 0.1):
        source.run(WRITES)
        assert_found_drift(compare(source, target), "position")


def test_only_the_drift_of_a_lagging_replica_is_repaired(replicated):
    chain = replicated(TABLE)
    source, target = chain.databases
    target.run(DRIFT)
    chain.delay(1)
    with beating(source):
        source.run(WRITES)
        assert_repaired_drift(repair_all(source, target))
    assert_converges(chain, AFTER_WRITES)


def test_a_replica_that_stays_behind_is_neither_judged_nor_repaired(replicated, compare):
    chain = replicated(TABLE)
    source, target = chain.databases
    chain.delay(AN_HOUR)
    source.run(WRITES)
    report = compare(source, target, "--timeout=1s")
    assert report.refused("replica_behind") and drift(report) == []
    assert_refused(repair_all(source, target, "--timeout=1s"))
    assert rows(target) == AT_FIRST


def test_a_source_that_replicates_the_target_is_waited_for(replicated, compare):
    chain = replicated(TABLE)
    primary, replica = chain.databases
    replica.run(DRIFT)
    chain.delay(1)
    with beating(primary), Writer(primary, lambda _: "update t set v = v + 1 where id = 2", 0.1):
        primary.run(WRITES)
        assert_found_drift(compare(replica, primary), "position")


def test_a_primary_is_never_repaired_from_its_replica(replicated):
    primary, replica = replicated(TABLE).databases
    replica.run(DRIFT)
    with beating(primary):
        for options in [], ["--assume-drained"], ["--wait-cmd=true"], ["--settle=0s"]:
            assert_refused(repair_all(replica, primary, *options))
    assert rows(primary) == AT_FIRST


def test_after_a_switchover_the_new_primary_is_upstream(replicated):
    chain = replicated(TABLE)
    chain.switch_over()
    new, old = chain.databases
    old.run(DRIFT)
    chain.delay(1)
    with beating(new):
        new.run(WRITES)
        assert_refused(repair_all(old, new))
        assert_found_drift(diff(new, old, "--table=t"), "position")
        assert_repaired_drift(repair_all(new, old))
    assert_converges(chain, AFTER_WRITES)


def test_after_a_switchover_a_commit_that_lags_is_not_deleted(replicated, compare):
    chain = replicated(TABLE)
    chain.switch_over()
    new, old = chain.databases
    chain.delay(AN_HOUR)
    new.run(WRITES)
    report = compare(new, old, "--timeout=1s")
    assert report.refused("replica_behind") and drift(report) == []
    assert_refused(repair_all(old, new, "--timeout=1s"))
    assert rows(new) == AFTER_WRITES


@pytest.mark.postgres_replication
def test_a_demoted_primary_is_waited_for_as_a_standby(stack, compare):
    chain = StandbyChain(stack, TABLE)
    chain.switch_over()
    new, old = chain.databases
    chain.delay(0.5)
    with Writer(new, lambda _: "update t set v = v + 1", 0.05):
        assert [compare(new, old).status, compare(old, new).status] == [0, 0]


@pytest.mark.postgres_replication
def test_a_standby_of_a_standby_has_a_position(stack, compare):
    chain = StandbyChain(stack, TABLE, length=3)
    first, _, last = chain.databases
    chain.delay(0.5)
    with Writer(first, lambda _: "update t set v = v + 1", 0.05):
        assert [compare(first, last).status, compare(last, first).status] == [0, 0]


@pytest.fixture(params=[pytest.param("postgres", marks=pytest.mark.pg18), "mysql"])
def two_way(request, own_server):
    """Two databases that each get the other's writes. The second has drifted."""
    if request.param == "postgres":
        first, second = own_server().admin, own_server().admin
        first.run(f"{PULSE}; {TABLE}")
        second.run(f"{PULSE}; {TABLE}; {DRIFT}")
        postgres_topology.two_way(first, second)
        return first, second
    first, second = request.getfixturevalue("mysql_chain")(TABLE).databases
    if first.server.is_mariadb:
        # Each writer of a ring needs a domain of its own.
        second.server.admin.run("set global gtid_domain_id = 1")
        first.server.admin.run("set global gtid_slave_pos = @@gtid_binlog_pos")
    second.run(f"set sql_log_bin = 0; {DRIFT}")
    first.server.replicate(second.server, delay=1)
    return first, second


def counting(database, key):
    return Writer(database, lambda _: f"update t set v = v + 1 where id = {key}", 0.02)


def test_two_way_replication_is_waited_for_both_ways(two_way, compare):
    first, second = two_way
    with counting(first, 2), counting(second, 3):
        assert_found_drift(compare(first, second), "position")
        assert_found_drift(compare(second, first), "position")


def test_two_way_replication_is_repaired_only_when_said_to_be_drained(two_way):
    first, second = two_way
    with beating(first):
        assert_refused(repair_all(first, second))
        assert_refused(repair_all(second, first))
        assert (rows(first), rows(second)) == (AT_FIRST, AFTER_DRIFT)
        assert_repaired_drift(repair_all(first, second, "--assume-drained"))
    assert rows(second) == AT_FIRST


@pytest.mark.pg18
def test_followed_tables_that_replicate_both_ways_agree_under_writes(own_server, daemons):
    first, second = own_server().admin, own_server().admin
    for database in first, second:
        database.run(f"{TABLE}; insert into t select generate_series(5, 60), 0")
    postgres_topology.two_way(first, second)
    node, _ = daemons(first, second, 'table = "t"\nfollow = true')
    assert node.reconcile().status == 0

    def anywhere(draw):
        return f"update t set v = v + 1 where id = {draw.randint(1, 60)}"

    with Writer(second, anywhere):
        for _ in range(12):
            report = node.reconcile()
            assert report.status == 0, report


def test_a_table_that_the_subscription_does_not_carry_is_fed_by_nothing(own_server, compare):
    source, target = own_server().admin, own_server().admin
    source.run(f"{PULSE}; {TABLE}")
    target.run(f"{PULSE}; {TABLE}; {DRIFT}")
    postgres_topology.link(source, target, tables="table pulse")
    postgres_topology.pause(target)
    report = compare(source, target, "--timeout=20s")
    assert (report.status, report.rows) == (1, DRIFTED), report
    assert report.summary["confirmed_by"] != "position"
    assert_repaired_drift(repair_all(target, source, "--timeout=20s"))


def test_databases_that_nothing_feeds_are_compared_and_repaired(engine, compare):
    source, target = engine(TABLE), engine(f"{TABLE}; {DRIFT}")
    report = compare(source, target)
    assert (report.status, report.rows) == (1, DRIFTED), report
    assert_repaired_drift(repair_all(source, target))


def test_a_pushed_copy_of_a_quiet_database_is_given_time(postgres, fleet):
    source = postgres("create table t(id int primary key, v int); insert into t values (1, 5)")
    scanned, pushed = fleet("scanned", "pushed")
    scanned.configure(source).start()
    pushed.configure("push:", 'key = "id"\ncolumns = { id = "number", v = "number" }').start()
    pushed.push({"upsert": {"id": 1, "v": 4}}, {"watermark": 1})
    delivery = threading.Timer(1, pushed.push, [{"upsert": {"id": 1, "v": 5}}, {"watermark": 2}])
    delivery.start()
    report = scanned.reconcile()
    delivery.join()
    assert report.status == 0, report


def test_check_tells_the_two_directions_apart(replicated):
    primary, replica = replicated(TABLE).databases

    def said(source, target):
        report = reckon("check", source, target, "--table=t", "--format=jsonl")
        (relation,) = report.lines("relation")
        return relation["message"]

    assert said(primary, replica) != said(replica, primary)
