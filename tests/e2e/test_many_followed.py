"""The tables of a dataset share one store, one stored position and one check of the catalog."""

import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from harness.programs import wait_for

TABLES = 12
FOLLOW_ALL = 'tables = ["*"]\nfollow = true'
CREATE = ";".join(
    f"create table t{i}(id int primary key, v int); insert into t{i} values (1, {i}), (2, {i})"
    for i in range(TABLES)
)


def start(fleet, followed, other):
    """The second node scans, and so shows what the first one's state should be."""
    node, peer = fleet("follower", "scanner")
    node.configure(followed, FOLLOW_ALL).start()
    peer.configure(other, 'tables = ["*"]').start()
    await_following(node)
    return node


def await_following(node):
    wait_for(lambda: node.metric("reckon_following") == TABLES, seconds=120)


def differing(node):
    summaries = node.reconcile().lines("summary")
    assert len(summaries) == TABLES
    return {line["table"]: line["verdict"] for line in summaries if line["verdict"] != "same"}


def test_idle_tables_resume_from_the_shared_position(fleet, own_server):
    database = own_server("max_slot_wal_keep_size = 1GB").admin
    database.run(CREATE)
    node = start(fleet, database, database)
    assert len(list(node.folder.glob("state/**/CURRENT"))) == 1
    assert len(os.listdir(f"/proc/{node.process.pid}/fd")) < 5 * TABLES

    def generations():
        tables = node.call("status", "--format=jsonl").lines("table")
        return {table["table"]: table["generation"] for table in tables}

    before = generations()
    database.run("update t3 set v = 100")
    end = database.value("select pg_current_wal_lsn()")
    released = f"select confirmed_flush_lsn >= '{end}' from pg_replication_slots"
    wait_for(lambda: database.value(released))
    assert [table for table, now in generations().items() if now != before[table]] == ["t3"]

    node.stop(signal.SIGKILL)
    database.run("delete from t5 where id = 1")
    await_following(node.start())
    assert differing(node) == {} and node.metric("reckon_scanned_rows_total") == 0


def test_a_silent_change_rebuilds_only_its_table(fleet, own_server):
    database = own_server("max_slot_wal_keep_size = 1GB").admin
    database.run(CREATE)
    node = start(fleet, database, database)
    assert differing(node) == {}
    database.run("alter table t4 alter v type int using v + 1; create table pg_temp.other(x int)")
    assert differing(node) == {}
    assert node.metric("reckon_scanned_rows_total") == 2 * TABLES + 2


NESTED_TYPES = """
    create type mood as enum ('sad');
    create type span as range (subtype = mood, multirange_type_name = spans);
    create type pair as (a int, b mood[]);
    alter table t1 add m spans default '{[sad,sad]}';
    alter table t2 add p pair default '(1,{sad})'"""


def test_a_label_within_another_type_is_watched_in_little_memory(fleet, own_server):
    database = own_server("work_mem = 1GB").admin
    database.run(f"{CREATE}; {NESTED_TYPES}")
    node = start(fleet, database, database)
    assert differing(node) == {}
    database.run("alter type mood rename value 'sad' to 'calm'")
    assert differing(node) == {}
    assert node.metric("reckon_scanned_rows_total") == 2 * TABLES + 4
    checkers = "select pid from pg_stat_activity where backend_type = 'client backend'"
    assert max(peak_kilobytes(pid) for (pid,) in database.run(checkers)) < 150_000


def peak_kilobytes(pid):
    """Zero for a process that has ended."""
    with suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(peak[1])
    return 0


def test_on_mysql_an_unlogged_write_rebuilds_only_its_table(fleet, followable_mysql):
    database = followable_mysql.create()
    database.run(CREATE)
    node = start(fleet, database, database)
    assert differing(node) == {}
    database.run("update t3 set v = 100; set sql_log_bin = 0; update t4 set v = 100; truncate t5")
    assert differing(node) == {}
    assert node.metric("reckon_scanned_rows_total") == 2 * TABLES + 2
