"""What failovers, resets and default settings leave behind, and that could pass for a position."""

import pytest
from e2e.topology import AN_HOUR, AT_FIRST, TABLE, assert_refused, drift, repair_all, rows
from harness import postgres_topology
from harness.chains import HEARTBEAT, PULSE, beating
from harness.mysql import Mysql
from harness.mysql_topology import GTIDS, RELAY, catch_up, chain, group
from harness.programs import diff, free_port, wait_for
from harness.replication import subscribe

INSERT = "insert into t values (5, 0)"
BRIEFLY = ("--table=t", "--timeout=1s")


@pytest.fixture
def relay(own_mysql):
    return lambda *options: own_mysql(*RELAY, *GTIDS, *options, on_loopback=True)


def assert_left_alone(source, target, *options):
    """The source has a row that is on its way to the target."""
    report = diff(source, target, *BRIEFLY, *options)
    assert (report.status, drift(report)) == (2, []), report
    assert_refused(repair_all(source, target, "--timeout=1s", *options))


def test_a_primary_that_kept_its_channel_is_not_repaired_as_a_replica(relay, sqlite):
    old, new, follower = chain([relay(), relay(), relay()], TABLE)
    new.run(f"stop replica; {INSERT}")
    assert_refused(repair_all(old, new))
    assert 5 in rows(new)

    wanted = sqlite(f"{TABLE}; insert into t values (6, 0)")
    assert repair_all(wanted, new, "--assume-drained", "--settle=0s").status == 0
    catch_up(new.server, follower.server)
    assert rows(follower) == {**AT_FIRST, 6: 0}


def test_a_repair_after_a_failover_reaches_the_replicas(relay, sqlite):
    dead, new, follower = chain([relay(), relay(), relay()], TABLE)
    dead.server.process.kill()
    wait_for(lambda: new.server.replica_status()["Last_IO_Errno"])
    new.run("stop replica")
    report = repair_all(sqlite(f"{TABLE}; {INSERT}"), new, "--assume-drained", "--settle=0s")
    assert report.status == 0, report
    catch_up(new.server, follower.server)
    assert 5 in rows(follower)


@pytest.mark.mariadb
def test_a_write_that_comes_back_does_not_hide_one_that_lags(relay):
    one, other = chain([relay(), relay()], f"{TABLE}; create table notes(id int primary key)")
    one.server.replicate(other.server, gtids=False)
    other.server.delay(AN_HOUR)
    one.run(INSERT)
    other.run("insert into notes values (1)")
    wait_for(lambda: one.run("select * from notes"))
    assert_left_alone(one, other)


@pytest.mark.mariadb
def test_gtids_from_before_a_reset_are_no_position(relay):
    source, target = chain([relay(), relay()], TABLE, gtids=False)
    target.run("stop replica; reset replica all")
    source.run("reset master")
    target.server.replicate(source.server, delay=AN_HOUR, gtids=False)
    source.run(INSERT)
    assert_left_alone(source, target)


@pytest.mark.mariadb
def test_another_primary_with_the_default_id_is_not_the_upstream(relay):
    _, target = chain([relay("--server-id=1"), relay("--server-id=1000000")], TABLE)
    namesake = relay("--server-id=1")
    namesake.unlogged(f"create database {target.name}; use {target.name}; {TABLE}; flush logs")
    source = Mysql(namesake, target.name)
    source.run(INSERT)
    assert_left_alone(source, target)
    assert diff(source, target, *BRIEFLY, "--settle=0s").rows == [("missing", "5")]


@pytest.mark.mysql84
def test_a_member_that_has_left_its_group_is_behind(own_mysql):
    primary, secondary = group(own_mysql, TABLE)
    secondary.run("stop group_replication; set global read_only = off")
    primary.run(INSERT)
    assert_left_alone(primary, secondary)


@pytest.mark.mariadb
def test_a_galera_node_may_be_behind_its_cluster(relay, sqlite):
    node = relay(
        "--wsrep-on=on",
        "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
        "--wsrep-cluster-address=gcomm://",
        "--wsrep-node-address=127.0.0.1",
        f"--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{free_port()};gcache.size=8M",
    )
    wait_for(lambda: node.admin.run("show status like 'wsrep_ready'")[0][1] == "ON")
    source, target = node.create(), node.create()
    source.run(f"{TABLE}; {INSERT}")
    target.run(TABLE)
    assert_left_alone(sqlite(f"{TABLE}; {INSERT}"), target)
    assert diff(source, target).rows == [("missing", "5")]


def test_a_heartbeat_does_not_speak_for_another_subscription(own_server):
    first, middle, last = (own_server().admin for _ in range(3))
    for database in first, middle, last:
        database.run(f"{TABLE}; {PULSE}")
    postgres_topology.link(first, middle)
    for table in "t", "pulse":
        subscribe(middle, last, copy=False, name=f"only_{table}", tables=f"table {table}")
    with beating(first):
        last.run("delete from t where id = 1")
        assert_refused(repair_all(first, last, HEARTBEAT))
        last.run("alter subscription only_t disable")
        wait_for(lambda: last.value("select count(pid) = 1 from pg_stat_subscription"))
        assert_left_alone(first, last, HEARTBEAT)
