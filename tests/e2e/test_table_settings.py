"""Each table setting gives one answer from the command line, a job file and two daemons."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import pytest
from harness.programs import diff, reckon


@dataclass
class Case:
    """Two sides, whose outcome the settings change from `without` to `outcome`.

    A side is the text of a file, or else the rows of the table `t`. An outcome is the differing
    rows, or the reason for being incomplete.
    """

    settings: dict[str, Any]
    source: str | bytes
    target: str | bytes
    outcome: Any
    without: Any = field(default_factory=lambda: [("changed", "1")])
    # Settings that both outcomes need.
    given: dict[str, Any] = field(default_factory=dict)
    table: str = "create table t(id int primary key, v)"


def between_files(settings, source, target, outcome=(), key="id", **more):
    sides = (text if isinstance(text, bytes) else text.encode() for text in (source, target))
    more["given"] = {"key": [key], **more.get("given", {})}
    return Case(settings, *sides, list(outcome), **more)


def typed(kind):
    return {"types": {"v": kind}}


LATE = [("changed", "1"), ("changed", "2"), ("missing", "3")]
CASES = {
    "key": Case(
        {"key": ["v"]},
        "(1, 'a')",
        "(2, 'a')",
        [("changed", "a")],
        [("missing", "1"), ("extra", "2")],
    ),
    "exclude": Case({"exclude": ["v"]}, "(1, 'a')", "(1, 'b')", []),
    "types": Case(typed("number"), "(1, '2.50')", "(1, '2.5')", []),
    "epoch": Case({"epoch": {"v": "ms"}}, "(1, 1500)", "(1, '1970-01-01 00:00:01.5')", []),
    "rename": between_files(
        {"rename": {"w": "v"}}, "id,w\n1,a\n", "id,v\n1,a\n", without="incompatible"
    ),
    "timestamp_precision": Case(
        {"timestamp_precision": 0},
        "(1, '2030-01-02 03:04:05.2')",
        "(1, '2030-01-02 03:04:05')",
        [],
        given=typed("timestamp"),
    ),
    "number_scale": Case({"number_scale": 1}, "(1, 2.54)", "(1, 2.5)", []),
    "truncate": Case({"truncate": True}, "(1, 2.59)", "(1, 2.5)", [], given={"number_scale": 1}),
    "zone": Case(
        {"zone": "Asia/Tokyo"},
        "(1, '2030-01-02 09:00:00')",
        "(1, '2030-01-02 00:00:00Z')",
        [],
        given=typed("timestamp"),
    ),
    "trim_spaces": Case({"trim_spaces": True}, "(1, 'a  ')", "(1, 'a')", []),
    "empty_as_null": Case({"empty_as_null": True}, "(1, '')", "(1, null)", []),
    "date_order": Case(
        {"date_order": "dmy"},
        "(1, '03/04/2030')",
        "(1, '2030-04-03')",
        [],
        "ambiguous_value",
        typed("date"),
    ),
    "decimal_mark": Case(
        {"decimal_mark": ","}, "(1, '1,234')", "(1, 1.234)", [], "ambiguous_value", typed("number")
    ),
    "filter": Case({"filter": "id > 1"}, "(1, 'a'), (2, 'a')", "(1, 'b'), (2, 'a')", []),
    "query": Case(
        {"query": "select id, lower(v) as v from t"},
        "(1, 'A'), (2, 'b')",
        "(1, 'a'), (2, 'c')",
        [("changed", "2")],
        LATE[:2],
        {"key": ["id"]},
    ),
    "encoding": between_files(
        {"encoding": "latin1"}, b"id,v\n1,\xe9\n", b"id,v\n1,\xe9\n", without="bad_input"
    ),
    "null": between_files(
        {"null": "NA"}, "id,v\n1,NA\n", 'id,v\n1,"NA"\n', [("changed", "1")], without=[]
    ),
    "columns": between_files(
        {"columns": ["id", "v"]}, "1,a\n", "1,b\n", [("changed", "1")], without="bad_input"
    ),
    "delimiter": between_files(
        {"delimiter": "^"}, "id^v\n1^a\n", "id^v\n1^a\n", without="bad_input"
    ),
    "escape": between_files(
        {"escape": "backslash"},
        "id\tv\n1\ta\\tb\n",
        "id\tv\n1\ta\\\tb\n",
        without="ambiguous_value",
    ),
    "min_rows": Case({"min_rows": 2}, "(1, 'a')", "(1, 'a')", "too_few_rows", []),
    "ignore_newer": Case(
        {"ignore_newer": "v=100"}, "(1, 5), (2, 101), (3, 102)", "(1, 6), (2, 7)", LATE[:1], LATE
    ),
    "heartbeat": Case(
        {"heartbeat": "t.v"}, "(1, 5)", "(1, 6)", "lag_unknown", given={"timeout": "1s"}
    ),
    "wait_cmd": Case({"wait_cmd": "exit 3"}, "(1, 'a')", "(1, 'b')", "replica_behind"),
    "timeout": Case(
        {"timeout": "1ms"},
        "(1, 'a')",
        "(1, 'b')",
        "replica_behind",
        given={"wait_cmd": "sleep 0.1"},
    ),
    "settle": Case({"settle": "50ms"}, "(1, 'a')", "(1, 'b')", LATE[:1]),
    # These change only the load on the database.
    "max_rows_per_second": Case({"max_rows_per_second": 1000}, "(1, 'a')", "(1, 'b')", LATE[:1]),
    "short_snapshots": Case({"short_snapshots": True}, "(1, 'a')", "(1, 'b')", LATE[:1]),
    "max_snapshot_time": Case({"max_snapshot_time": "0s"}, "(1, 'a')", "(1, 'b')", LATE[:1]),
}


def as_options(settings):
    for key, value in settings.items():
        flag = "--type" if key == "types" else "--" + key.replace("_", "-")
        if isinstance(value, dict):
            yield from (f"{flag}={column}={text}" for column, text in value.items())
        elif isinstance(value, list):
            yield f"{flag}={','.join(value)}"
        else:
            yield flag if value is True else f"{flag}={value}"


def as_toml(settings):
    def spell(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        return "{ " + ", ".join(f"{key} = {spell(each)}" for key, each in value.items()) + " }"

    return "".join(f"{key} = {spell(value)}\n" for key, value in settings.items())


def outcome(report):
    return report.summary.get("reason", report.rows)


def test_every_setting_has_a_case(tmp_path):
    (tmp_path / "job.toml").write_text("[datasets.t]\nnonsense = 1")
    message = reckon("diff", "sqlite:a", "sqlite:b", "--config=job.toml").stderr
    keys = set(re.findall(r"\w+", message.split("the keys here are")[1]))
    tables = {"table", "tables", "exclude_tables"}
    assert {key for key in keys - tables if not key.startswith(("source_", "target_"))} == {*CASES}


@pytest.mark.parametrize("name", CASES)
def test_diff_job_files_and_daemons_agree_on(name, sqlite, csv, daemons, tmp_path):
    case = CASES[name]
    sides = [
        csv(rows)
        if isinstance(rows, bytes)
        else sqlite(f"{case.table}; insert into t values {rows}")
        for rows in (case.source, case.target)
    ]
    settings = {**case.given, **case.settings}
    (tmp_path / "job.toml").write_text("[datasets.t]\n" + as_toml(settings))
    nodes = daemons(*sides, 'table = "t"\n' + as_toml(settings))
    reports = [
        diff(*sides, "--table=t", *as_options(settings)),
        diff(*sides, "--table=t", "--config=job.toml"),
        nodes[0].reconcile(),
    ]
    assert [outcome(report) for report in reports] == [case.outcome] * 3
    for detail in "confirmed_by", "source_rows", "target_rows", "ignored":
        assert len({report.summary.get(detail) for report in reports}) == 1, detail
    assert outcome(diff(*sides, "--table=t", *as_options(case.given))) == case.without


KEYED = 'table = "t"\nkey = "id"'


def test_two_files_are_read_alike_with_and_without_daemons(csv, daemons):
    source = csv('id,v\n1,""\n2,"a\nb"\n3,\n')
    target = csv('id,v\r\n1,\r\n2,"a\r\nb"\r\n3,x\r\n')
    primary, replica = daemons(source, target, KEYED)
    for report in diff(source, target, "--key=id"), primary.reconcile(), replica.reconcile():
        assert report.rows == [("changed", "3")]


def test_a_file_is_read_anew_for_each_kind_of_peer(fleet, csv, sqlite):
    """An empty cell is empty text against a file and NULL against a database, even from state."""
    urls = {
        "source": csv("id,v\nk,\n"),
        "file": csv('id,v\nk,""\n'),
        "null": sqlite("create table t(id, v); insert into t values ('k', null)"),
        "empty": sqlite("create table t(id, v); insert into t values ('k', '')"),
    }
    nodes = [node.configure(urls[node.folder.name], KEYED).start() for node in fleet(*urls)]
    expected = {"file": "same", "null": "same", "empty": "different"}
    for name in [*urls][1:]:
        assert diff(urls["source"], urls[name], "--key=id").summary["verdict"] == expected[name]
    for name in "file", "empty", "file", "null":
        report = nodes[0].reconcile(f"--target={name}", "--max-age=1h")
        assert report.summary["verdict"] == expected[name]
    for caller in nodes[0], nodes[2]:
        summaries = caller.reconcile("--source=source", "--max-age=1h").lines("summary")
        assert {each["peer"]: each["verdict"] for each in summaries} == expected


def test_a_refresh_reads_a_file_as_its_last_comparison_did(csv, daemons):
    primary, _ = daemons(csv("id,v\n1,\n"), csv('id,v\n1,""\n'), KEYED)
    assert primary.reconcile().status == 0
    assert primary.restart().call("refresh", "main").status == 0
    assert primary.reconcile("--max-age=1h").status == 0
    assert primary.metric("reckon_scanned_rows_total") == 1


def test_a_cut_off_needs_the_peers_consent_or_its_values(sqlite, daemons):
    table = "create table t(id int primary key, v); insert into t values "
    source, target = sqlite(table + "(1, 5)"), sqlite(table + "(1, 500)")
    primary, replica = daemons(source, target, 'table = "t"\nignore_newer = "v=100"')
    replica.configure(target).restart()
    assert "share_values" in primary.reconcile().refused("incompatible")
    replica.configure(target, 'table = "t"\nshare_values = true').restart()
    report = primary.reconcile()
    assert (report.status, report.summary["ignored"]) == (0, 1)


def test_a_cut_off_by_an_excluded_column_is_refused(sqlite, daemons):
    table = "create table t(id int primary key, v, at); insert into t values "
    source, target = sqlite(table + "(1, 'old', 5)"), sqlite(table + "(1, 'new', 500)")
    options = "--exclude=at", "--ignore-newer=at=100"
    assert "excluded" in diff(source, target, *options).refused("bad_input")
    primary, _ = daemons(source, target, 'table = "t"\nexclude = "at"\nignore_newer = "at=100"')
    assert "excluded" in primary.reconcile().refused("bad_input")


def test_a_dataset_has_settings_for_single_tables(sqlite, daemons):
    script = "".join(
        f"create table {name}(id int primary key, v); insert into {name} values (1, 'a{{0}}');"
        for name in ("log_1", "orders", "plain", "totals")
    )
    source, target = sqlite(script.format("")), sqlite(script.format(" "))
    settings = """tables = "*"
        per_table."log_*".exclude = ["v"]
        per_table.ORDERS = { trim_spaces = true, min_rows = 2 }
        per_table.totals.query = "select count(*) as n from totals"
        """
    primary, _ = daemons(source, target, settings)
    summaries = primary.reconcile().lines("summary")
    assert {each["table"]: (each.get("reason"), each["changed"]) for each in summaries} == {
        "log_1": (None, 0),
        "orders": ("too_few_rows", 0),
        "plain": (None, 1),
        "totals": (None, 0),
    }
    for entry, reason, words in [
        ("typo.key = 'id'", "table_missing", '"typo"'),
        ("plain.exclude = 'typo'", "bad_input", '"typo"'),
        ("'*s'.key = 'id'", "bad_input", "both"),
    ]:
        primary.configure(source, f"{settings}per_table.{entry}").restart()
        assert words in primary.reconcile().refused(reason)


def test_state_is_not_trusted_once_the_query_has_changed(sqlite, daemons):
    table = "create table t(id int primary key, v); insert into t values (1, 'a'), (2, '{}')"
    urls = sqlite(table.format("b")), sqlite(table.format("c"))
    query = 'key = "id"\nmax_age = "1h"\nquery = "select * from t where id <= {}"'
    nodes = daemons(*urls, query.format(1))
    assert nodes[0].reconcile().summary["table"] == "main"
    assert nodes[0].restart().reconcile().status == 0
    assert nodes[0].metric("reckon_scanned_rows_total") == 0
    assert nodes[0].reconcile("--max-age=0s").status == 0
    assert nodes[0].metric("reckon_scanned_rows_total") == 1
    for node, url in zip(nodes, urls):
        node.configure(url, query.format(2)).restart()
    assert nodes[0].reconcile().rows == [("changed", "2")]
