"""A SQLite file of many tables, whose connections are reused for a moment."""

import os
import shutil
import sqlite3
from contextlib import closing

from harness.programs import diff, wait_for

MANY = ";".join(f"create table t{i}(id integer primary key, v text)" for i in range(300))


def with_row(value):
    return f"begin; {MANY}; insert into t0 values (1, '{value}'); commit"


def open_files(node):
    folder = f"/proc/{node.process.pid}/fd"
    return {os.path.realpath(f"{folder}/{number}") for number in os.listdir(folder)}


def test_each_table_is_read_by_itself(sqlite):
    source, target = sqlite(with_row("a")), sqlite(with_row("b"))
    target.run("insert into t150 values (7, 'c'); alter table t299 add w")
    report = diff(source, target)
    assert report.rows == [("changed", "1"), ("extra", "7")]
    verdicts = {line["table"]: line["verdict"] for line in report.lines("summary")}
    faults = {table: verdict for table, verdict in verdicts.items() if verdict != "same"}
    assert faults == {"t0": "different", "t150": "different", "t299": "incomplete"}


def test_a_file_that_is_copied_over_is_read_anew(sqlite, daemons):
    # The copy has the same count of commits, by which SQLite would trust the pages that it has.
    source, target, other = sqlite(with_row("a")), sqlite(with_row("a")), sqlite(with_row("b"))
    node, _ = daemons(source, target, 'table = "t0"')
    assert node.reconcile().status == 0
    before = target.path.stat()
    shutil.copyfile(other.path, target.path)
    os.utime(target.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert node.reconcile().rows == [("changed", "1")]


def test_an_idle_daemon_lets_go_of_a_wal(sqlite, daemons):
    source, target = (sqlite(f"pragma journal_mode = wal; {with_row('a')}") for _ in range(2))
    node, _ = daemons(source, target, 'table = "t0"')
    assert node.reconcile().status == 0
    wait_for(lambda: str(source.path.resolve()) not in open_files(node), seconds=10)
    with closing(sqlite3.connect(source.path, timeout=0)) as application:
        assert application.execute("pragma journal_mode = delete").fetchone() == ("delete",)


def test_a_query_shows_a_column_that_was_just_added(sqlite, daemons):
    source, target = (sqlite(f"pragma journal_mode = wal; {with_row('a')}") for _ in range(2))
    node, _ = daemons(source, target, 'query = "select * from t0"\nkey = ["id"]')
    # While it is open, the change stays in the WAL and leaves the file itself untouched.
    with closing(sqlite3.connect(target.path)) as application:
        assert node.reconcile().status == 0
        application.execute("alter table t0 add w")
        assert node.reconcile().summary["reason"] == "incompatible"
