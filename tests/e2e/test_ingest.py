"""Pushed datasets."""

import json
import shutil
import signal
import threading
from pathlib import Path

import pytest
from fixtures import stored
from harness.programs import finish, start, wait_for

COLUMNS = 'columns = { id = "number", v = "text" }\nkey = "id"'


def put(key, value="a"):
    return {"upsert": {"id": key, "v": value}}


def mark(watermark, **more):
    return {"watermark": watermark, **more}


def snapshot(node, rows, watermark, *options):
    lines = "".join(json.dumps({"id": key, "v": "a"}) + "\n" for key in rows)
    return node.call(
        "ingest", "main", "--snapshot", "--watermark", watermark, *options, stdin=lines
    )


@pytest.fixture
def nodes(daemons):
    return daemons("push:", "push:", COLUMNS)


@pytest.fixture
def node(fleet):
    return fleet("alone")[0].configure("push:", COLUMNS).start()


def test_snapshots_and_batches_lead_to_one_state(nodes):
    primary, replica = nodes
    assert snapshot(primary, range(20000), 5).status == 0
    replica.push(
        *map(put, range(1, 20000)), mark(1), put(-1), {"delete": {"id": 9}}, put(8, "b"), mark(5)
    )
    report = primary.reconcile()
    assert report.rows == [("extra", "-1"), ("missing", "0"), ("changed", "8"), ("missing", "9")]
    assert report.summary["confirmed_by"] == "watermark"
    # Under some seeds the first cells do not decode, and more are asked for.
    assert report.summary["round_trips"] == 3 + report.summary["effort"]["iblt_failures"]
    snapshot(replica, range(20000), 6)
    assert primary.reconcile().status == 0


def test_it_compares_with_a_scanned_database(fleet, postgres):
    database = postgres(
        """create table t(id uuid primary key, n numeric, b bool, at timestamptz, j jsonb, a int[], x text);
        insert into t values ('aaaaaaaa-0000-0000-0000-000000000001', 1.000000000000000000010, true,
                              '2031-01-01 09:00+09', '{"k": [1, "é"]}', '{{1},{null}}', null)"""
    )
    scanned, pushed = fleet("scanned", "pushed")
    scanned.configure(database).start()
    kinds = 'id = "uuid", n = "number", b = "number", at = "timestamp", j = "json", a = "number[]", x = "text"'
    pushed.configure("push:", f'columns = {{ {kinds} }}\nkey = "id"\nexclude = "op"').start()
    row = database.value("select row_to_json(t)::text from t").replace("{", '{"op":"c",', 1)
    assert pushed.call("ingest", "main", "--snapshot", "--watermark=1", stdin=row).status == 0
    assert scanned.reconcile().status == 0
    database.run("update t set x = ''")
    assert [row[0] for row in scanned.reconcile().rows] == ["changed"]


def test_nothing_pushed_is_not_an_empty_table(nodes):
    assert "nothing has been pushed" in nodes[0].reconcile().refused("no_state")


def test_an_empty_snapshot_must_be_meant(node):
    snapshot(node, range(3), 1)
    assert "--allow-empty" in snapshot(node, [], 2).stderr
    assert node.table()["rows"] == 3
    snapshot(node, [], 2, "--allow-empty")
    assert node.table()["rows"] == 0


def test_a_batch_sent_twice_is_harmless(node):
    batches = put(1), mark(1), {"delete": {"id": 1}}, mark(2)
    node.push(*batches)
    (again,) = node.restart().push(*batches[:2]).lines("ingest")
    assert (again["repeated"], again["rows"], again["watermark"]) == (1, 0, "2")
    snapshot(node, range(3), 9)
    assert node.push(*batches).lines("ingest")[0]["superseded"] == 2
    assert node.table()["rows"] == 3


def test_new_rows_under_an_old_watermark_and_gaps_are_refused(node):
    node.push(put(1), mark(1), put(2), mark(3))
    for report in node.push(put(7), mark(3)), node.push(put(7), mark(2)), snapshot(node, [7], 2):
        assert report.status == 2 and "not what it was sent" in report.stderr
    assert "follows 4" in node.push(put(7), mark(5, after=4)).stderr
    assert node.push(put(7), mark(5, after=3)).status == 0


@pytest.mark.parametrize(
    "line, cause",
    [
        ('{"upsert": {"id": 3}}', 'line 4: column "v" is missing'),
        ('{"upsert": {"id": 3, "v": "", "w": 1}}', 'line 4: "w" is not among'),
        ('{"upsert": {"id": 3, "v": 1}}', "takes a string"),
        ('{"upsert": {"id": 3, "ID": 4, "v": ""}}', "twice"),
        ('{"upsert": {"id": "1,234", "v": ""}}', "comma"),
        ('{"upsert": 3}', "not a JSON object"),
        ('{"id": 3, "v": ""}', "--snapshot"),
        ('{"upsert": {"id": 3', "line 4: not JSON"),
        ('{"watermark": -1}', "whole number"),
        ('{"upsert": {"v": ' + "[" * 9999, "nested"),
        ("", "no watermark"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_line_leaves_its_whole_batch_out(node, line, cause):
    good = "".join(json.dumps(part) + "\n" for part in (put(1), mark(1), put(2)))
    report = node.call("ingest", "main", stdin=good + line + ('\n{"watermark": 2}' if line else ""))
    assert report.status == 2 and cause in report.stderr
    assert (node.table()["rows"], node.table()["watermark"]) == (1, "1")


def test_files_as_windows_saves_them(node, tmp_path):
    text = '{"id": 1, "v": "é"}\r\n\r\n{"id": 2, "v": "b"}'
    outcomes = []
    for encoding in "utf-8-sig", "utf-16", "cp1252":
        (tmp_path / "rows").write_bytes(text.encode(encoding))
        outcomes.append(
            node.call("ingest", "main", tmp_path / "rows", "--snapshot", "--watermark=1")
        )
    assert "2 rows" in outcomes[0].stdout
    assert "UTF-16" in outcomes[1].stderr and "line 1: it is not UTF-8" in outcomes[2].stderr


def test_an_acknowledged_batch_survives_a_kill(nodes):
    for each in nodes:
        each.push(*map(put, range(17000)), mark(1), put(1, "b"), mark(2), put(2, "b"), mark(3))
    nodes[1].restart(signal.SIGKILL).push(put(3, "c"), mark(4))
    assert nodes[0].reconcile("--at", 2).status == 0
    assert nodes[0].reconcile("--settle=0s").rows == [("changed", "3")]


def test_at_waits_for_a_side_that_is_behind(nodes):
    primary, replica = nodes
    primary.push(put(1), mark(1), put(2), mark(2), put(3), mark(4))
    replica.push(put(1), mark(1))
    assert "watermark 1" in primary.reconcile("--at=2", "--timeout=0.1s").refused("replica_behind")
    client = start("--endpoint", primary.endpoint, "reconcile", "main", "--at=2", "--format=jsonl")
    wait_for(lambda: primary.metric("reckon_pinned_epochs") == 1)
    replica.push(put(2), mark(2))
    assert finish(client).summary["verdict"] == "same"
    wait_for(lambda: primary.metric("reckon_pinned_epochs") == 0)


def test_at_refuses_a_boundary_that_a_side_cannot_show(nodes, daemons, sqlite):
    for each in nodes:
        snapshot(each, range(3), 5)
        each.push(put(4), mark(7))
    assert "too old" in nodes[0].reconcile("--at=4").refused("boundary_gone")
    assert "5 and 7" in nodes[0].reconcile("--at=6").refused("boundary_gone")
    scanned, _ = daemons(sqlite("create table t(x)"), sqlite("create table t(x)"))
    scanned.reconcile("--at=1").refused("boundary_gone")


def test_a_pinned_comparison_is_exact_under_writes(nodes):
    primary, replica = nodes
    snapshot(primary, range(30000), 1)
    snapshot(replica, range(1, 30000), 1)

    def write(target, value):
        for watermark in range(2, 40):
            target.push(
                *(put(key, f"{value}{watermark}") for key in range(0, 30000, 50)), mark(watermark)
            )

    writers = [threading.Thread(target=write, args=pair) for pair in zip(nodes, "xy")]
    for writer in writers:
        writer.start()
    while writers[0].is_alive():
        for strategy in "auto", "merkle", "detail":
            assert primary.reconcile("--at=1", "--strategy", strategy).rows == [("missing", "0")]
    writers[1].join()


def test_pushed_state_outlasts_any_change_of_config(node, sqlite):
    node.push(put(1), mark(1))
    node.configure("push:", COLUMNS + '\nhash = "xxh3"').restart()
    assert node.table()["state"] == "STALE"
    assert "snapshot" in node.push(put(2), mark(2)).stderr
    node.configure(sqlite("create table t(x)")).restart().call("refresh", "main")
    node.config.write_text(node.preamble)
    node.restart().configure("push:", COLUMNS).restart()
    assert (node.table()["state"], node.table()["rows"]) == ("READY", 1)


def test_the_sources_watermark_is_the_default_boundary(nodes):
    primary, replica = nodes
    primary.push(put(1), mark(1), put(2), mark(2))
    replica.push(put(1), mark(1))
    primary.reconcile("--timeout=0.1s").refused("replica_behind")
    assert replica.reconcile().status == 0


def test_stale_state_is_not_replaced_by_an_older_snapshot(node):
    node.push(put(1), mark(9))
    node.configure("push:", COLUMNS + '\nhash = "xxh3"').restart()
    assert "older" in snapshot(node, [2], 8).stderr
    assert snapshot(node, [2], 9).status == 0


def test_state_that_lost_its_pointer_is_not_taken_for_empty(node):
    node.push(put(1), mark(1))
    node.stop()
    (node.folder / "state/pushed/main/current").unlink()
    assert "has lost its file" in node.start().push(put(2), mark(2)).stderr


def test_a_value_that_does_not_read_as_its_type_is_refused(fleet):
    good = {"id": 1, "at": "2031-05-01 09:30 Z", "u": "a" * 32, "days": ["2031-05-01"], "tags": []}
    kinds = 'id = "number", at = "timestamp", u = "uuid", days = "date[]", tags = "text[]"'
    settings = f'columns = {{ {kinds} }}\nkey = "id"\nempty_as_null = true'
    node = fleet("alone")[0].configure("push:", settings).start()
    assert node.push({"upsert": good}, {"upsert": good | {"id": 2, "u": ""}}, mark(1)).status == 0
    for column, value in [
        ("id", "seven"),
        ("at", "2031-02-30 09:30"),
        ("at", "2031-05-01 09:30:00.123456789"),
        ("u", "abc"),
        ("days", [["2031-05-01", "soon"]]),
        ("tags", "gift"),
    ]:
        row = good | {"id": 3, column: value}
        for report in (
            node.push({"delete": {"id": 1}}, {"upsert": row}, mark(2)),
            node.call(
                "ingest", "main", "--snapshot", "--watermark=2", stdin=f"\n{json.dumps(row)}"
            ),
        ):
            assert report.status == 2 and f'line 2: column "{column}"' in report.stderr
    assert 'line 1: column "id"' in node.push({"delete": {"id": "seven"}}, mark(2)).stderr
    assert (node.table()["rows"], node.table()["watermark"]) == (2, "1")


def test_a_key_that_the_first_release_stored_as_text_is_reported_and_can_be_deleted(fleet):
    """The archive is the state that 0.1.0 left after put("seven"), put(1) and mark(1)."""
    old, new = fleet("primary", "replica")
    shutil.unpack_archive(Path(__file__).with_name("pushed_by_0.1.0.tar.gz"), old.folder)
    for node in old, new:
        node.reseed(stored.SEED).configure("push:", COLUMNS).start()
    new.push(put(1), mark(1))
    assert old.reconcile().rows == [("missing", "seven")]
    for outcome in "applied", "repeated":
        assert old.push({"delete": {"id": "seven"}}, mark(2)).lines("ingest")[0][outcome] == 1
    new.push(mark(2))
    assert old.reconcile().status == 0
