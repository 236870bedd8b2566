"""Followed tables: the change stream, and what it does not carry."""

import random
import signal
import threading
from contextlib import closing

import pytest
from e2e.live import DRIFT, DRIFTED, ROWS, SCHEMA, busy
from harness.programs import reckon, wait_for
from harness.replication import Writer

FOLLOW = 'table = "t"\nfollow = true'
CAPPED = "max_slot_wal_keep_size = 2GB"


def scans(node):
    return node.metric("reckon_scanned_rows_total")


def following(node):
    return wait_for(lambda: node.table().get("following"))


class Watched:
    """One table, followed by one daemon and scanned by another: they must always agree."""

    def __init__(self, database, nodes, key):
        self.database = database
        self.node = nodes[0].configure(database, f"{FOLLOW}\n{key}").start()
        nodes[1].configure(database, f'table = "t"\n{key}').start()

    def assert_current(self, *options):
        report = self.node.reconcile(*options)
        assert (report.status, report.summary["confirmed_by"]) == (0, "snapshot"), report

    def assert_followed(self, *scripts):
        following(self.node)
        before = scans(self.node)
        for script in scripts:
            self.database.run(script)
            self.assert_current()
        assert scans(self.node) == before and self.node.table()["following"]

    def assert_rebuilt(self, *scripts):
        following(self.node)
        before = scans(self.node)
        for script in scripts:
            self.database.run(script)
        self.assert_current()
        assert scans(self.node) > before
        self.assert_followed("delete from t where id = (select min(id) from t)")


@pytest.fixture
def watch(fleet, own_server):
    def make(script, server=CAPPED, key=""):
        database = own_server(server).admin
        database.run(script)
        return Watched(database, fleet("follower", "scanner"), key)

    return make


def test_publisher_and_subscriber_compare_at_one_position(logical, daemons):
    source, target, link = logical(SCHEMA, ROWS)
    target.run(DRIFT)
    nodes = daemons(source, target, FOLLOW)
    before = [following(node) and scans(node) for node in nodes]
    link.delay = 0.3
    with Writer(source, busy), Writer(
        source, lambda draw: f"update t set v = '{draw.random()}' where id = 7", pause=0
    ):
        for _ in range(20):
            report = nodes[0].reconcile()
            assert (report.rows, report.summary["confirmed_by"]) == (DRIFTED, "stream"), report
            assert report.summary["source_position"] == report.summary["target_position"]
    assert [scans(node) for node in nodes] == before


def test_rows_read_from_the_table_do_not_look_like_drift(logical, daemons):
    schema = "create table t(id int primary key, v text, long text); alter table t alter long set storage external"
    source, target, link = logical(
        schema, "insert into t select i, '', repeat('x', 9000) from generate_series(1, 50) i"
    )
    target.run("delete from t where id = 50")
    primary, _ = daemons(source, target, FOLLOW)
    link.delay = 0.1
    with Writer(
        source, lambda draw: f"update t set v = '{draw.random()}' where id = {draw.randrange(40)}"
    ):
        for _ in range(8):
            assert primary.reconcile().rows == [("missing", "50")]


def test_a_paused_followed_subscriber_is_incomplete(logical, daemons):
    source, target, _ = logical(SCHEMA, ROWS)
    primary, replica = daemons(source, target, FOLLOW)
    following(primary), following(replica)
    target.run("alter subscription feed disable")
    wait_for(lambda: target.value("select count(pid) = 0 from pg_stat_subscription"))
    source.run("delete from t where id = 1")
    assert "disabled" in primary.reconcile("--timeout=2s").refused("replica_behind")


VALUES = {
    "bool": ["true", "false"],
    "int2": ["-32768", "7"],
    "int8": ["9223372036854775807", "0"],
    "float4": ["0.1", "'NaN'"],
    "float8": ["1e300", "'-0'"],
    "numeric": ["1.50", "'NaN'", "1e40"],
    "text": ["''", "'é'", "(select string_agg(md5(i::text), '') from generate_series(1, 400) i)"],
    "char(5)": ["'a'"],
    "bytea": [r"'\x00ff'"],
    "timestamptz": ["now()", "'infinity'"],
    "timestamp": ["'0044-03-15 BC'"],
    "date": ["'2031-01-01'"],
    "time": ["'24:00'"],
    "interval": ["'1 mon -2 days 3 s'"],
    "uuid": ["gen_random_uuid()"],
    "json": ["""'{"b":1, "a":2}'"""],
    "jsonb": ["'[1.0]'"],
    "int[]": ["'[0:1]={1,null}'", "'{}'"],
    "mood": ["'glad'"],
    "mood[]": ["'{glad,sad}'"],
    "positive": ["3"],
}
AS_TEXT = {"money": ["1.25"], "inet": ["'::1'"], "int4range": ["'[1,2)'"], "pair": ["row(1, 'a')"]}


@pytest.mark.parametrize(
    "values, change",
    [
        (VALUES, "replica identity default"),
        (VALUES, "replica identity full"),
        (VALUES, "add twice int generated always as (id * 2) stored"),
        (VALUES | AS_TEXT, "replica identity default"),
    ],
    ids=["plain", "identity full", "generated", "compared as text"],
)
def test_a_random_workload_over_every_type_equals_a_fresh_scan(watch, values, change):
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(values))
    watched = watch(
        f"""create type mood as enum ('sad', 'glad'); create domain positive as int; create type pair as (a int, b text);
        create table t(id int primary key, {columns}); alter table t {change}"""
    )
    draw = random.Random(1)

    def statement():
        row = [draw.choice([*choices, "null"]) for choices in values.values()]
        key, column = draw.randrange(30), draw.randrange(len(row))
        return draw.choice(
            [f"insert into t values ({key}, {', '.join(row)}) on conflict do nothing"] * 2
            + [f"update t set c{column} = {row[column]} where id = {key}"] * 2
            + [f"update t set id = (select max(id) + 31 from t) where id = {key}"]
            + [f"delete from t where id = {key}", "savepoint s; delete from t; rollback to s"]
        )

    watched.assert_followed(
        *(f"begin; {'; '.join(statement() for _ in range(25))}; commit" for _ in range(12))
    )


def test_truncate(watch):
    watched = watch(f"{SCHEMA}; {ROWS}")
    watched.assert_followed(
        "truncate t", ROWS, "delete from t where id = 1; truncate t; insert into t values (1, '')"
    )
    watched.assert_rebuilt("vacuum full t")


def test_a_transaction_of_many_deliveries_shows_whole_or_not_at_all(watch):
    watched = watch(SCHEMA)
    following(watched.node)
    watched.database.run("insert into t select i, '' from generate_series(1, 160000) i")
    seen = set()
    wait_for(lambda: seen.add(watched.node.table()["rows"]) or 160000 in seen, seconds=180)
    assert seen <= {0, 160000}
    watched.database.run("update t set v = 'again'")
    following(watched.node.restart(signal.SIGKILL))
    watched.assert_current("--timeout=3m")
    assert scans(watched.node) == 0


PARTITIONED = f"""{SCHEMA} partition by range (id);
    create table low partition of t for values from (0) to (1000);
    create table high(v text, id int not null); alter table t attach partition high for values from (1000) to (5000);
    {ROWS}; create table spare(id int primary key, v text); insert into spare values (7000, '')"""


def test_partitions_in_their_own_column_order(watch):
    watch(PARTITIONED).assert_followed(
        "update t set v = 'x'", "update t set id = 4000 where id = 1", "truncate t", ROWS
    )


PUBLICATION = "do $$ begin execute format('{}', (select pubname from pg_publication)); end $$"
SILENT_CHANGES = {
    "rewrite": ["alter table t alter v type text using v || 'x'"],
    "default": ["alter table t add w int default 5"],
    "enum": ["alter type mood rename value 'sad' to 'calm'"],
    "attach": ["alter table t attach partition spare default"],
    "detach": ["alter table t detach partition low"],
    "drop partition": ["drop table low"],
    "truncate partition": ["truncate low"],
    "drop": [f"drop table t; {SCHEMA}; {ROWS}"],
    "unpublished": [
        PUBLICATION.format(
            "alter publication %1$I drop table low; delete from low; alter publication %1$I add table low"
        )
    ],
    "muted": [
        PUBLICATION.format("alter publication %I set (publish = ''insert'')"),
        "delete from low",
        PUBLICATION.format(
            "alter publication %I set (publish = ''insert, update, delete, truncate'')"
        ),
    ],
    "no publication": [PUBLICATION.format("drop publication %I"), "delete from low"],
}


@pytest.mark.parametrize("change", SILENT_CHANGES)
def test_what_the_stream_does_not_carry_is_caught_before_a_verdict(watch, change):
    moods = "".join(f"alter table {name} add m mood default 'sad';" for name in ("t", "spare"))
    watch(f"{PARTITIONED}; create type mood as enum ('sad'); {moods}").assert_rebuilt(
        *SILENT_CHANGES[change]
    )


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_resumes_from_the_stored_position(watch, how):
    watched = watch(f"{SCHEMA}; {ROWS}")
    watched.assert_followed("delete from t where id = 1")
    watched.node.stop(how)
    watched.database.run("update t set v = 'while away' where id < 50")
    watched.node.start()
    watched.assert_current()
    watched.database.run("select pg_terminate_backend(active_pid, 9000) from pg_replication_slots")
    watched.assert_followed("delete from t where id = 2")
    assert scans(watched.node) == 0


@pytest.mark.parametrize(
    "loss",
    [
        "pg_drop_replication_slot(slot_name)",
        "pg_replication_slot_advance(slot_name, pg_current_wal_lsn())",
    ],
)
def test_a_slot_that_lost_changes_means_a_rebuild(watch, loss):
    watched = watch(f"{SCHEMA}; {ROWS}")
    following(watched.node)
    watched.node.stop()
    watched.database.run("delete from t where id = 1")
    watched.database.run(f"select {loss} from pg_replication_slots")
    watched.node.start()
    watched.assert_current()
    assert scans(watched.node) == 2999


@pytest.mark.parametrize("promoted", [False, True])
def test_a_restart_or_a_failover_means_a_rebuild(watch, promoted):
    watched = watch(f"{SCHEMA}; {ROWS}")
    following(watched.node)
    server = watched.database.server
    server.stop("fast")
    if promoted:
        (server.data / "standby.signal").touch()
    server.start()
    if promoted:
        server.call("pg_ctl", "-w", "promote")
    wait_for(lambda: scans(watched.node) == 6000)
    watched.assert_followed("delete from t where id = 1")


def test_a_write_that_began_before_following_is_not_lost(daemons, own_server):
    database = own_server(CAPPED).admin
    database.run("create table first(id int primary key)")
    follower, _ = daemons(database, database, 'tables = ["*"]')
    follower.configure(database, 'tables = ["*"]\nfollow = true').restart()
    following(follower)
    database.run(SCHEMA)
    with closing(database.connect()) as early:
        early.cursor().execute("begin; insert into t values (1, 'early')")
        ending = threading.Timer(1, early.cursor().execute, ["commit"])
        ending.start()
        follower.call("refresh", "main")
        ending.join()
    database.run("insert into t values (2, 'late')")
    assert [line["confirmed_by"] for line in follower.reconcile().lines("summary")] == [
        "snapshot"
    ] * 2
    assert database.value("select count(*) from pg_replication_slots") == 1


def test_a_rescan_finds_what_changed_behind_the_logs_back(watch):
    watched = watch(f"{SCHEMA}; {ROWS}", f"{CAPPED}\nshared_buffers = 512kB")
    following(watched.node)
    with Writer(watched.database, busy):
        assert watched.node.call("refresh", "main").status == 0
    assert (
        scans(watched.node) > 5000,
        watched.node.metric("reckon_follow_disagreements_total"),
    ) == (True, 0)
    watched.database.rot("t", b"steady-2500", b"rotten-2500")
    watched.database.run("analyze")
    watched.node.configure(watched.database, FOLLOW + '\nrefresh = "1s"').restart()
    wait_for(lambda: watched.node.metric("reckon_follow_disagreements_total") == 1)
    assert "followed_state_was_wrong" in watched.node.log.read_text()
    watched.assert_current()


@pytest.mark.parametrize(
    "script, why",
    [
        ("create table t(id int, v text)", "no replica identity"),
        ("create table t(id int not null unique, v text)", "REPLICA IDENTITY USING INDEX t_id_key"),
        ("create table t(id int primary key deferrable, v text)", "deferrable"),
        (f"{SCHEMA}; alter table t replica identity nothing", "no replica identity"),
        (f"{SCHEMA}; create table child(primary key (id)) inherits (t)", "inherits"),
        (f"{SCHEMA}; alter table t set unlogged", "SET LOGGED"),
        ("create table t(id int unique, v text); alter table t replica identity full", "NOT NULL"),
        (
            "create table t(id int, v text) partition by list (v);"
            "create table rest partition of t (primary key (id)) default",
            "public.t has no unique index",
        ),
    ],
    ids=["keyless", "unique", "deferrable", "nothing", "inherited", "unlogged", "null", "per leaf"],
)
def test_a_table_that_cannot_be_followed_is_scanned_and_left_unharmed(watch, script, why):
    watched = watch(f"{script}; {ROWS}", key='key = "id"')
    watched.assert_current()
    assert why in watched.node.table()["follow_obstacle"]
    watched.database.run("update t set v = 'still works'")
    assert watched.database.value("select count(*) from pg_publication_rel") == 0
    assert why in reckon("check", "--config", watched.node.config).stdout


@pytest.mark.parametrize("identity", ["full", "using index wide"])
def test_a_generated_column_in_the_identity_never_breaks_updates(watch, identity):
    """Version 18 is the first on which publishing such a table would."""
    watched = watch(
        f"""{SCHEMA}; {ROWS}; alter table t add g int not null generated always as (id) stored;
        create unique index wide on t(id, g); alter table t replica identity {identity}"""
    )
    watched.assert_current()
    watched.database.run("update t set v = 'still works'")
    watched.assert_current()


def test_a_table_that_loses_its_key_leaves_the_publication(watch):
    watched = watch(f"{SCHEMA}; {ROWS}")
    following(watched.node)
    watched.database.run("alter table t drop constraint t_pkey")
    wait_for(lambda: watched.database.value("select count(*) = 0 from pg_publication_rel"))


def test_a_standby_is_scanned_and_status_says_why(physical, daemons):
    primary, replica = daemons(*physical(f"{SCHEMA}; {ROWS}"), FOLLOW)
    assert primary.reconcile().status == 0
    assert "standby" in replica.call("status").stdout and primary.table()["following"]


@pytest.mark.parametrize(
    "setting",
    ["wal_level = replica", "synchronous_standby_names = '*'\nsynchronous_commit = local"],
)
def test_a_server_that_cannot_be_followed_gets_no_slot(watch, setting):
    watched = watch(SCHEMA, setting)
    watched.assert_current()
    assert setting.split()[0] in watched.node.table()["follow_obstacle"]
    assert watched.database.value("select count(*) from pg_replication_slots") == 0


def test_without_a_cap_the_slot_goes_with_the_daemon(watch):
    watched = watch(f"{SCHEMA}; {ROWS}", server="")
    watched.assert_followed("delete from t where id = 1")
    watched.node.stop(signal.SIGKILL)
    wait_for(lambda: watched.database.value("select count(*) = 0 from pg_replication_slots"))
    watched.database.run("delete from t where id = 2")
    watched.node.start()
    watched.assert_current()


def test_the_slot_advances_while_the_table_is_idle(watch):
    watched = watch(SCHEMA)
    following(watched.node)
    watched.database.run("create table other as select generate_series(1, 50000)")
    end = watched.database.value("select pg_current_wal_lsn()")
    wait_for(
        lambda: watched.database.value(
            f"select confirmed_flush_lsn >= '{end}' from pg_replication_slots"
        )
    )


def test_check_prepares_a_role_that_owns_nothing_and_unfollow_removes_everything(fleet, own_server):
    database = own_server(CAPPED).admin
    database.run(f"{SCHEMA}; {ROWS}; create role reader login; grant select on t to reader")
    node = fleet("node-1")[0].configure(database.url("reader"), FOLLOW)
    obstacles = reckon("check", "--config", node.config, "--format=jsonl").lines("obstacle")
    database.run("".join(line["fix"] for line in obstacles))
    assert reckon("check", "--config", node.config).status == 0
    following(node.start())

    database.run("create publication reckon_lookalike")
    assert "a daemon is using" in reckon("unfollow", database).stderr
    node.stop()
    wait_for(lambda: database.value("select not active from pg_replication_slots"))
    assert reckon("unfollow", database).stdout.count("Dropped") == 2
    left = database.run(
        "select pubname from pg_publication union all select slot_name from pg_replication_slots"
    )
    assert left == [("reckon_lookalike",)]
    assert "nothing" in reckon("unfollow", "--config", node.config).stdout


def test_an_identity_that_changes_and_changes_back_loses_no_delete(watch):
    watch(f"{SCHEMA}; {ROWS}; alter table t alter v set not null, add unique (v)").assert_rebuilt(
        """alter table t replica identity using index t_v_key; delete from t where id = 2;
        alter table t replica identity default"""
    )


def test_a_partition_that_is_not_subscribed_yet_does_not_turn_lag_into_drift(logical, daemons):
    schema = f"{SCHEMA} partition by range (id); create table low partition of t for values from (0) to (9000)"
    source, target, _ = logical(schema, ROWS)
    for database in source, target:
        database.run("create table high partition of t default")
    primary, _ = daemons(source, target, FOLLOW)
    with Writer(source, busy):
        assert [primary.reconcile().status for _ in range(8)] == [0] * 8
