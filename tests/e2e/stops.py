"""What the tests of stopped replication share."""

from harness.chains import MysqlChain
from harness.programs import wait_for

TABLE = """create table t(id int primary key, v int, email varchar(20) unique);
    insert into t values (1, 0, 'a'), (2, 0, 'b'), (3, 0, 'c'), (4, 0, 'd'), (5, 0, 'e')"""
STRAY = "insert into t values (10, -1, null)"
INSERT = "insert into t values (10, 0, null)"
LOSE = "delete from t where id = 4"
UPDATE = "update t set v = 1 where id = 4"
DRIFT = "update t set v = -1 where id = 1"
DRIFTED = [("changed", "1")]
LATER_WRITES = [
    "update t set v = 1 where id = 2",
    "update t set id = 30 where id = 3",
    "insert into t values (20, 0, null)",
]
# Longer than any test may take, so a run that waits for it fails the test.
NO_TIMEOUT = "--timeout=1h"


def _rows(report, blocking):
    lines = report.lines("row")
    return [
        row for row, line in zip(report.rows, lines) if ("blocks_replication" in line) == blocking
    ]


def blocking(report):
    """The rows on which the applier stopped."""
    report.refused("replication_stopped")
    return _rows(report, True)


def others(report):
    return _rows(report, False)


def commit_each(database, statements):
    for statement in statements:
        database.run(statement)


def stop(chain, damage, *statements):
    """Damages the replica, and commits statements of which one then fails there."""
    source, target = chain.databases
    if isinstance(chain, MysqlChain):
        damage = f"set sql_log_bin = 0, foreign_key_checks = 0; {damage}"
    target.run(damage)
    commit_each(source, statements)
    wait_for(chain.errors)
    return source, target
