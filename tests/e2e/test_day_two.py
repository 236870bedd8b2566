"""Choosing tables, comparing stored state often, and the metrics behind the quick alerts."""

import socket
import subprocess
import time

from e2e.test_jobs import TABLE, jobs
from harness.programs import BIN, wait_for

TABLES = TABLE + "create table log_a(id int primary key); create table log_b(id int primary key);"


def compared(report):
    return [summary["table"] for summary in report.lines("summary")]


def test_only_the_named_tables_are_compared_and_the_others_keep_their_results(daemons, sqlite):
    target = sqlite(TABLES + "delete from t where id = 7")
    primary, _ = daemons(sqlite(TABLES + "create table own(x)"), target, 'tables = ["*"]')
    report = primary.reconcile("--table=log_*")
    assert (report.status, compared(report)) == (0, ["log_a", "log_b"])
    assert primary.metric("reckon_scanned_rows_total") == 0
    report = primary.reconcile("--table=T", "--table=log_b")
    assert (report.status, compared(report)) == (1, ["log_b", "t"])
    assert primary.reconcile("--table=log_a").status == 0
    assert primary.series("reckon_differing_rows", "table") == {"log_a": 0, "log_b": 0, "t": 1}
    primary.reconcile("--table=own").refused("table_missing")


def test_a_name_that_fits_no_table_is_refused(daemons, sqlite):
    for settings in 'tables = ["t"]', 'table = "t"':
        primary, _ = daemons(sqlite(TABLES), sqlite(TABLES), settings)
        assert primary.reconcile("--table=t").status == 0
        assert "log_a" in primary.reconcile("--table=t", "--table=log_a").refused("table_missing")
        assert primary.series("reckon_differing_rows", "table") == {"t": 0}


def test_a_standby_is_scanned_in_the_background_and_compared_often(daemons, physical):
    source, standby = physical(TABLE)
    settings = 'table = "t"\nsource = "auto"\ninterval = "1s"\nrefresh = "1h"\nmax_age = "2h"'
    nodes = daemons(source, standby, settings + '\ntimeout = "1s"\nmax_rows_per_second = 1000')
    wait_for(lambda: sum(job["same"] for job in jobs(nodes[0])) >= 3)
    assert [node.metric("reckon_scanned_rows_total") for node in nodes] == [50, 50]

    # The rows that the older scan lacks were on their way.
    source.run("insert into t values (51)")
    nodes[0].call("refresh", "main")
    wait_for(lambda: standby.value("select count(*) from t") == 51)
    assert "writes were on their way" in nodes[0].reconcile().summary["note"]
    shown = nodes[0].call("reconcile", "main").stdout
    assert "same, 51 rows against 50" in shown and "writes were on their way" in shown

    # The dataset's timeout ends a periodic job's wait for a standby that stands still.
    standby.run("select pg_wal_replay_pause()")
    wait_for(lambda: standby.value("select pg_get_wal_replay_pause_state()") == "paused")
    source.run("insert into t values (52)")
    nodes[0].call("refresh", "main")
    wait_for(lambda: any(job["incomplete"] for job in jobs(nodes[0])), seconds=45)


def overdue(node):
    return time.time() - node.metric("reckon_job_due_timestamp_seconds")


def test_a_job_stays_due_until_one_is_complete(daemons, sqlite):
    primary, replica = daemons(sqlite(TABLE), sqlite(TABLE))
    replica.stop()
    primary.edit('table = "t"', 'table = "t"\ninterval = "1s"')
    wait_for(lambda: overdue(primary) > 3)
    due = primary.metric("reckon_job_due_timestamp_seconds")
    assert any(job["incomplete"] for job in jobs(primary))
    replica.start()
    wait_for(lambda: primary.metric("reckon_job_due_timestamp_seconds") > due + 2)


def test_two_primaries_are_no_source(daemons, physical):
    source, standby = physical(TABLE)
    primary, _ = daemons(source, standby, 'table = "t"\nsource = "auto"\ninterval = "1s"')
    wait_for(lambda: primary.series("reckon_verdict", "verdict").get("same"))
    assert primary.series("reckon_no_source", "dataset") == {"main": 0}
    standby.run("select pg_promote()")
    wait_for(lambda: primary.metric("reckon_no_source") == 1)


def test_stopped_replication_shows_in_the_metrics(daemons, logical):
    source, target, _ = logical("create table t(id int primary key, n int)")
    primary, _ = daemons(source, target, 'table = "t"\ntimeout = "20s"')
    assert primary.reconcile().status == 0
    assert primary.series("reckon_replication_stopped", "peer") == {"replica": 0}
    target.run("insert into t values (1, 0)")
    source.run("insert into t values (1, 1)")
    primary.reconcile().refused("replication_stopped")
    assert primary.series("reckon_replication_stopped", "peer") == {"replica": 1}


def test_a_config_can_be_validated_while_its_daemon_runs(daemons, sqlite):
    primary, _ = daemons(sqlite(TABLE), sqlite(TABLE))
    command = [BIN / "reckond", "--config", primary.config, "--validate"]
    assert subprocess.run(command).returncode == 0
    primary.configure("sqlite:x", 'tabel = "t"')
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 2 and "tabel" in refused.stderr


def test_the_metrics_port_answers_beside_clients_that_are_silent_or_wrong(fleet, stack):
    node = fleet("alone")[0].configure("sqlite:absent.db").start()

    def connect():
        return stack.enter_context(socket.create_connection(("127.0.0.1", node.metrics_port)))

    def ask(request):
        client = connect()
        client.sendall(request + b" HTTP/1.1\r\nHost: x\r\n\r\n")
        return client.makefile("rb").read()

    for _ in range(5):
        connect()
    assert ask(b"GET /healthz?full=1").startswith(b"HTTP/1.1 200")
    assert b"reckon_build_info" in ask(b"GET /metrics")
    assert ask(b"HEAD /metrics").endswith(b"\r\n\r\n")
    assert ask(b"GET /other").startswith(b"HTTP/1.1 404")
    assert ask(b"POST /metrics").startswith(b"HTTP/1.1 405")
    connect()
    assert node.stop() == 0
