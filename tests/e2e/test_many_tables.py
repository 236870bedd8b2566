"""A job on many followed tables, most of which one round settles."""

import json
import signal

import pytest
from e2e.stops import NO_TIMEOUT, stop
from harness.programs import wait_for
from harness.replication import Writer

TABLES = 12
FOLLOW = 'tables = ["*"]\nfollow = true'


def script(tables=TABLES, ids=(1, 2, 3)):
    values = ", ".join(f"({i}, 0)" for i in ids)
    return ";".join(
        f"create table t{i}(id int primary key, v int); insert into t{i} values {values}"
        for i in range(tables)
    )


def start(nodes, databases, settings=FOLLOW, tables=TABLES):
    for node, database in zip(nodes, databases):
        node.configure(database, settings).start()
    for node in nodes:
        wait_for(lambda: node.metric("reckon_following") == tables, pause=0.1)
    return nodes


def faults(report):
    """The verdict or reason of each table that is not the same."""
    return {
        line["table"]: line.get("reason", line["verdict"])
        for line in report.lines("summary")
        if line["verdict"] != "same"
    }


def exchanges(node):
    return node.series("reckon_rpc_duration_seconds_count", "method").get("Exchange", 0)


@pytest.fixture
def copies(own_server):
    """Makes a database from each script, on one server."""
    server = own_server("max_slot_wal_keep_size = 2GB")

    def make(*scripts):
        databases = [server.create() for _ in scripts]
        for database, each in zip(databases, scripts):
            database.run(each)
        return databases

    return make


def test_only_the_tables_that_differ_get_an_exchange(copies, fleet):
    databases = copies(script(), script(), script())
    a, b, c = start(fleet("a", "b", "c"), databases)
    databases[1].run("delete from t3 where id = 2")
    databases[2].run("update t7 set v = 1 where id = 1")
    report = a.reconcile("--settle=0s")
    summaries = report.lines("summary")
    names = sorted(f"t{i}" for i in range(TABLES))
    assert [(line["table"], line["peer"]) for line in summaries] == [
        (name, peer) for name in names for peer in "bc"
    ]
    assert report.rows == [("missing", "2"), ("changed", "1")]
    same = [line for line in summaries if line["verdict"] == "same"]
    assert len(same) == 2 * TABLES - 2
    assert all(line["source_rows"] == line["target_rows"] == 3 for line in same)
    assert all(line["last_same"] and line["confirmed_by"] == "snapshot" for line in same)
    assert exchanges(b) <= 3 and exchanges(c) <= 3
    assert sum(a.series("reckon_differing_rows", "table").values()) >= 1
    assert len(b.call("status", "--format=jsonl").lines("comparison")) == TABLES

    # Each of these leaves the digests equal, or is not in the stream at all.
    databases[1].run("alter table t0 add w int; alter table t1 rename v to w; drop table t2")
    databases[1].run("alter table t4 alter v type int using v + 1")
    assert faults(a.reconcile("--target=b", "--settle=0s")) == {
        "t0": "incompatible",
        "t1": "incompatible",
        "t2": "table_missing",
        "t3": "different",
        "t4": "different",
    }
    assert [line["table"] for line in a.reconcile("--table=t5").lines("summary")] == ["t5"] * 2

    c.stop()
    b.stop()
    b.reseed("0" * 32).configure(databases[1], FOLLOW).start()
    reasons = {(line["peer"], line["reason"]) for line in a.reconcile().lines("summary")}
    assert reasons == {("b", "incompatible"), ("b", "table_missing"), ("c", "peer_unavailable")}


def test_a_tables_own_settings_hold(copies, fleet):
    databases = copies(script(), script())
    a, b = fleet("a", "b")
    own = 'per_table.t1.min_rows = 4\nper_table.t2.ignore_newer = "v=5"'
    start([a], databases[:1], f"{FOLLOW}\n{own}")
    start([b], databases[1:], f"{FOLLOW}\nshare_values = false")
    assert faults(a.reconcile()) == {"t1": "too_few_rows", "t2": "incompatible"}


def test_shards_add_up(copies, fleet):
    databases = copies(script(), script(ids=[1]), script(ids=[2, 3]))
    whole, left, right = fleet("whole", "left", "right")
    shards = json.dumps([left.endpoint, right.endpoint])
    whole.preamble = whole.preamble.replace("[peers]", f"[peers]\nboth = {shards}")
    start([whole, left, right], databases)
    databases[1].run("insert into t4 values (2, 0)")
    databases[2].run("delete from t5 where id = 3")
    report = whole.reconcile("--settle=0s")
    assert faults(report) == {"t4": "duplicate_key", "t5": "different"}
    assert report.lines("summary")[0]["target_rows"] == 3
    assert exchanges(left) <= 4


def test_lag_is_not_drift(logical, fleet):
    tables = range(TABLES)
    source, target, link = logical(
        ";".join(f"create table t{i}(id int primary key, v int)" for i in tables),
        ";".join(f"insert into t{i} values (1, 0), (2, 0)" for i in tables),
    )
    target.run("delete from t0 where id = 1")
    a, b = start(fleet("a", "b"), (source, target))
    target.run("alter subscription feed disable")
    wait_for(
        lambda: source.value("select not active from pg_replication_slots where slot_name = 'feed'")
    )
    source.run(";".join(f"update t{i} set v = 1 where id = 2" for i in tables))
    job = a.call("reconcile", "main", "--detach").stdout.strip()
    wait_for(lambda: exchanges(b) > 0)
    target.run("alter subscription feed enable")
    assert a.call("jobs", "watch", job, "--format=jsonl").rows == [("missing", "1")]
    assert exchanges(b) <= 3

    link.delay = 0.05
    with Writer(source, lambda draw: f"update t{draw.choice(tables)} set v = v + 1 where id = 2"):
        report = a.reconcile()
    assert (report.rows, faults(report)) == ([("missing", "1")], {"t0": "different"})


def test_a_row_that_both_sides_hold_may_block_replication(subscriber_chain, fleet):
    chain = subscriber_chain(script(tables=3))
    # The chain adds a table of its own.
    a, _ = start(fleet("a", "b"), chain.databases, tables=4)
    stop(chain, "insert into t1 values (9, 0)", "insert into t1 values (9, 0)")
    assert faults(a.reconcile(NO_TIMEOUT)) == {"t1": "replication_stopped"}


def test_what_is_stored_about_many_tables_outlasts_a_kill(sqlite, daemons):
    tables = 150
    name = "a_table_whose_name_is_long_enough_to_make_the_files_large" * 2
    schema = ";".join(f"create table {name}{i}(id integer primary key)" for i in range(tables))
    a, _ = daemons(sqlite(schema), sqlite(schema), 'tables = ["*"]')
    assert a.reconcile().status == 0

    def stored():
        lines = a.call("status", "--format=jsonl").lines("comparison")
        return {line["table"]: line["last_same"] for line in lines}

    before = stored()
    assert len(before) == tables
    a.restart(signal.SIGKILL)
    assert stored() == before
    job = a.call("jobs", "--format=jsonl").lines("job")[0]
    assert len(a.call("jobs", "show", job["id"], "--format=jsonl").lines("summary")) == tables


def test_a_write_that_the_binary_log_lacks_is_found(followable_mysql, fleet):
    databases = [followable_mysql.create() for _ in range(2)]
    for database in databases:
        database.run(script(tables=3))
    a, _ = start(fleet("a", "b"), databases, tables=3)
    assert a.reconcile().status == 0
    databases[1].run("set sql_log_bin = 0; update t1 set v = 1 where id = 2")
    assert faults(a.reconcile("--settle=0s")) == {"t1": "different"}
