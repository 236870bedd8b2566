"""Since when a table and its rows have differed, and where that can be seen."""

import re
import signal
from datetime import datetime, timezone

import pytest
from e2e.live import DRIFT, DRIFTED, ROWS, SCHEMA
from harness.mysql import FOLLOWABLE
from harness.mysql_topology import chain
from harness.programs import wait_for

TABLE = (
    "create table t(id text primary key, v); insert into t values ('secret-1', 0), ('secret-2', 0)"
)


def now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def first_seen(report):
    return {row["key"]["id"]: row["first_seen"] for row in report.lines("row")}


def grid(node):
    """The cells of status for the one dataset, by node."""
    names, cells = (
        re.split(r"\s{3,}", line) for line in node.call("status").stdout.split("\n")[2:4]
    )
    return dict(zip(names[1:], cells[1:]))


@pytest.fixture
def pair(sqlite, daemons):
    target = sqlite(TABLE)
    return target, *daemons(sqlite(TABLE), target)


def test_dates_last_until_a_row_agrees_through_restarts_and_incomplete_runs(pair):
    target, primary, replica = pair
    before = now()
    agreed = primary.reconcile().summary["last_same"]
    target.run("update t set v = 1 where id = 'secret-1'")
    drifted = now()
    report = primary.reconcile()
    first = first_seen(report)["secret-1"]
    assert before < agreed < drifted < first < now()
    assert report.summary["last_same"] == agreed
    text = primary.call("reconcile", "main").stdout
    assert f"first seen: {first}" in text and f"last same: {agreed}" in text

    replica.stop()
    report = primary.restart(signal.SIGKILL).reconcile()
    assert (report.summary["reason"], report.summary["last_same"]) == ("peer_unavailable", agreed)
    replica.start()
    target.run("update t set v = 2")
    dates = first_seen(primary.reconcile())
    assert first == dates["secret-1"] < dates["secret-2"]

    target.run("update t set v = 0 where id = 'secret-1'")
    assert first_seen(primary.reconcile()) == {"secret-2": dates["secret-2"]}
    target.run("update t set v = 3")
    again = first_seen(primary.restart(signal.SIGKILL).reconcile())
    assert again["secret-1"] > again["secret-2"] == dates["secret-2"]
    assert not any(
        b"secret" in file.read_bytes() for file in primary.folder.glob("state/history/*")
    )

    target.run("update t set v = 0")
    assert primary.reconcile().summary["last_same"] > again["secret-1"]
    assert [file.name for file in primary.folder.glob("state/history/*")] == ["last_same"]


@pytest.mark.parametrize("sharing", ["true", "false"])
def test_each_target_has_dates_of_its_own_even_without_a_key(fleet, sqlite, sharing):
    databases = [sqlite("create table t(v)") for _ in range(3)]
    nodes = [
        node.configure(url, f'table = "t"\nshare_values = {sharing}').start()
        for node, url in zip(fleet(*"abc"), databases)
    ]
    databases[1].run("insert into t values (1)")
    report = nodes[0].reconcile()
    (early,) = report.lines("row")
    assert ["last_same" in summary for summary in report.lines("summary")] == [False, True]
    databases[2].run("insert into t values (1)")
    dates = {row["peer"]: row["first_seen"] for row in nodes[0].reconcile().lines("row")}
    assert early["first_seen"] == dates["b"] < dates["c"]


def test_the_drifted_node_shows_what_another_node_found(sqlite, daemons):
    target = sqlite(TABLE)
    primary, replica = daemons(sqlite(TABLE), target, tls=True)
    assert grid(replica) == {"primary": "never"}
    primary.reconcile()
    assert grid(replica)["replica"].startswith("same")
    target.run("update t set v = 1")
    agreed = primary.reconcile().summary["last_same"]

    for node in primary, replica.restart():
        assert grid(node)["replica"].startswith("2 differ")
        assert "last the same" in node.call("status").stdout
        (line,) = node.call("status", "--format=jsonl").lines("comparison")
        assert (line["verdict"], line["changed"], line["last_same"]) == ("different", 2, agreed)
        assert line.get("run_by") == ("primary" if node is replica else None)
    assert grid(replica)["primary"] == "source"
    # Only the node that ran the job has the series, or else every alert would fire twice.
    assert replica.series("reckon_differing_rows", "peer") == {}


def test_a_node_that_takes_over_the_jobs_knows_when_the_table_last_agreed(pair):
    target, primary, replica = pair
    target.run("update t set v = 1")
    earlier_drift = first_seen(replica.reconcile())["secret-1"]
    target.run("update t set v = 0")
    agreed = primary.reconcile().summary["last_same"]
    target.run("update t set v = 1")
    report = replica.restart(signal.SIGKILL).reconcile()
    assert report.summary["last_same"] == agreed
    assert earlier_drift < agreed < first_seen(report)["secret-1"]


def test_frequent_jobs_push_out_no_other_job_and_log_only_news(sqlite, daemons):
    source = sqlite(TABLE)
    primary, _ = daemons(source, sqlite(TABLE))
    (asked,) = primary.reconcile().lines("job")
    primary.configure(source, 'table = "t"\ninterval = "1s"', "jobs.max_kept = 2").restart()
    wait_for(lambda: primary.metric("reckon_comparisons_total") >= 4, pause=0.2)
    kept = [job["id"] for job in primary.call("jobs", "--format=jsonl").lines("job")]
    assert kept[-1] == asked["id"] and len(kept) <= 3
    assert "compared" not in primary.log.read_text()
    source.run("delete from t")
    wait_for(lambda: "verdict=different" in primary.log.read_text())


@pytest.mark.parametrize("settings", ["share_values = true", 'ignore_newer = "id=9000"'])
def test_a_followed_comparison_reports_what_a_scanned_one_does(logical, daemons, settings):
    source, target, _ = logical(SCHEMA, ROWS)
    target.run(DRIFT)
    scanned = daemons(source, target, f'table = "t"\n{settings}')[0].reconcile()
    nodes = daemons(source, target, f'table = "t"\nfollow = true\n{settings}')
    wait_for(lambda: all(node.table().get("following") for node in nodes))
    followed = nodes[0].reconcile()
    shares = "share_values" in settings
    assert followed.rows == scanned.rows == (DRIFTED if shares else DRIFTED[:2])
    if shares:
        assert followed.summary["confirmed_by"] == "stream"
        assert followed.lines("row")[0]["columns"] == ["v"]
        assert followed.summary["columns"] == scanned.summary["columns"]
        text = nodes[0].call("reconcile", "main").stdout
        assert '"steady-2001" in the source, "x" in the target' in text


@pytest.fixture(params=["postgres", "mysql"])
def followable(request):
    """A source and its replica, which takes writes."""
    rows = "insert into t values (1, 'a'), (2, 'b')"
    if request.param == "postgres":
        return request.getfixturevalue("logical")(SCHEMA, rows)[:2]
    start = request.getfixturevalue("own_mysql")
    servers = [start(*FOLLOWABLE, on_loopback=True) for _ in range(2)]
    return chain(servers, f"{SCHEMA}; {rows}", gtids=False)


def test_a_write_on_a_followed_replica_shows_by_itself_with_its_values(followable, fleet):
    source, target = followable
    settings = 'table = "t"\nfollow = true\nshare_values = true\n'
    primary, replica = fleet("primary", "replica")
    replica.configure(target, settings).start()
    primary.configure(source, settings + 'interval = "1s"').start()
    wait_for(lambda: all(node.table().get("following") for node in (primary, replica)))
    before = now()
    assert primary.reconcile().summary["last_same"] > before

    target.run("update t set v = 'x' where id = 2")
    wait_for(lambda: primary.metric("reckon_differing_rows") == 1, pause=0.1)
    wait_for(lambda: grid(replica)["replica"].startswith("1 differ"), pause=0.1)
    scanned = [node.metric("reckon_scanned_rows_total") for node in (primary, replica)]
    asked = now()
    report = primary.reconcile()
    (row,) = report.lines("row")
    assert before < report.summary["last_same"] < row["first_seen"] < asked
    assert row["columns"] == ["v"]
    assert '"b" in the source, "x" in the target' in primary.call("reconcile", "main").stdout
    assert [node.metric("reckon_scanned_rows_total") for node in (primary, replica)] == scanned
