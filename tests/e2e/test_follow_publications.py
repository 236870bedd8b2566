"""Following uses the publications that are there, and leaves none of its own behind."""

import signal

import pytest
from e2e.live import ROWS, SCHEMA
from e2e.test_follow import CAPPED, FOLLOW, PARTITIONED, Watched, following, scans
from harness.databases import PostgresServer
from harness.programs import reckon, wait_for

OWN = "select count(*) from pg_publication where pubname like 'reckon%'"
BLOCKED = "reckon_follow_blocked_tables"


@pytest.fixture(scope="module")
def capped():
    with PostgresServer(CAPPED) as server:
        server.admin.run("create role reader login replication")
        yield server


@pytest.fixture
def database(capped):
    """Its slots go with it, since a server has only ten."""
    made = capped.create()
    yield made
    wait_for(lambda: made.value("select count(*) = 0 from pg_replication_slots where active"))
    made.run("select pg_drop_replication_slot(slot_name) from pg_replication_slots")


@pytest.fixture
def as_reader(database, fleet):
    """Follows as a role that owns nothing, and may create nothing."""

    def make(script):
        database.run(f"{script}; grant select on all tables in schema public to reader")
        watched = Watched(database.url("reader"), fleet("follower", "scanner"), "")
        watched.database = database
        return watched

    return make


@pytest.mark.parametrize(
    "publication",
    [
        "p for all tables",
        "p for tables in schema public",
        """"It's, odd" for table t, spare (id)""",
        "p for table low, high",
        "p for table t with (publish_via_partition_root)",
    ],
)
def test_a_publication_that_carries_the_table_needs_no_owner(as_reader, publication):
    watched = as_reader(f"{PARTITIONED}; create publication {publication}")
    assert reckon("check", "--config", watched.node.config).status == 0
    watched.assert_followed("update t set v = 'x'", "update t set id = 4000 where id = 1")
    watched.assert_rebuilt("begin; truncate t; commit", ROWS, "truncate high")
    assert watched.database.value(OWN) == 0


@pytest.mark.parametrize(
    "publication",
    [
        "for table t with (publish = 'insert, update, delete')",
        "for table low where (id > 5), high",
        "for table low (id), high",
        "for table low",
        "for table t where (id > 5) with (publish_via_partition_root)",
    ],
)
def test_a_publication_that_carries_only_a_part_is_not_used(as_reader, publication):
    watched = as_reader(f"{PARTITIONED}; create publication p {publication}")
    watched.assert_current()
    assert not watched.node.table()["following"]
    assert "no publication" in watched.node.table()["follow_obstacle"]


@pytest.mark.parametrize(
    "scope, away, back",
    [
        ("table t", "alter publication p drop table t", "alter publication p add table t"),
        (
            "table t",
            "alter publication p set table t where (id > 5)",
            "alter publication p set table t",
        ),
        (
            "all tables",
            "alter publication p set (publish = 'insert')",
            "alter publication p set (publish = 'insert, update, delete, truncate')",
        ),
        (
            "tables in schema public",
            "alter table t set schema other",
            "alter table other.t set schema public",
        ),
        ("table t", "drop publication p", "create publication p for table t"),
    ],
    ids=["dropped table", "filter", "muted", "moved", "dropped"],
)
def test_a_publication_that_lets_go_for_a_moment_loses_no_write(as_reader, scope, away, back):
    watched = as_reader(f"{SCHEMA}; {ROWS}; create schema other; create publication p for {scope}")
    following(watched.node)
    watched.database.run(
        f"set local search_path = public, other; {away}; delete from t where id = 2; {back}"
    )
    watched.assert_current()
    watched.assert_followed("delete from t where id = 3")


@pytest.mark.parametrize("scope", ["all tables", "tables in schema public", "table t"])
def test_a_truncation_does_not_hide_an_unlogged_load(as_reader, scope):
    watched = as_reader(f"{PARTITIONED}; create publication p for {scope}")
    watched.assert_rebuilt(
        """truncate t; alter table low set unlogged; insert into low values (1, ''), (2, '');
        alter table low set logged"""
    )


def test_a_partition_whose_parent_is_detached_for_a_moment_loses_no_write(as_reader):
    watched = as_reader(
        f"""{SCHEMA}; {ROWS}; create table top(like t including all) partition by range (id);
        create table middle partition of top default partition by range (id);
        alter table middle attach partition t default; create publication p for table top"""
    )
    watched.assert_rebuilt(
        """alter table top detach partition middle; delete from t where id = 2;
        alter table top attach partition middle default"""
    )


def test_each_table_gets_the_publication_that_it_needs(database, fleet):
    database.run(f"{SCHEMA}; {ROWS}; create publication p for table t")
    settings = 'tables = ["*"]\nfollow = true'
    node, peer = fleet("follower", "scanner")
    node.configure(database, settings).start()
    peer.configure(database, 'tables = ["*"]').start()
    following(node)
    assert database.value(OWN) == 0
    database.run("create table u(id int primary key); create publication q for table u")
    database.run("create table v(id int primary key)")
    wait_for(lambda: node.call("refresh", "main") and node.metric("reckon_following") == 3)
    before = scans(node)
    database.run("delete from t where id = 1; insert into u values (1); insert into v values (1)")
    assert [line["confirmed_by"] for line in node.reconcile().lines("summary")] == ["snapshot"] * 3
    assert scans(node) == before
    assert database.run(
        "select tablename from pg_publication_tables where pubname ~ '^reckon'"
    ) == [("v",)]


def test_the_fixes_that_check_gives_for_several_tables_run_together(database, fleet):
    database.run(
        f"""{SCHEMA}; create table u(id int primary key); grant select on t, u to reader;
        create publication unrelated"""
    )
    node = fleet("alone")[0].configure(database.url("reader"), 'tables = ["*"]\nfollow = true')
    obstacles = reckon("check", "--config", node.config, "--format=jsonl").lines("obstacle")
    database.run("".join(line["fix"] for line in obstacles))
    node.start()
    wait_for(lambda: node.metric("reckon_following") == 2)

    # This role cannot take the table out of a publication that another has made for it.
    assert node.series(BLOCKED, "dataset") == {"main": 0}
    database.run("alter table t drop constraint t_pkey")
    wait_for(lambda: node.metric(BLOCKED) == 1)
    assert "updates_are_failing" in node.log.read_text()
    database.run("alter table t add primary key (id)")
    wait_for(lambda: node.metric(BLOCKED) == 0)


def test_a_publication_goes_with_its_temporary_slot(own_server, fleet):
    database = own_server().admin
    database.run(f"{SCHEMA}; create publication reckon_of_an_owner_0123456789ab")
    first, second = (node.configure(database, FOLLOW) for node in fleet("first", "second"))
    following(first.start())
    assert database.value(OWN) == 2
    first.stop()
    assert database.value(OWN) == 1

    # A daemon that is killed cannot clean up, so the next one does.
    following(first.start())
    first.stop(signal.SIGKILL)
    following(second.start())
    wait_for(lambda: database.value(f"{OWN} and pubname ~ 'first'") == 0)
    assert database.value(OWN) == 2


def test_following_begins_by_itself_on_a_promoted_standby(physical, daemons):
    source, target = physical(f"{SCHEMA}; {ROWS}")
    primary, replica = daemons(source, target, FOLLOW)
    following(primary)
    wait_for(lambda: "standby" in replica.table().get("follow_obstacle", ""))
    wait_for(lambda: target.value(OWN) == 1)
    primary.stop(signal.SIGKILL)
    target.server.call("pg_ctl", "-w", "promote")
    following(replica)
    target.run("delete from t where id = 1")
    wait_for(lambda: replica.table()["rows"] == 2999)
    # The old primary's publication has come along, and its slot has not.
    wait_for(lambda: target.value(f"{OWN} and pubname ~ 'primary'") == 0)


def test_a_promoted_standby_uses_what_an_owner_set_up_for_the_primary(physical, fleet):
    source, target = physical(
        f"{SCHEMA}; {ROWS}; create role reader login; grant select on t to reader"
    )
    primary, replica = fleet("primary", "replica")
    primary.configure(source.url("reader"), FOLLOW)
    replica.configure(target.url("reader"), FOLLOW)
    early = reckon("check", "--config", replica.config)
    assert early.status == 0 and "even then: the role may not replicate" in early.stdout, early
    obstacles = reckon("check", "--config", primary.config, "--format=jsonl").lines("obstacle")
    source.run("".join(line["fix"] for line in obstacles))
    wait_for(lambda: target.value(OWN) == 1)
    replica.start()
    target.server.call("pg_ctl", "-w", "promote")
    following(replica)
    target.run("delete from t where id = 1")
    wait_for(lambda: replica.table()["rows"] == 2999)
    target.run("alter table t drop constraint t_pkey")
    wait_for(lambda: replica.metric(BLOCKED) == 1)
