"""--from finds the very rows that a report lists, or else compares their table whole."""

import json
from pathlib import Path

import pytest
from e2e.repairs import apply
from harness.programs import diff

FROM = "--from=report"


def keep(report, without=()):
    lines = (json.loads(line) for line in report.stdout.splitlines())
    kept = ({name: value for name, value in line.items() if name not in without} for line in lines)
    Path("report").write_text("".join(json.dumps(line) + "\n" for line in kept))
    return report


def keep_as_first_release(report):
    return keep(report, without=("canonical_key", "rules_id"))


@pytest.mark.parametrize("save", [keep, keep_as_first_release])
@pytest.mark.parametrize(
    "kind, key, rule",
    [
        ("date", "12/31/2030", "--date-order=dmy"),
        ("timestamp", "31/12/2030 10:00", "--date-order=mdy"),
        ("numeric", '"1,5"', "--decimal-mark=."),
    ],
)
def test_a_key_that_a_rule_left_as_text_still_differs(postgres, csv, save, kind, key, rule):
    copies = csv(f"k,v\n{key},a\n"), postgres(f"create table t(k {kind} primary key, v text)")
    assert save(diff(*copies, rule)).rows == [("missing", key.strip('"'))]
    assert diff(*copies, rule, FROM).rows == [("missing", key.strip('"'))]
    assert apply(*copies, rule, FROM).skipped == [("inexact", key.strip('"'))]


@pytest.mark.parametrize("cell", ["7", '"a,b"', '"say ""hi"""', '""', "NA", "x" * 200])
def test_a_row_that_a_file_has_gained_is_found_however_its_key_is_written(csv, cell):
    common = f"k,n,v\n{cell},2,same\nother,1,same\n"
    source, target = csv(f"{common}{cell},1,a\n"), csv(common)
    options = "--key=k,n", "--null=NA"
    assert [row[0] for row in keep(diff(source, target, *options)).rows] == ["missing"]
    target.write_text(f"{common}{cell},1,b\n")
    report = diff(source, target, *options, FROM)
    assert [row[0] for row in report.rows] == ["changed"] and report.summary["partial"]


def test_keys_that_print_alike_are_told_apart(sqlite):
    table = "create table t(k primary key, v);"
    source, target = sqlite(table + "insert into t values (1, 0), (x'00', 0)"), sqlite(table)
    keep(diff(source, target, "--key=k"))
    source.run(r"insert into t values ('1', 0), ('\x00', 0)")
    assert apply(source, target, "--key=k", FROM).status == 0
    assert target.query("select k from t order by k") == [(1,), (b"\0",)]


@pytest.mark.parametrize(
    "key, before, after",
    [
        (
            "03/04/2030",
            ["--type=k=date", "--date-order=dmy"],
            ["--type=k=date", "--date-order=mdy"],
        ),
        ("1.50", [], ["--type=k=number"]),
        ("none", ["--null=none"], []),
        ("é", ["--encoding=latin1"], []),
    ],
)
def test_a_report_under_other_rules_does_not_hide_a_row(csv, sqlite, key, before, after):
    copies = csv(f"k,v\n{key},a\n"), sqlite("create table t(k text primary key, v text)")
    assert keep(diff(*copies, *before)).status == 1
    report = diff(*copies, *after, FROM)
    assert report.summary["missing"] == 1 and "partial" not in report.summary
    assert [row[0] for row in apply(*copies, *after, FROM).skipped] == ["unlisted"]


def test_a_table_is_passed_over_only_if_it_was_the_same_under_these_rules(sqlite):
    table = "create table t(id int primary key, v); insert into t values "
    copies = sqlite(table + "(1, 'a')"), sqlite(table + "(1, 'b')")
    assert keep(diff(*copies, "--exclude=v")).status == 0
    assert diff(*copies, "--exclude=v", FROM).lines("summary") == []
    assert diff(*copies, FROM).rows == [("changed", "1")]


def test_from_an_older_report_all_rows_are_compared_and_only_its_own_written(sqlite):
    table = "create table t(id int primary key);"
    source, target = sqlite(table + "insert into t values (1)"), sqlite(table)
    keep_as_first_release(diff(source, target))
    source.run("insert into t values (2)")
    assert diff(source, target, FROM).rows == [("missing", "1"), ("missing", "2")]
    assert apply(source, target, FROM).skipped == [("unlisted", "2")]
    assert target.query("select id from t") == [(1,)]


@pytest.mark.parametrize("damage", ["", "zz", "01", "0100", "01020001ff"])
def test_a_damaged_canonical_key_is_not_believed(sqlite, damage):
    table = "create table t(id int primary key);"
    copies = sqlite(table + "insert into t values (1)"), sqlite(table)
    report = diff(*copies)
    Path("report").write_text(
        report.stdout.replace(report.lines("row")[0]["canonical_key"], damage)
    )
    assert diff(*copies, FROM).rows == [("missing", "1")]


def test_a_daemon_that_shares_no_values_names_rows_by_their_keys_alone(daemons, sqlite):
    tables = "create table t(id text primary key, v); create table keyless(v);"
    source = sqlite(tables + "insert into t values ('k', 'secret'); insert into keyless values (1)")
    target = sqlite(tables)
    report = keep(daemons(source, target, 'tables = ["*"]')[0].reconcile())
    keys = {row["table"]: row.get("canonical_key") for row in report.lines("row")}
    assert keys == {"t": b"\x08\x01k".hex(), "keyless": None}
    assert diff(source, target, "--table=t", FROM).summary["partial"]
