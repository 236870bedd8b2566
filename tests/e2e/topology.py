"""The table that the tests of topologies share, with one row of drift and three writes that lag."""

from e2e.repairs import apply

TABLE = """create table t(id int primary key, v int);
    insert into t values (1, 0), (2, 0), (3, 0), (4, 0)"""
DRIFT = "update t set v = -1 where id = 1"
DRIFTED = [("changed", "1")]
WRITES = "update t set v = 1 where id = 2; delete from t where id = 3; insert into t values (5, 1)"

AT_FIRST = {1: 0, 2: 0, 3: 0, 4: 0}
AFTER_DRIFT = {**AT_FIRST, 1: -1}
AFTER_WRITES = {1: 0, 2: 1, 4: 0, 5: 1}

# A delay that no test outlasts. The replica is healthy, and gets nothing.
AN_HOUR = 3600


def rows(database):
    return dict(database.query("select id, v from t"))


def drift(report):
    """The rows that a report says do differ."""
    return [row for row in report.rows if row[0] != "unsettled"]


def written(report):
    return [(row["change"], row["key"]["id"]) for row in report.lines("written")]


def repair_all(source, target, *options):
    return apply(source, target, "--table=t", "--delete", *options)


def assert_refused(report):
    assert (report.status, written(report)) == (2, []), report


def assert_repaired_drift(report):
    assert (report.status, written(report)) == (0, [("updated", "1")]), report


def assert_found_drift(report, confirmed_by):
    assert (report.status, report.rows) == (1, DRIFTED), report
    assert report.summary["confirmed_by"] == confirmed_by


def assert_converges(chain, expected):
    """Replication is unbroken, and leaves these rows everywhere."""
    chain.catch_up()
    assert [rows(database) for database in chain.databases] == [expected] * len(chain.databases)
