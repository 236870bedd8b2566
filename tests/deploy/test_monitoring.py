"""The rules and the dashboard, against real daemons and a real Prometheus."""

import json
import re
from pathlib import Path
from urllib.parse import urlencode

import pytest
from harness.daemons import Fleet
from harness.databases import PostgresServer
from harness.programs import free_port, wait_for

from deploy.support import DEPLOY, answers, fetch, run, serving

RULES = DEPLOY / "monitoring/alerts.yaml"
DASHBOARD = DEPLOY / "monitoring/dashboard.json"


@pytest.fixture
def databases(stack):
    """Two that differ in two rows. They have enough rows for the index to need files."""
    # With so few buffers, a scan reads the disk.
    server = stack.enter_context(PostgresServer("shared_buffers = 512kB"))
    pair = [server.create(), server.create()]
    for database, rows in zip(pair, (50_000, 49_998)):
        database.run(
            "create table t(id int primary key, note text);"
            f"insert into t select i, 'note-' || i from generate_series(1, {rows}) i"
        )
    return pair


@pytest.fixture
def primary(databases, stack):
    """A daemon that follows its table, and has compared it with its peer's."""
    nodes = stack.enter_context(Fleet("primary", "replica", tls=True))
    for node, database in zip(nodes, databases):
        node.configure(
            database, 'table = "t"\nfollow = true\ninterval = "1h"\nsource = "primary"'
        ).start()
    wait_for(lambda: all(node.metric("reckon_following") for node in nodes))
    assert nodes[0].reconcile("--settle", "10ms").status == 1
    return nodes[0]


@pytest.fixture
def prometheus(primary, stack, tmp_path):
    """Calls the API of a Prometheus that scrapes the daemon."""
    config, log = tmp_path / "prometheus.yaml", tmp_path / "log"
    targets = [{"targets": [f"127.0.0.1:{primary.metrics_port}"]}]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "reckon", "static_configs": targets}],
    }
    config.write_text(json.dumps(settings))
    address = f"127.0.0.1:{free_port()}"
    options = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"]
    process = stack.enter_context(
        serving(log, "prometheus", f"--web.listen-address={address}", *options)
    )
    wait_for(lambda: answers(process, log, lambda: fetch(f"http://{address}/-/ready")))

    def call(path, **parameters):
        return json.loads(fetch(f"http://{address}/api/v1/{path}?{urlencode(parameters)}"))["data"]

    return call


def test_the_rules_pass_their_unit_tests():
    run("promtool", "check", "rules", RULES)
    run("promtool", "test", "rules", *Path(__file__).parent.glob("*alerts_test.yaml"))


def test_the_metrics_pass_promtool(primary):
    page = fetch(f"http://127.0.0.1:{primary.metrics_port}/metrics")
    assert "reckon_differing_rows" in page
    run("promtool", "check", "metrics", input=page)


def test_the_drift_alert_fires_and_no_other(prometheus):
    def firing():
        return [alert for alert in prometheus("alerts")["alerts"] if alert["state"] == "firing"]

    (alert,) = wait_for(firing)
    assert alert["labels"]["alertname"] == "ReckonDrift"
    assert re.fullmatch(r"2 rows of main/\S*t differ on replica", alert["annotations"]["summary"])
    # These are slow to fire, and must not even be pending.
    wait_for(lambda: len(prometheus("alerts")["alerts"]) == 1)


def test_every_panel_has_data_and_every_metric_named_exists(prometheus):
    scraped = "count_over_time(reckon_follow_disagreements_total[1m]) > 2"
    wait_for(lambda: prometheus("query", query=scraped)["result"])
    named = set(re.findall(r"reckon_\w+", DASHBOARD.read_text() + RULES.read_text()))
    assert named - set(prometheus("label/__name__/values")) == set()

    panels = json.loads(DASHBOARD.read_text())["panels"]
    assert panels
    for target in (target for panel in panels for target in panel["targets"]):
        query = target["expr"].replace("$dataset", "main").replace("$__rate_interval", "1m")
        series = prometheus("query", query=query)["result"]
        assert series, query
        for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
            assert label in series[0]["metric"], query
