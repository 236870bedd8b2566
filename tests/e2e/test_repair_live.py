"""Repair beside replication and other writers."""

import threading
from contextlib import closing

import pytest
from e2e.live import DRIFT, FLUSH, ROWS, SCHEMA, busy
from e2e.repairs import apply, contents, undo
from harness.postgres_topology import two_way
from harness.programs import diff, finish, start, wait_for
from harness.replication import Writer

ERRORS = "select apply_error_count from pg_stat_subscription_stats"


def test_a_live_subscriber_is_repaired_with_replication_unbroken(logical):
    source, target, link = logical(SCHEMA, ROWS)
    link.delay = 0.05
    lost = range(100, 400)

    def racing(draw):
        key = draw.choice(lost)
        return draw.choice(
            [
                f"update t set v = '{draw.random()}' where id = {key}",
                f"delete from t where id = {key}; insert into t values ({key}, 'steady-{key}')",
            ]
        )

    written = 0
    with Writer(source, busy), Writer(source, racing, pause=0.005):
        target.run(DRIFT)
        for _ in range(4):
            target.run(f"delete from t where id between {lost[0]} and {lost[-1]}")
            report = apply(source, target, "--delete")
            assert report.status in (0, 1), report.stderr
            written += len(report.lines("written"))
    source.run(FLUSH)
    assert written > len(lost) and apply(source, target, "--delete").status == 0
    assert (contents(target), target.value(ERRORS)) == (contents(source), 0)


def test_an_insert_is_rolled_back_if_the_source_writes_the_row_meanwhile(logical):
    source, target, link = logical(SCHEMA, ROWS)
    target.run(
        """delete from t where id = 7;
        create function slow() returns bool language sql as 'select pg_sleep(0.5) is not null';
        alter table t add constraint slow check (id <> 7 or v <> 'steady-7' or slow())"""
    )
    with Writer(source, lambda _: FLUSH, pause=0.05):
        client = start("repair", source, target, "--apply", "--format=jsonl")
        wait_for(lambda: target.run("select 1 from pg_stat_activity where wait_event = 'PgSleep'"))
        # The subscriber will skip this update, so the old value would stay for good.
        link.delay = 1
        source.run("update t set v = 'newer' where id = 7")
        report = finish(client)
    assert (report.status, target.value("select v from t where id = 7")) == (0, "newer")
    assert [row["change"] for row in report.lines("written")] == ["inserted"]


def test_a_subscriber_that_stopped_on_a_stray_row_keeps_it_without_delete(logical):
    source, target, _ = logical(SCHEMA + "; create table u(id int primary key)", ROWS)
    target.run(DRIFT)
    source.run("insert into t values (9999, 'conflict')")
    wait_for(lambda: target.value(ERRORS))
    stray = target.value("select v from t where id = 9999")
    report = apply(source, target, "--table=t")
    assert "--delete" in report.refused("replication_stopped")
    assert target.value("select v from t where id = 9999") == stray != "conflict"


def test_a_publisher_is_not_repaired_from_its_subscriber(logical):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run(DRIFT)
    with Writer(source, lambda _: FLUSH, pause=0.05):
        report = apply(target, source)
    assert (report.status, "swapped" in report.stderr, report.lines("written")) == (2, True, [])


def test_a_locked_row_is_skipped_and_not_waited_for(postgres):
    source, target = postgres(f"{SCHEMA}; {ROWS}"), postgres(f"{SCHEMA}; {ROWS}")
    target.run("update t set v = '' where id < 4")
    with closing(target.connect()) as holder:
        holder.cursor().execute("begin; select from t where id = 2 for update")
        report = apply(source, target, "--settle=0s")
    assert (report.skipped, len(report.lines("written"))) == ([("locked", "2")], 2)


def test_a_pipeline_with_no_position_needs_assume_drained(sqlite):
    table = "create table t(id int primary key);"
    source, target = sqlite(table + "insert into t values (1), (2)"), sqlite(table)

    def repair_while_a_row_arrives(*options):
        target.run("delete from t")
        delivery = threading.Timer(0.5, target.run, ["insert into t values (2)"])
        delivery.start()
        report = apply(source, target, "--settle=1500ms", *options)
        delivery.join()
        return report

    refused = repair_while_a_row_arrives()
    assert (refused.status, "--assume-drained" in refused.stderr) == (2, True)
    assert target.query("select * from t") == [(2,)]
    assert repair_while_a_row_arrives("--assume-drained").status == 0


def test_a_mysql_replica_keeps_replicating(mysql_replica):
    source, target = mysql_replica(
        "create table t(id int primary key, v int); insert into t values (1, 1), (2, 2), (3, 3)"
    )
    target.run("delete from t where id = 2; set global read_only = on")
    assert "read_only" in apply(source, target).refused("access_denied")
    target.run("set global read_only = off")
    with Writer(source, lambda _: "update t set v = v + 1 where id = 1"):
        assert apply(source, target).summary["written"]["inserts"] == 1
    source.run("update t set v = 0 where id = 2")
    assert (diff(source, target).status, contents(target)) == (0, contents(source))


def test_undo_puts_no_deleted_row_back_on_a_replica_unasked(logical):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run("insert into t(id) values (-3)")
    with Writer(source, lambda _: FLUSH, pause=0.05):
        report = apply(source, target, "--delete")
    assert "--assume-drained" in undo(target, report).refused("bad_input")
    assert undo(target, report, "--assume-drained").status == 0
    assert target.value("select count(*) from t where id = -3") == 1


def test_no_lock_is_held_while_the_source_stalls(postgres):
    table = "create table t(id int primary key, v int); insert into t values"
    source = postgres(f"{table} (1, 1); create table other(id int)")
    target = postgres(
        f"""{table} (1, 0); alter table t add check (
        v = 0 or pg_advisory_xact_lock_shared(1) is not null)"""
    )
    with closing(source.connect()) as ddl, closing(target.connect()) as gate:
        # Held at the gate, the repair keeps trying until the source is locked.
        gate.cursor().execute("select pg_advisory_lock(1)")
        client = start("repair", source, target, "--apply", "--table=t", "--format=jsonl")
        wait_for(lambda: target.run("select 1 from pg_locks where not granted and objid = 1"))
        ddl.cursor().execute("insert into other values (1); commit; begin; lock table t")
        gate.cursor().execute("select pg_advisory_unlock(1)")
        wait_for(
            lambda: source.run(
                "select 1 from pg_locks where not granted and relation = 't'::regclass"
            )
        )
        target.run("set lock_timeout = '3s'; select from t for update")
    assert (finish(client).status, contents(target)) == (0, contents(source))


@pytest.mark.pg18
def test_neither_a_repair_nor_its_undo_is_sent_back_to_a_two_way_source(own_server):
    source, target = own_server().admin, own_server().admin
    source.run(f"{SCHEMA}; insert into t values (1, 'only here')")
    target.run(SCHEMA)
    two_way(source, target)
    with Writer(source, lambda _: FLUSH, pause=0.05), Writer(target, lambda _: FLUSH, pause=0.05):
        report = apply(source, target, "--assume-drained")
        assert (report.status, contents(target)) == (0, contents(source))
        assert undo(target, report, "--assume-drained").status == 0
        assert diff(source, target).rows == [("missing", "1")]
    assert source.value(ERRORS) == 0
    assert target.run("select from pg_replication_origin where roname ~ 'reckon'") == []
