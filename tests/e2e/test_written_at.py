"""A report says which of its rows were written on the target itself, and when."""

import signal
from datetime import datetime

import pytest
from e2e.live import DRIFT, DRIFTED, ROWS, SCHEMA
from e2e.test_follow import FOLLOW, following, scans
from harness.programs import wait_for

NOW = "select clock_timestamp()"


@pytest.mark.parametrize("source_settings", [FOLLOW, 'table = "t"'], ids=["followed", "scanned"])
def test_only_rows_written_on_the_subscriber_have_a_cause(logical, fleet, source_settings):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run("delete from t where id = 5")
    primary, replica = fleet("primary", "replica")
    primary.configure(source, source_settings).start()
    following(replica.configure(target, FOLLOW).start())
    before = target.value(NOW)
    target.run(DRIFT)
    after = target.value(NOW)
    source.run("update t set v = 'replicated' where id = 6")

    for _ in "before and after a restart", "which costs a scan":
        report = primary.reconcile()
        assert report.rows == [("missing", "5"), *DRIFTED], report
        unexplained, *written = report.lines("row")
        assert "cause" not in unexplained and "written_at" not in unexplained
        for row in written:
            assert row["cause"] == "written_at_target"
            assert before <= datetime.fromisoformat(row["written_at"]) <= after
        following(replica.restart(signal.SIGKILL))


def test_a_periodic_comparison_finds_a_write_on_the_replica_without_a_scan(logical, fleet):
    source, target, _ = logical(SCHEMA, ROWS)
    primary, replica = fleet("primary", "replica")
    following(replica.configure(target, FOLLOW).start())
    following(primary.configure(source, f'{FOLLOW}\ninterval = "1s"').start())
    wait_for(lambda: primary.series("reckon_differing_rows", "peer") == {"replica": 0})
    before = scans(primary), scans(replica)
    target.run("delete from t where id = 5")
    wait_for(lambda: primary.metric("reckon_differing_rows") == 1)
    assert (scans(primary), scans(replica)) == before
    assert "written at target, 2" in primary.call("reconcile", "main").stdout
