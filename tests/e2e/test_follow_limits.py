"""Following gives way: to open writers, to a failover and to a shutdown."""

from contextlib import closing

import pytest
from e2e.live import ROWS, SCHEMA
from e2e.test_follow import CAPPED, FOLLOW, following
from harness.programs import reckon, wait_for

SLOTS = "select count(*) from pg_replication_slots"
RETAINED = "reckon_retained_wal_bytes"


def demote(server):
    server.stop("fast")
    (server.data / "standby.signal").touch()
    server.start()


def test_a_slot_that_waits_for_a_writer_gives_way_to_a_scan(own_server, daemons):
    server = own_server(CAPPED)
    source, target = server.create(), server.create()
    for database in source, target:
        database.run(f"{SCHEMA}; {ROWS}")
    with closing(source.connect()) as writer:
        writer.cursor().execute("begin; update t set v = 'open' where id = 1")
        primary, _ = daemons(source, target, FOLLOW)
        assert primary.reconcile("--timeout=1s").status == 0
        assert "open transactions" in primary.table()["follow_obstacle"]
    following(primary)


def test_a_rebuild_that_waits_for_a_writer_gives_way_to_a_scan(own_server, daemons):
    server = own_server(CAPPED)
    source, target = server.create(), server.create()
    for database in source, target:
        database.run(f"{SCHEMA}; {ROWS}")
    primary, _ = daemons(source, target, FOLLOW)
    following(primary)
    with closing(source.connect()) as writer:
        # In one message, so that the writer is there before the daemon begins to rebuild.
        writer.cursor().execute(
            "begin; cluster t using t_pkey; commit; begin; update t set v = 'open' where id = 1"
        )
        wait_for(lambda: "transaction" in primary.table().get("follow_obstacle", ""))
        assert primary.reconcile("--timeout=1s").status == 0
        writer.cursor().execute("commit")
    assert primary.call("refresh", "main").status == 0 and primary.table()["following"]
    assert primary.reconcile("--settle=0s").rows == [("changed", "1")]


def test_a_daemon_drops_its_slot_on_a_demoted_primary(own_server, fleet):
    server = own_server(CAPPED)
    server.admin.run(SCHEMA)
    following(fleet("alone")[0].configure(server.admin, FOLLOW).start())
    assert server.admin.value(SLOTS) == 1
    demote(server)
    wait_for(lambda: server.admin.value(SLOTS) == 0)


def test_unfollow_drops_the_slot_of_a_demoted_primary(own_server, fleet):
    server = own_server(CAPPED)
    server.admin.run(SCHEMA)
    node = fleet("alone")[0].configure(server.admin, FOLLOW).start()
    following(node)
    node.stop()
    demote(server)
    report = reckon("unfollow", "--config", node.config)
    assert report.status == 0 and "run unfollow on its primary" in report.stdout, report
    assert server.admin.value(SLOTS) == 0


def test_retained_wal_is_measured_without_a_stream_and_absent_without_a_server(own_server, fleet):
    server = own_server(CAPPED + "\nsynchronous_commit = local")
    server.admin.run(SCHEMA)
    node = fleet("alone")[0].configure(server.admin, FOLLOW).start()
    following(node)
    server.admin.run("alter system set synchronous_standby_names = '*'")
    server.admin.run("select pg_reload_conf()")
    wait_for(lambda: "synchronous_standby_names" in node.table().get("follow_obstacle", ""))
    server.admin.run("select pg_logical_emit_message(true, '', repeat('x', 20000000))")
    wait_for(lambda: node.metric(RETAINED) > 20e6)
    server.stop()
    wait_for(lambda: not node.series(RETAINED, "dataset"))


@pytest.mark.parametrize("mode", ["smart", "fast"])
def test_daemons_do_not_hold_up_a_shutdown(own_server, fleet, mode):
    server = own_server(CAPPED)
    server.admin.run(f"{SCHEMA}; {ROWS}")
    follower, scanner = fleet("follower", "scanner")
    following(follower.configure(server.admin, FOLLOW).start())
    scanner.configure(server.admin, 'table = "t"\nrefresh = "1h"').start()
    assert follower.reconcile().status == 0
    server.stop(mode)


def test_a_table_whose_rows_are_kept_elsewhere_is_scanned(own_server, fleet):
    """The catalogs of Citus and TimescaleDB are imitated."""
    database = own_server("allow_system_table_mods = on").admin
    database.run(
        """create access method other type table handler heap_tableam_handler;
        create table columnar(id int primary key) using other;
        create table plain(id int primary key);
        create table sharded(id int primary key);
        create table pg_catalog.pg_dist_partition(logicalrelid regclass);
        insert into pg_dist_partition values ('sharded');
        create table series(id int primary key);
        create schema _timescaledb_catalog;
        create table _timescaledb_catalog.hypertable(schema_name name, table_name name);
        insert into _timescaledb_catalog.hypertable values ('public', 'series');
        create extension file_fdw; create server files foreign data wrapper file_fdw;
        create table mixed(id int) partition by list (id);
        create foreign table remote partition of mixed default server files options (filename '/dev/null')"""
    )
    node = fleet("alone")[0].configure(database, 'tables = ["public.*"]\nfollow = true').start()
    assert node.call("refresh", "main").status == 0
    tables = node.call("status", "--format=jsonl").lines("table")
    assert {table["state"] for table in tables} == {"READY"}
    why = {table["table"]: table.get("follow_obstacle", "") for table in tables}
    assert "access method other" in why["columnar"] and "Citus" in why["sharded"]
    assert "TimescaleDB" in why["series"] and "remote is a foreign table" in why["mixed"]
    assert database.run("select tablename from pg_publication_tables") == [("plain",)]
