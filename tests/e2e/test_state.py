"""The durable state of scanned tables."""

import signal

import pytest
from harness.programs import start, wait_for

TABLE = """create table t(id int primary key, v text);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 40000)
    insert into t select i, 'a' from n;"""


def scanned(node):
    return node.metric("reckon_scanned_rows_total")


def files(node):
    return {
        path: path.read_bytes() for path in (node.folder / "state").rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restart_serves_again_without_a_scan(daemons, sqlite, how):
    primary, replica = daemons(sqlite(TABLE), sqlite(TABLE + "delete from t where id = 5"))
    assert [node.call("refresh", "main").status for node in (primary, replica)] == [0, 0]
    assert replica.restart(how).table()["state"] == "READY"
    assert primary.reconcile("--max-age=1h").rows == [("missing", "5")]
    assert (scanned(primary), scanned(replica)) == (40000, 0)


def test_a_scan_that_is_killed_changes_nothing(daemons, postgres):
    source = postgres(TABLE + "create view v as select * from t")
    primary, _ = daemons(source, source, 'table = "v"')
    primary.call("refresh", "main")
    source.run("create or replace view v as select id, v || pg_sleep(0.001) as v from t")
    client = start("--endpoint", primary.endpoint, "refresh", "main")
    wait_for(lambda: source.run("select 1 from pg_stat_activity where query like 'COPY%'"))
    assert primary.restart(signal.SIGKILL).table()["generation"] == 1
    assert client.wait() == 2


def test_refresh_scans_ahead_of_need(fleet, sqlite):
    (node,) = fleet("alone")
    node.configure(database := sqlite(TABLE), 'tables = ["*"]\nrefresh = "1s"').start()
    wait_for(lambda: node.table().get("rows") == 40000)
    database.run("drop table t; create table u(x); insert into u values (1)")
    wait_for(lambda: (node.table().get("table"), node.table().get("rows")) == ("u", 1))
    assert len(list((node.folder / "state").rglob("CURRENT"))) == 1


def test_refresh_says_what_failed(fleet):
    (node,) = fleet("alone")
    report = node.configure("sqlite:absent.db").start().call("refresh", "main")
    assert report.status == 2 and "absent.db" in report.stderr


def test_old_state_never_stands_for_another_database_or_schema(daemons, sqlite):
    source, target = sqlite(TABLE), sqlite(TABLE)
    primary, replica = daemons(source, target)
    assert primary.reconcile().status == 0
    source.run("alter table t add w default 1")
    target.run("alter table t add w default 2")
    assert primary.reconcile("--max-age=1h").summary["changed"] == 40000
    replica.configure(source).restart()
    assert primary.reconcile("--max-age=1h").status == 0


def test_a_new_seed_rebuilds_in_the_background(fleet, sqlite):
    (node,) = fleet("alone")
    node.configure(sqlite(TABLE)).start().call("refresh", "main")
    seed = node.config.read_text().split('seed = "')[1][:32]
    node.config.write_text(node.config.read_text().replace(seed, seed[::-1]))
    node.restart()
    wait_for(lambda: node.table()["state"] == "READY")
    assert (scanned(node), node.table()["generation"]) == (40000, 2)
    assert len(list((node.folder / "state").rglob("CURRENT"))) == 1


@pytest.mark.parametrize("damage", ["flip", "truncate"])
def test_a_damaged_file_is_never_compared_and_is_rebuilt(daemons, sqlite, damage):
    primary, replica = daemons(sqlite(TABLE), sqlite(TABLE + "delete from t where id = 5"))
    primary.reconcile()
    replica.stop()
    (index,) = (replica.folder / "state").rglob("*.sst")
    content = index.read_bytes()
    index.write_bytes(content[:9999] + (b"\xff" * 9 + content[10008:] if damage == "flip" else b""))
    replica.start()
    report = primary.reconcile("--max-age=1h", "--strategy=detail")
    assert report.rows == [("missing", "5")] or report.refused("inconsistent_state")
    wait_for(lambda: scanned(replica) > 0 and replica.table()["state"] == "READY")
    assert primary.reconcile("--max-age=1h", "--strategy=detail").rows == [("missing", "5")]


def test_a_newer_format_is_refused_untouched(fleet, sqlite):
    (node,) = fleet("alone")
    node.configure(sqlite(TABLE)).start().call("refresh", "main")
    node.stop()
    (node.folder / "state/format").write_text("3\n")
    before = files(node)
    assert node.launch().wait() == 2
    assert "format 3" in node.log.read_text() and files(node) == before


def test_filter_figures_reach_status_and_metrics(daemons, sqlite):
    primary, _ = daemons(sqlite(TABLE + "delete from t where id % 100 = 0"), sqlite(TABLE))
    primary.reconcile()
    (level,) = primary.call("status", "--format=jsonl").lines("level")
    assert level["reads_avoided"] > 350 and level["false_positive_rate"] < 0.1
    assert primary.metric("reckon_filter_bytes") == level["filter_bytes"] > 40000
