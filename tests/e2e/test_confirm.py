"""Lag is not drift: replicas that are written to, lag, pause or stall."""

import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from e2e.live import DRIFT, DRIFTED, FLUSH, ROWS, SCHEMA, busy
from harness.programs import diff, finish, start, wait_for
from harness.replication import Writer, subscribe


def assert_always(source, target, rows):
    with Writer(source, busy):
        for _ in range(20):
            report = diff(source, target)
            assert (report.status, report.rows) == (1, rows), report
            assert report.summary["confirmed_by"] == "position"


def test_a_lagging_subscriber_shows_only_the_planted_drift(logical):
    source, target, link = logical(SCHEMA, ROWS)
    target.run(DRIFT)
    link.delay = 0.3
    assert_always(source, target, DRIFTED)


def test_a_lagging_standby_shows_only_the_planted_drift(physical):
    source, target = physical(f"{SCHEMA}; {ROWS}", "recovery_min_apply_delay = 300ms")
    # Until it is frozen, the first read of a page may send all of it to the standby again.
    source.run("vacuum freeze t")
    source.run("checkpoint")
    frozen = source.value("select pg_current_wal_lsn()")
    source.run(FLUSH)
    wait_for(lambda: target.value(f"select pg_last_wal_replay_lsn() >= '{frozen}'"))
    target.rot("t", b"steady-2500", b"rotten-2500")
    target.server.stop("fast")
    target.server.start()
    assert_always(source, target, [("changed", "2500")])


def test_daemons_confirm_too_with_a_role_that_may_only_select(logical, daemons):
    source, target, link = logical(SCHEMA, ROWS)
    for database in source, target:
        database.run("create role reader login; grant select on t to reader")
    target.run(DRIFT)
    link.delay = 0.3
    primary, _ = daemons(source.url("reader"), target.url("reader"))
    with Writer(source, busy):
        report = primary.reconcile()
    assert (report.rows, report.summary["confirmed_by"]) == (DRIFTED, "position")


def test_the_source_may_be_the_one_that_lags(logical):
    publisher, subscriber, link = logical(SCHEMA, ROWS)
    subscriber.run("update t set v = 'x' where id = 2001")
    link.delay = 0.3
    with Writer(publisher, busy):
        assert diff(subscriber, publisher).rows == [("changed", "2001")]


def test_two_standbys_with_different_lag(physical, own_server):
    primary, slow = physical(f"{SCHEMA}; {ROWS}", "recovery_min_apply_delay = 300ms")
    quick = own_server(standby_of=primary.server).admin
    with Writer(primary, busy):
        assert [diff(slow, quick).status, diff(quick, slow).status] == [0, 0]


def test_a_table_without_a_key(logical):
    source, target, link = logical("create table t(v int); alter table t replica identity full")
    target.run("insert into t values (-1)")
    link.delay = 0.3
    with Writer(source, lambda draw: f"insert into t values ({draw.randrange(10**9)})"):
        time.sleep(0.3)
        assert diff(source, target).rows == [("extra", "-1")]


def test_a_paused_subscriber_is_incomplete(logical):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run("alter subscription feed disable")
    wait_for(lambda: target.value("select count(pid) = 0 from pg_stat_subscription"))
    source.run("delete from t where id = 1")
    report = diff(source, target, "--timeout=0.3s")
    assert "disabled" in report.refused("replica_behind") and report.rows == []


def test_a_paused_standby_says_how_far_behind_it_is(physical):
    source, target = physical(f"{SCHEMA}; {ROWS}")
    target.run("select pg_wal_replay_pause()")
    wait_for(lambda: target.value("select pg_get_wal_replay_pause_state() = 'paused'"))
    source.run("delete from t where id < 100")
    message = diff(source, target, "--timeout=0.3s").refused("replica_behind")
    assert "paused" in message and "bytes of log behind" in message


def test_a_table_in_its_first_copy_is_incomplete(own_server):
    source, target = own_server().admin, own_server("max_sync_workers_per_subscription = 0").admin
    source.run(f"{SCHEMA}; {ROWS}")
    target.run(SCHEMA)
    subscribe(source, target)
    wait_for(lambda: target.value("select count(pid) > 0 from pg_stat_subscription"))
    assert "still copying" in diff(source, target, "--timeout=0.3s").refused("replica_behind")


@pytest.mark.parametrize(
    "write", ["insert into t values (0, '')", "update t set v = '' where id = 1"]
)
def test_a_commit_that_waits_for_a_synchronous_standby_is_not_drift(logical, write):
    source, target, _ = logical(SCHEMA, ROWS)
    source.run("alter system set synchronous_standby_names = 'absent'")
    source.server.stop("fast")
    source.server.start()
    waiting = threading.Thread(target=source.run, args=[write])
    waiting.start()
    try:
        wait_for(lambda: target.value("select count(*) from t where v = ''"))
        with Writer(source, lambda _: "set local synchronous_commit = local; " + FLUSH, pause=0.05):
            report = diff(source, target, "--timeout=3s")
    finally:
        source.run(
            "select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'"
        )
        waiting.join()
    assert report.refused("unsettled") and [row[0] for row in report.rows] == ["unsettled"]
    assert diff(source, target).status == 0


def test_an_open_transaction_does_not_hold_up_rows_that_it_has_not_touched(logical):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run("delete from t where id = 2002")
    with closing(source.connect()) as idle, Writer(source, lambda _: FLUSH, pause=0.05):
        idle.cursor().execute("begin; update t set v = '' where id = 1")
        assert diff(source, target).rows == [("missing", "2002")]


@pytest.mark.parametrize("change", ["alter table t add w int", "create table u(x int)"])
def test_a_change_of_schema_on_its_way_is_waited_for(physical, change):
    source, target = physical(f"{SCHEMA}; {ROWS}", "recovery_min_apply_delay = 1s")
    with Writer(source, lambda _: FLUSH, pause=0.05):
        source.run(change)
        assert diff(source, target).status == 0


def test_a_row_that_an_index_has_lost_is_not_cleared(postgres):
    source, target = (postgres(f"{SCHEMA}; {ROWS}; analyze t") for _ in range(2))
    target.run("update pg_index set indisready = false where indrelid = 't'::regclass")
    target.run("insert into t values (0, 'hidden')")
    target.run("update pg_index set indisready = true where indrelid = 't'::regclass")
    target.run(f"alter database {target.name} set random_page_cost = 0")
    assert target.value("select count(*) from t where id = 0") == 0
    assert diff(source, target).rows == [("extra", "0")]


TABLE = "create table t(id integer primary key, v); insert into t values (1, 'a'), (2, 'b');"


def test_quiet_databases_are_only_read_again(sqlite):
    assert diff(sqlite(TABLE), sqlite(TABLE + "delete from t")).summary["confirmed_by"] == "reread"


def test_a_command_can_be_the_wait(sqlite):
    source, target = sqlite(TABLE), sqlite(TABLE + "delete from t")
    deliver = f"""echo $RECKON_TABLE; sqlite3 -cmd '.timeout 9000' {target.path} "insert into t values (1, 'a')" """
    report = diff(source, target, "--wait-cmd", deliver)
    assert (report.rows, report.summary["confirmed_by"], report.stderr) == (
        [("missing", "2")],
        "command",
        "t\n",
    )
    assert "status 3" in diff(source, target, "--wait-cmd", "exit 3").refused("replica_behind")


def test_a_command_is_killed_at_the_timeout(sqlite, tmp_path):
    command = f"sleep 60 & echo $! > {tmp_path}/pid; wait"
    diff(
        sqlite(TABLE), sqlite(TABLE + "delete from t"), "--wait-cmd", command, "--timeout=1s"
    ).refused("replica_behind")
    child = Path(f"/proc/{(tmp_path / 'pid').read_text().strip()}/cmdline")
    wait_for(lambda: not child.exists() or not child.read_bytes(), seconds=10)


def test_settling_goes_on_while_rows_keep_clearing(sqlite):
    source, target = sqlite(TABLE + "insert into t values (3, 'c')"), sqlite(
        TABLE + "delete from t"
    )
    client = start("diff", source, target, "--settle=3s", "--format=jsonl")
    for pause, row in (1.5, "(1, 'a')"), (3, "(2, 'b')"):
        time.sleep(pause)
        target.run(f"insert into t values {row}")
    report = finish(client)
    assert (report.rows, report.summary["confirmed_by"]) == ([("missing", "3")], "settle")


def test_a_sign_of_writes_means_settling_by_default(postgres):
    source, target = postgres(f"{SCHEMA}; {ROWS}; create table other(x int)"), postgres(SCHEMA)
    with Writer(source, lambda _: "insert into other values (1)", pause=0):
        assert diff(source, target, "--table=t").summary["confirmed_by"] == "settle"


def test_very_many_suspects_take_few_queries(own_server):
    server = own_server("log_statement = all")
    source, target = server.create(), server.create()
    for database, value in (source, 1), (target, 2):
        database.run(f"create table t as select i, {value} as v from generate_series(1, 140000) i")
    assert diff(source, target).summary["missing"] == 140000
    assert (server.home / "log").read_text().count("COPY (") == 4
    assert diff(source, target, "--key=i").summary["changed"] == 140000
    # The two runs confirm their 420,000 suspects in five batches.
    assert (server.home / "log").read_text().count("LOG:") < 5 * 100


def test_a_stalled_replica_of_a_third_database_is_incomplete(logical, postgres):
    _, stalled, _ = logical(SCHEMA, ROWS)
    stalled.run("alter subscription feed disable")
    wait_for(lambda: stalled.value("select count(pid) = 0 from pg_stat_subscription"))
    sibling = postgres(f"{SCHEMA}; {ROWS}; {DRIFT}")
    assert "disabled" in diff(sibling, stalled, "--timeout=0.3s").refused("replica_behind")
    assert diff(sibling, stalled, "--settle=0s").status == 1
