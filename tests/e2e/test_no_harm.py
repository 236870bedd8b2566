"""What Reckon asks of a database, and how it lets go."""

import signal
import sqlite3
import time
from contextlib import closing

import pytest
from e2e.live import FLUSH, ROWS, SCHEMA
from harness.programs import diff, finish, reckon, start, wait_for
from harness.replication import Writer

SESSIONS = (
    "from pg_stat_activity where application_name = 'reckon' and datname = current_database()"
)
NUMBERS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 6000)"
STALLED = "create view t as select 1 as id, pg_sleep(100)::text as v"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_client_that_goes_releases_the_snapshot_through_both_daemons(daemons, postgres, how):
    databases = postgres(STALLED), postgres(STALLED)
    primary, _ = daemons(*databases)

    def holding():
        return [
            each.value(f"select count(backend_xmin) {SESSIONS} and query like 'COPY%'")
            for each in databases
        ]

    for command in ["diff", *databases, "--table=t"], [
        "--endpoint",
        primary.endpoint,
        "reconcile",
        "main",
    ]:
        client = start(*command)
        wait_for(lambda: holding() == [1, 1])
        client.send_signal(how)
        wait_for(lambda: holding() == [0, 0], seconds=20)
        finish(client)


def test_sessions_have_lock_and_idle_timeouts(postgres, sqlite):
    source = postgres(
        """create view t as select current_setting('lock_timeout') as a,
        current_setting('idle_in_transaction_session_timeout') as b, current_setting('transaction_read_only') as c"""
    )
    assert diff(source, sqlite("create table t(a, b, c)"), "--table=t").rows == [
        ("missing", "10s", "1min", "on")
    ]


@pytest.mark.parametrize(
    "key", ["id int primary key, k text", "id int, k text, primary key (k, id)", "id int, k text"]
)
def test_a_limited_scan_takes_its_time_and_misses_nothing(pair, key):
    fill = f"create table t({key}); {NUMBERS} insert into t select i, 'k''' || (i % 7) from n"
    report = diff(*pair(fill, "", "delete from t where id = 1001"), "--max-rows-per-second=5000")
    assert (report.summary["source_rows"], report.summary["missing"], len(report.rows)) == (
        6000,
        1,
        1,
    )
    assert report.summary["seconds"] > 0.5


def test_a_long_scan_holds_no_snapshot_throughout(postgres):
    source = postgres(f"{SCHEMA}; {ROWS}")
    client = start("diff", source, source, "--max-rows-per-second=1000")
    wait_for(lambda: source.value(f"select count(*) = 2 {SESSIONS}"))
    time.sleep(0.5)
    source.run("set lock_timeout = '1s'; lock table t")
    assert client.poll() is None
    assert finish(client).status == 0


def write_until_it_ends(client, database, statement):
    """No write may wait for more than a second."""
    writes = 0
    with closing(sqlite3.connect(database.path, timeout=1, isolation_level=None)) as writer:
        while client.poll() is None:
            writes += writer.execute(statement).rowcount
            time.sleep(0.02)
    return writes


@pytest.mark.parametrize(
    "columns, chosen",
    [
        ("(id integer primary key)", "--table=t"),
        ("(id text primary key)", "--table=t"),
        ("(id text primary key) without rowid", "--table=t"),
        ("(id text)", "--table=t"),
        ("(id text primary key)", "--table=seen"),
        ("(id text primary key)", "--query=select * from t"),
    ],
)
def test_writers_get_their_turn_while_a_sqlite_file_is_scanned(sqlite, columns, chosen):
    source = sqlite(
        f"""create table t{columns}; {NUMBERS} insert into t select printf('%0999d', i) from n;
        create view seen as select * from t; create table other(x)"""
    )
    client = start("diff", source, source, chosen, "--max-rows-per-second=3000", "--format=jsonl")
    assert write_until_it_ends(client, source, "insert into other values (1)") > 5
    assert finish(client).summary["source_rows"] == 6000


def test_a_sqlite_row_that_moves_during_a_scan_is_read_once(sqlite):
    numbers = NUMBERS.replace("6000", "1500000")
    source = sqlite(
        f"create table t(k text primary key); {numbers} insert into t select printf('%09d', i) from n"
    )
    client = start("diff", source, source, "--format=jsonl")
    write_until_it_ends(client, source, "replace into t values ('000000001')")
    assert (finish(client).summary["source_rows"], client.returncode) == (1500000, 0)


def test_a_daemon_keeps_to_its_cap_on_connections(fleet, postgres):
    database = postgres(
        "create view t as select pg_sleep(1)::text; create view u as table t; create view v as table t"
    )
    (node,) = fleet("alone")
    others = "".join(f'[datasets.{name}]\nurl = "{database}"\ntable = "{name}"\n' for name in "uv")
    node.configure(database, 'table = "t"\n' + others, top="max_connections = 2").start()
    clients = [start("--endpoint", node.endpoint, "refresh", name) for name in ("main", "u", "v")]
    assert [finish(client).status for client in clients] == [0, 0, 0]
    assert database.value(f"select count(*) {SESSIONS}") == 2


def test_a_scan_that_a_standby_cancels_carries_on(physical):
    rows = "insert into t select i, md5(i::text) from generate_series(1, 1000000) i"
    source, target = physical(f"{SCHEMA}; {rows}", "max_standby_streaming_delay = 0")
    conflicts = "select confl_lock from pg_stat_database_conflicts where datname = 'postgres'"
    with Writer(source, lambda _: f"lock table only t; {FLUSH}", pause=0.2):
        report = diff(target, target)
    assert (report.status, report.summary["source_rows"]) == (0, 1000000), report
    wait_for(lambda: target.value(conflicts) > 0)


def test_check_gives_the_sql_that_removes_each_obstacle(own_server):
    server = own_server("log_statement = all")
    source, target = server.create(), server.create()
    for database in source, target:
        database.run("create schema app; create table app.t(id int primary key)")
    source.run("create role reader login; alter table app.t enable row level security")
    report = reckon("check", source.url("reader"), target, "--format=jsonl")
    fixes = [line["fix"] for line in report.lines("obstacle") if "fix" in line]
    assert (report.status, len(fixes)) == (2, 3)
    source.run("".join(fixes))
    relation, verdict = reckon("check", source.url("reader"), target).stdout.splitlines()
    assert "neither side is a replica" in relation and verdict == "Nothing stands in the way."
    assert "COPY" not in (server.home / "log").read_text()


def test_check_names_types_tables_and_missing_keys(postgres):
    source = postgres("create table a(v int); create table b(v int); create table c(v int)")
    report = reckon("check", source, postgres("create table a(v int); create table b(v date)"))
    assert report.status == 2
    for finding in (
        "note     a: it has no key",
        '"v" is number on the source and date',
        'no table "c"',
    ):
        assert finding in report.stdout


def test_slices_lose_no_row_whose_key_holds_null(sqlite):
    rows = f"{NUMBERS} insert into t select i / 10, nullif(i % 10, 0) from n"
    source = sqlite(f"create table t(a, b, primary key (a, b)); {rows}")
    assert diff(source, source, "--max-rows-per-second=3996").summary["source_rows"] == 6000
