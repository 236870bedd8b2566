"""A large table is read in parts, over several connections, and each row once."""

import os
import random
import re
import subprocess
import time
from contextlib import closing

import pytest
from harness.programs import diff, finish, repair, start, wait_for
from harness.replication import Writer

ROWS = 16_000
# Nearly empty pages make a table large for PostgreSQL, and leave it quick to read.
AIRY = "with (fillfactor = 10)"
NUMBERS = f"select i, repeat('v', 200) from generate_series(1, {ROWS}) i"
KEYED = f"create table t(id int primary key, v text) {AIRY}; insert into t {NUMBERS}"
# It passes every row, and takes long enough for helpers to arrive.
SLOWLY = "--filter=id % 200 <> 0 or pg_sleep(0.01) is not null"
# The same rows come to lie in other pages.
MOVE = "with gone as (delete from {0} where id % 997 = {1} returning *) insert into {0} table gone"
SHAPES = {
    "keyed": KEYED,
    "keyless": f"create table t(id int, v text) {AIRY}; insert into t {NUMBERS}",
    "partitioned": f"""create table t(id int primary key, v text) partition by range (id);
        create table few partition of t for values from (minvalue) to (900) {AIRY};
        create table many partition of t default {AIRY}; insert into t {NUMBERS}""",
    "inherited": f"""create table t(id int primary key, v text);
        create table child(primary key (id)) inherits (t) {AIRY};
        insert into child {NUMBERS} where i > 1; insert into t values (1, 'v')""",
}


class Copies:
    """The COPY statements that a PostgreSQL database runs from now on."""

    def __init__(self, database):
        database.run(f"alter database {database.name} set log_statement = 'all'")
        self.log = database.server.home / "log"
        self.start = self.log.stat().st_size

    def by_session(self):
        text = self.log.read_bytes()[self.start :].decode()
        return re.findall(r"\[(\d+)\] LOG:  statement: (COPY .*?TO STDOUT)", text, re.S)

    def sessions(self):
        return len({session for session, _ in self.by_session()})

    def count(self, fragment=""):
        return sum(fragment in query for _, query in self.by_session())


def counts(report):
    return report.status, report.summary["source_rows"], report.summary["target_rows"]


@pytest.mark.parametrize("shape", SHAPES)
def test_sessions_share_a_snapshot_while_rows_move(postgres, shape):
    database = postgres(SHAPES[shape])
    copies = Copies(database)
    table = "child" if shape == "inherited" else "t"
    with Writer(database, lambda dice: MOVE.format(table, dice.randrange(997)), pause=0.02):
        report = diff(database, database, "--table=t", "--jobs=2", SLOWLY)
    assert counts(report) == (0, ROWS, ROWS), report
    assert 2 < copies.sessions() <= 4 and copies.count("ctid") == copies.count()


def test_a_small_table_and_an_indexed_filter_take_one_statement(postgres):
    database = postgres(f"{KEYED}; analyze t; create table small as table t limit 1000")
    copies = Copies(database)
    assert counts(diff(database, database, "--table=small")) == (0, 1000, 1000)
    assert counts(diff(database, database, "--table=t", "--filter=id <= 7")) == (0, 7, 7)
    assert copies.count() == 4


def fill_pages(database, pages):
    database.run(
        f"""create unlogged table t(id int primary key, v text) {AIRY};
        insert into t select i, repeat('v', 500) from generate_series(1, {pages}) i"""
    )


def test_a_table_beyond_a_small_cache_is_divided_only_if_a_core_may_be_spare(own_server):
    database = own_server("shared_buffers = 32MB").admin
    pages = 10_000
    fill_pages(database, pages)
    copies = Copies(database)
    assert counts(diff(database, database, "--table=t", "--exclude=v")) == (0, pages, pages)
    assert (copies.count("ctid") > 0) == (os.cpu_count() > 2)


def test_a_table_that_would_flush_the_cache_is_divided_only_on_request(own_server):
    database = own_server("shared_buffers = 280MB").admin
    pages = 35_000
    database.run("create extension pg_buffercache")
    fill_pages(database, pages)
    database.server.stop("fast")
    database.server.start()
    cached = "select count(*) from pg_buffercache where relfilenode = pg_relation_filenode('t')"
    options = "--table=t", "--exclude=v"
    assert counts(diff(database, database, *options)) == (0, pages, pages)
    # On PostgreSQL 18, which reads ahead, a scan's ring leaves about a tenth of them behind.
    assert database.value(cached) < pages / 2
    assert counts(diff(database, database, *options, "--jobs=5")) == (0, pages, pages)
    assert database.value(cached) > pages * 3 / 4


def test_daemons_scan_and_follow_in_parts_while_rows_move(own_server, fleet):
    database = own_server("max_slot_wal_keep_size = 1GB").admin
    database.run(KEYED)
    copies = Copies(database)
    follower, scanner = fleet("follower", "scanner")
    with Writer(database, lambda dice: MOVE.format("t", dice.randrange(997)), pause=0.02):
        follower.configure(database, 'table = "t"\nfollow = true').start()
        scanner.configure(database, 'table = "t"').start()
        wait_for(lambda: follower.metric("reckon_following") == 1, seconds=120)
        assert counts(follower.reconcile()) == (0, ROWS, ROWS)
    assert copies.count("ctid") == copies.count() > 4


@pytest.mark.parametrize(
    "obstacle",
    [
        "alter role {role} connection limit 3; grant select on t, u, v to {role}",
        "grant select (id, v) on t, u, v to {role}",
        "grant select on t, u, v to {role}; revoke execute on function pg_export_snapshot from public",
    ],
    ids=["few connections", "no ctid", "no export"],
)
def test_a_server_that_withholds_something_only_slows_the_run(postgres, obstacle):
    database = postgres(f"{KEYED}; create table u {AIRY} as table t; create table v as table t")
    role = f"reader_{database.name}"
    database.run(f"create role {role} login; {obstacle.format(role=role)}")
    report = diff(database.url(role), database.url(role), "--jobs=8")
    assert [each["source_rows"] for each in report.lines("summary")] == [ROWS] * 3, report
    assert report.status == 0


def test_a_repair_has_room_for_its_writer_after_a_scan_in_parts(postgres):
    source, target = postgres(KEYED), postgres(f"{KEYED}; delete from t where id = 7")
    role = f"writer_{target.name}"
    target.run(f"create role {role} login connection limit 3; grant all on t to {role}")
    assert repair(source, target.url(role), "--apply").status == 0
    assert target.value("select count(*) from t") == ROWS


def test_a_change_that_waits_for_the_scan_does_not_hold_up_its_helpers(postgres, sqlite):
    source = postgres(KEYED)
    target = sqlite("create table t(id integer primary key, v text)")
    copying = "select count(*) from pg_stat_activity where query like 'COPY%' and datname = '{}'"
    client = start("diff", source, target, "--summary", "--format=jsonl", "--settle=0s")
    wait_for(lambda: client.poll() is not None or source.value(copying.format(source.name)))
    source.run("set lock_timeout = '60s'; cluster t using t_pkey")
    assert finish(client).summary["missing"] == ROWS


def test_parts_behind_a_pooler_with_one_connection(postgres, stack):
    database = postgres(KEYED)
    home, owner = database.server.home / f"pooler-{database.name}", database.server.owner
    subprocess.run(["mkdir", home], user=owner, check=True)
    (home / "ini").write_text(
        f"""[databases]\n* = host={database.server.home} user=postgres
[pgbouncer]\nunix_socket_dir = {home}\nlisten_port = 5432\nauth_type = any
pool_mode = transaction\ndefault_pool_size = 1\n"""
    )
    pooler = subprocess.Popen(["/usr/sbin/pgbouncer", "-q", home / "ini"], user=owner)
    stack.callback(pooler.wait)
    stack.callback(pooler.kill)
    wait_for((home / ".s.PGSQL.5432").exists)
    url = f"postgresql://postgres@/{database.name}?host={home}"
    for options in [], ["--short-snapshots"]:
        assert counts(diff(url, url, *options)) == (0, ROWS, ROWS)


def test_a_standby_shares_its_snapshot(physical):
    _, standby = physical(KEYED, "log_statement = all")
    assert counts(diff(standby, standby, SLOWLY)) == (0, ROWS, ROWS)
    assert (standby.server.home / "log").read_text().count("SET TRANSACTION SNAPSHOT") >= 2


@pytest.mark.parametrize("shape", SHAPES)
def test_a_scan_that_outlasts_its_snapshot_goes_on_in_key_ranges(postgres, shape):
    database = postgres(SHAPES[shape])
    copies = Copies(database)
    report = diff(database, database, "--table=t", "--max-snapshot-time=100ms", SLOWLY)
    assert counts(report) == (0, ROWS, ROWS)
    ranges = copies.count() - copies.count("ctid")
    assert ranges == 0 if shape == "keyless" else ranges > 4


def test_a_child_whose_key_holds_null_loses_no_row(postgres):
    null = "alter table child drop constraint child_pkey, alter id drop not null"
    script = f"{SHAPES['inherited']}; {null}; insert into child values (null, 'v')"
    if postgres().value("select current_setting('server_version_num')::int") >= 180000:
        script = script.replace("id int primary key", "id int not null no inherit unique")
    database = postgres(script)
    report = diff(database, database, "--table=t", "--short-snapshots")
    assert counts(report) == (0, ROWS + 1, ROWS + 1)


def rows_read(database):
    """From tables and from indexes, by sessions that have ended."""
    others = """select count(*) from pg_stat_activity
        where datname = current_database() and pid <> pg_backend_pid()"""
    wait_for(lambda: database.value(others) == 0)
    return database.value(
        """select (select sum(seq_tup_read) from pg_stat_user_tables) +
        (select coalesce(sum(idx_tup_read), 0) from pg_stat_user_indexes)"""
    )


@pytest.mark.parametrize(
    "column, value",
    [
        ("int", "1"),
        ("kind", "'b'"),
        ('text collate "und-x-icu"', "(array['a', 'B', 'á', 'b '])[i % 4 + 1] || i % 1000"),
        ("uuid", "md5(i::text)::uuid"),
    ],
)
def test_key_ranges_read_little_more_than_the_table_on_postgres(postgres, column, value):
    database = postgres(
        f"""create type kind as enum ('z', 'b'); create table t(k {column}, id int, primary key (k, id));
        insert into t select {value}, i from generate_series(1, {ROWS}) i"""
    )
    copies, before = Copies(database), rows_read(database)
    report = diff(database, database, "--max-rows-per-second=1000000")
    assert counts(report) == (0, ROWS, ROWS)
    # Each side counts the rows off, and then reads them.
    assert copies.count() > 6 and rows_read(database) - before < 4.5 * ROWS


MYSQL_ROWS = 70_000
MYSQL_NUMBERS = f"""create table digits(n int);
    insert into digits values {",".join(f"({n})" for n in range(265))};
    create view numbers as select a.n * 265 + b.n as i from digits a, digits b
    where a.n * 265 + b.n < {MYSQL_ROWS}"""
WORDS = "concat(elt(i % 6 + 1, 'a', 'B', 'A ', 'b\\t', '', '~'), i % 5000)"


def mysql_count(database, counter):
    return int(database.run(f"show global status like '{counter}'")[0][1])


@pytest.mark.parametrize(
    "columns, values, options",
    [
        ("k int, id bigint primary key", "0, if(i < 9000, i, i * i * i) - 5000", ""),
        ("k int, id int, primary key (k, id)", "1, i", "partition by hash (id) partitions 3"),
        ("k enum('z', 'a'), id int, primary key (k, id)", "if(i < 900, 'z', 'a'), i", ""),
        ("k varchar(9), id int, primary key (k, id)", f"{WORDS}, i", "stats_auto_recalc = 0"),
        ("k char(32) charset ascii primary key, id int", "md5(i), i", ""),
        ("k date, id int, primary key (k, id)", "elt(i % 3 + 1, 0, 20240200, 20240229), i", ""),
    ],
    ids=["skewed", "one value", "enum", "text", "ascii", "dates"],
)
def test_mysql_is_read_in_key_ranges(mysql, columns, values, options):
    database = mysql(
        f"""set sql_mode = ''; {MYSQL_NUMBERS}; create table t({columns}) {options};
        insert into t select {values} from numbers"""
    )
    counters = "Connections", "Com_stmt_execute", "Handler_read_next"
    before = [mysql_count(database, each) for each in counters]
    gently = ["--short-snapshots"] if "enum" in columns else []
    assert counts(diff(database, database, "--table=t", "--jobs=8", *gently)) == (
        0,
        MYSQL_ROWS,
        MYSQL_ROWS,
    )
    sessions, statements, rows = (
        mysql_count(database, each) - earlier for each, earlier in zip(counters, before)
    )
    # Three of the sessions are this test's own.
    assert sessions > 3 + 2 and statements > 20 and rows < (12 if gently else 7) * MYSQL_ROWS


def test_mysql_is_not_divided_for_one_connection(mysql):
    fill = "create table t(id int primary key) select i as id from numbers; analyze table t"
    database = mysql(f"{MYSQL_NUMBERS}; {fill}")
    before = mysql_count(database, "Com_stmt_execute")
    assert counts(diff(database, database, "--table=t", "--jobs=1")) == (0, MYSQL_ROWS, MYSQL_ROWS)
    assert mysql_count(database, "Com_stmt_execute") - before == 2


def test_a_mysql_user_with_two_connections_is_only_slowed(mysql):
    fill = "create table t(id int primary key) select i as id from numbers"
    database = mysql(f"{MYSQL_NUMBERS}; {fill}; create table u like t; create table v like t")
    user = f"few_{database.name}"
    database.run(
        f"""create user {user}@localhost with max_user_connections 2;
        grant select on {database.name}.* to {user}@localhost"""
    )
    report = diff(database.url(user), database.url(user), "--jobs=8")
    assert (report.status, len(report.lines("summary"))) == (0, 4), report


SQLITE_ROWS = 60_000


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize(
    "table, values",
    [
        ("(k integer primary key, n)", "iif(i < 9000, i, i * i * i), i"),
        ("(k text collate nocase primary key, n)", "char(65 + i % 2 * 33) || i, i"),
        ("(k, n, primary key (k, n)) without rowid", "1, i"),
        ("(k, n, primary key (k, n))", "iif(i > 1, i / 10, null), iif(i % 10 = 0, null, i)"),
        ("(k, n)", "1, i"),
    ],
    ids=["skewed", "nocase", "one value", "nulls", "keyless"],
)
def test_sqlite_is_read_in_parts_while_rows_move(sqlite, mode, table, values):
    database = sqlite(
        f"""pragma journal_mode = {mode}; create table t{table};
        with recursive numbers(i) as (select 1 union all select i + 1 from numbers limit {SQLITE_ROWS})
        insert into t select {values} from numbers"""
    )
    client, dice = start("diff", database, database, "--format=jsonl"), random.Random(1)
    with closing(database.connect()) as writer:
        while client.poll() is None:
            writer.executescript(
                f"""pragma synchronous = off; begin immediate;
                create temp table moved as select * from t where n = {dice.randrange(SQLITE_ROWS)};
                delete from t where n in (select n from moved); insert into t select * from moved;
                drop table moved; commit"""
            )
            time.sleep(0.02)
    assert counts(finish(client)) == (0, SQLITE_ROWS, SQLITE_ROWS)


PARTITIONS = 40
PARTITIONED_ROWS = 8000
HASHED = [f"for values with (modulus {PARTITIONS}, remainder {n})" for n in range(PARTITIONS)]
RANGED = [f"for values from ({n * 200 + 1}) to ({n * 200 + 201})" for n in range(PARTITIONS)]
LISTED = [f"for values in ('k{n}')" for n in range(PARTITIONS)]


def partitioned(key, method, bounds, own_key=""):
    children = (
        f"create table p{n} partition of t {own_key} {each}" for n, each in enumerate(bounds)
    )
    parent = f"create table t(id int, k varchar(9), u uuid, v text {key}) partition by {method}"
    return "; ".join([parent, *children])


def inherited():
    children = (
        f"create table p{n}(primary key (id)) inherits (t); insert into p{n} "
        f"select i, 'k', null, 'v' from generate_series({n * 200 + 1}, {n * 200 + 200}) i"
        for n in range(PARTITIONS)
    )
    return "; ".join(["create table t(id int primary key, k text, u uuid, v text)", *children])


FILL = f"""insert into t select i, 'k' || i % {PARTITIONS}, md5(i::text)::uuid, 'v'
    from generate_series(1, {PARTITIONED_ROWS}) i"""
PARTITIONINGS = {
    "range": (f"{partitioned(', primary key (id)', 'range (id)', RANGED)}; {FILL}", []),
    "hash": (f"{partitioned(', primary key (u)', 'hash (u)', HASHED)}; {FILL}", []),
    "list": (f"{partitioned(', primary key (id, k)', 'list (k)', LISTED)}; {FILL}", []),
    "own keys": (
        f"{partitioned('', 'list (k)', LISTED, '(primary key (id))')}; {FILL}",
        ["--key=id"],
    ),
    "inherited": (inherited(), []),
}
DRIFT = "update t set v = 'w' where id % 1600 = 1; delete from t where id % 1600 = 2"


@pytest.mark.parametrize("kind", PARTITIONINGS)
def test_a_few_rows_in_many_partitions_are_read_by_key(postgres, tmp_path, kind):
    script, options = PARTITIONINGS[kind]
    source, target = postgres(f"{script}; analyze"), postgres(f"{script}; {DRIFT}; analyze")
    options = ["--table=t", "--settle=0s", *options]
    before = rows_read(source)
    report = diff(source, target, *options)
    assert len(report.rows) == 10
    assert rows_read(source) - before < PARTITIONED_ROWS + 500

    if kind == "inherited":
        return  # A repair refuses to write through such a parent.
    (tmp_path / "report").write_text(report.stdout)
    before = rows_read(source)
    repaired = repair(source, target, *options, "--from", tmp_path / "report", "--apply")
    assert repaired.status == 0, repaired
    assert rows_read(source) - before < 500


@pytest.mark.parametrize("key", ["id", "k, id"])
def test_a_few_rows_in_many_mysql_partitions_are_read_by_key(mysql, key):
    script = f"""{MYSQL_NUMBERS}; create table t(id int, k varchar(9), v text, primary key ({key}))
        partition by hash (id) partitions {PARTITIONS};
        insert into t select i + 1, concat('k', i % 7), 'v' from numbers where i < {PARTITIONED_ROWS}"""
    source, target = mysql(script), mysql(f"{script}; {DRIFT}")
    counters = "Handler_read_next", "Handler_read_rnd_next"
    before = sum(mysql_count(source, each) for each in counters)
    assert len(diff(source, target, "--table=t", "--settle=0s").rows) == 10
    assert sum(mysql_count(source, each) for each in counters) - before < 3 * PARTITIONED_ROWS


def test_sides_whose_trees_differ_in_depth(sqlite):
    """From a million rows on, a scan's tree has one more level. With a strategy, none cancels."""
    table = """create table t(id integer primary key, v int);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000001)
        insert into t select i, i from n"""
    deep, other = sqlite(table), sqlite(f"{table}; update t set v = 0 where id = 5")
    assert diff(deep, other, "--strategy=merkle").rows == [("changed", "5")]
    other.run("delete from t where id in (7, 9)")
    assert diff(deep, other, "--strategy=merkle").rows == [
        ("changed", "5"),
        ("missing", "7"),
        ("missing", "9"),
    ]
