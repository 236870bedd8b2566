"""JSON Lines as a source."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
from harness.duckdb import duckdb, python_with_arrow
from harness.programs import diff, reckon, repair

from e2e.awkward_types import DUCKDB, POSTGRES, check_export, check_restores

PAIRS = "create table t(id int primary key, v text);"


def lines(*texts, name="t.jsonl"):
    path = Path(name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(text + "\n" for text in texts))
    return path


def printed_by(*command):
    return lines(subprocess.check_output(command, text=True))


def test_what_psql_exports(postgres):
    table = postgres(POSTGRES)
    export = printed_by(*table.shell(), "-Atc", "select row_to_json(t) from t")
    check_export(export, table)
    check_restores(export, table)


def test_what_copy_exports_has_its_backslashes_doubled(postgres):
    table = postgres(POSTGRES)
    export = printed_by(*table.shell(), "-c", "copy (select row_to_json(t) from t) to stdout")
    assert "--escape backslash" in diff(export, table).refused("bad_input")
    check_export(export, table, "--escape=backslash")


def test_it_is_not_guessed_whether_backslashes_are_doubled(postgres):
    table, export = postgres(PAIRS), lines(r'{"id":1,"v":"a\\nb"}')
    assert "--escape" in diff(export, table).refused("ambiguous_value")
    assert "--escape" in repair(export, table, "--apply").stderr
    assert table.query("select v from t") == []
    for escape, value in ("backslash", "a\nb"), ("quote", "a\\nb"):
        assert repair(export, table, "--apply", f"--escape={escape}").status == 0
        assert table.value("select v from t") == value


def test_a_single_backslash_in_one_part_speaks_for_all(sqlite):
    table = sqlite(f"{PAIRS} insert into t values (1, 'a\\nb'), (2, char(10))")
    lines(r'{"id":1,"v":"a\\nb"}', name="parts/1.json")
    lines(r'{"id":2,"v":"\n"}', name="parts/2.json")
    assert diff("parts", table).status == 0


def test_rows_are_found_again_wherever_their_keys_stand():
    rows = '{"a":1,"v":%d,"b":1}', '{"v":0,"b":2,"a":1}', '{"b":3,"v":%d}', '{"v":%d,"b":4,"a":1}'
    files = [lines(*(row.replace("%d", v) for row in rows), name=f"{v}.jsonl") for v in "01"]
    report = diff(*files, "--key=a,b")
    assert (len(report.rows), report.summary["columns"]) == (3, {"v": 3})


def test_what_sqlite3_exports(sqlite):
    table = sqlite(
        """create table t(id integer primary key, note text, n numeric, plain, data blob);
        insert into t values (1, 'C:\\temp "q"' || char(10, 9), 9223372036854775807, 1.0, x'00ff'),
            (2, '', -0.5, '0171', x''), (3, 'Zoë', 1e100, 2, null), (4, null, null, null, null)"""
    )
    data = "iif(data is null, null, '\\x' || lower(hex(data)))"
    members = f"'id', id, 'note', note, 'n', n, 'plain', plain, 'data', {data}"
    export = printed_by(*table.shell(), f"select json_object({members}) from t")
    check_export(export, table)
    array = printed_by("sqlite3", "-json", table.path, "select id from t")
    assert "one whole object on each line" in diff(array, table).refused("bad_input")


@pytest.mark.duckdb
def test_what_duckdb_exports(postgres):
    duckdb(f"{DUCKDB} copy t to 't.jsonl' (format json); copy t to 't.parquet'")
    table = postgres(POSTGRES)
    # It writes a decimal of a list as it is, and any other as a float.
    check_export("t.jsonl", table, "--exclude=price")
    assert diff("t.jsonl", "t.parquet", "--key=id", "--exclude=price").status == 0


@pytest.mark.duckdb
def test_what_pandas_exports(postgres):
    duckdb(f"{DUCKDB} copy t to 't.parquet'")
    python_with_arrow(
        """import pandas
frame = pandas.read_parquet("t.parquet", columns="id note code flag big local instant tags".split())
for name, how in ("iso", "iso"), ("counts", "epoch"):
    frame.to_json(f"{name}.jsonl", orient="records", lines=True, date_format=how, date_unit="us")"""
    )
    table = postgres(POSTGRES)
    others = "--exclude=price,ratio,day,clock,span,uid,doc,data,grid"
    check_export("iso.jsonl", table, others)
    assert "--epoch" in diff("counts.jsonl", table, others).refused("ambiguous_value")
    check_export("counts.jsonl", table, others, "--epoch=local=us", "--epoch=instant=us")


def test_numbers_keep_every_digit(postgres):
    huge = "9" * 400
    table = postgres(
        f"""create table t(id int primary key, n numeric, a numeric[], j jsonb);
        insert into t values (1, {huge}.5, '{{{huge},NaN}}', '[{huge}]'), (2, 'NaN', null, '1e-30')"""
    )
    rows = f'{{"id":1,"n":{huge}.5,"a":[{huge},NaN],"j":[{huge}]}}', '{"id":2,"n":NaN,"j":0.1e-29}'
    assert diff(lines(*rows), table).status == 0
    for old, new in ("9.5", "9.51"), ("9,NaN", "8,NaN"), ("9]}", "8]}"):
        assert diff(lines(rows[0].replace(old, new), rows[1]), table).rows == [("changed", "1")]


def test_two_files_compare_by_value_and_by_type():
    source = lines(*(f'{{"id":{i},"v":{v}}}' for i, v in enumerate(['{"a":1,"b":2}', 1, 1, '""'])))
    values = ['{"b": 2.0, "a": 1}', '"1"', "true", "null"]
    target = lines(*(f'{{"V":{v},"id":{i}.0}}' for i, v in enumerate(values)), name="u.ndjson")
    assert diff(source, target, "--key=id").rows == [("changed", key) for key in "123"]


def test_against_text_a_value_counts_as_it_is_written(csv):
    export = lines('{"id":1,"v":1.50}', '{"id":2,"v":null}', '{"id":3,"v":""}', '{"id":4,"v":true}')
    cells = 'id,v\n1,1.50\n2,\n3,""\n4,true\n'
    assert diff(export, csv(cells), "--key=id").status == 0
    swapped = csv(cells.replace('2,\n3,""', '2,""\n3,'))
    assert diff(swapped, export, "--key=id").rows == [("changed", "2"), ("changed", "3")]


def test_an_absent_name_is_null_and_a_late_one_is_a_column(sqlite):
    count = 30_000
    export = lines(*(f'{{"id": {i}}}' for i in range(count)), f'{{"v": "late", "id": {count}}}')
    numbers = f"with n(i) as (select 0 union all select i + 1 from n where i < {count})"
    table = sqlite(f"{PAIRS} {numbers} insert into t select i, null from n")
    assert diff(export, table).rows == [("changed", str(count))]
    table.run("alter table t drop column v")
    assert '"v"' in diff(export, table).refused("incompatible")


def test_a_name_that_no_line_has_is_null_only_if_the_user_says_so(sqlite):
    table = sqlite(f"{PAIRS} insert into t values (1, null)")
    assert '"v"' in diff(lines('{"id":1}'), table).refused("incompatible")
    assert diff(lines('{"id":1}'), table, "--columns=id,v").status == 0
    assert diff(lines(), table).rows == [("extra", "1")]


@pytest.mark.parametrize(
    "line, problem",
    [
        ('{"id":2,"v":"cut o', "it breaks off"),
        ('{"id":2,"v":"a","v":"b"}', 'the name "v" twice'),
        ('{"id":2,"v":"a"}{"id":3}', "more follows"),
        ('{"id":2,"v":"\\ud800"}', "bad escape"),
        ('{"id":02}', "comma"),
        ("7", "not a JSON object"),
    ],
)
def test_a_bad_line_is_named(sqlite, line, problem):
    message = diff(lines('{"id":1,"v":"a"}', "", line), sqlite(PAIRS)).refused("bad_input")
    assert "t.jsonl: line 3" in message and problem in message


def test_parts_are_one_table_unless_their_columns_differ(sqlite):
    table = sqlite(
        """create table t(id int primary key, v text, year int);
        insert into t values (1, 'a', 2030), (2, 'b', 2031), (3, null, 2031)"""
    )
    Path("parts").mkdir()
    lines('{"id":1,"v":"a"}', name="parts/year=2030/0.json")
    lines(name="parts/year=2031/0.json")
    Path("parts/year=2031/1.json.gz").write_bytes(gzip.compress(b'{"v":"b","id":2}'))
    lines('{"id":3}', name="parts/year=2031/2.json")
    assert '2.json: it lacks column "v"' in diff("parts", table).refused("bad_input")
    assert diff("parts", table, "--columns=v").status == 0


def test_it_is_recognised_on_standard_input(sqlite):
    table = sqlite(f"{PAIRS} insert into t values (1, 'a')")
    assert reckon("diff", "-", table, stdin='\ufeff{ "id": 1, "v": "a" }\r\n').status == 0


def test_a_repair_writes_no_value_that_has_two_readings(postgres):
    table = postgres(
        """create table t(id int primary key, doc jsonb, data bytea);
        insert into t values (1, 'null', null), (2, '{"a": 1}', null), (3, null, '\\x00ff')"""
    )
    export = lines('{"id":1,"doc":null}', r'{"id":2,"doc":"{\"a\":1}"}', '{"id":3,"data":"AP8="}')
    rows = table.query("select *, doc is null from t order by id")
    assert repair(export, table, "--apply").skipped == [("inexact", key) for key in "123"]
    assert table.query("select *, doc is null from t order by id") == rows
    assert diff(export, table, "--type=doc=json").rows == [("changed", "1"), ("changed", "3")]


def test_a_repair_writes_no_base64_into_an_array_of_bytes(postgres):
    table = postgres("create table t(id int primary key, data bytea[])")
    export = lines('{"id":1,"data":[["AP8="]]}', r'{"id":2,"data":["\\xff00",null]}')
    assert repair(export, table, "--apply").skipped == [("inexact", "1")]
    assert table.query("select id from t where data = array['\\xff00'::bytea, null]") == [(2,)]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_blob_that_duckdb_prints_like_hex_is_not_misread(postgres, name):
    def export(*cells):
        if name == "t.csv":
            return lines("id,data", *(f"{i},{cell}" for i, cell in enumerate(cells)), name=name)
        return lines(*(json.dumps({"id": i, "data": cell}) for i, cell in enumerate(cells)))

    table = postgres(
        "create table t(id int primary key, data bytea); insert into t values (0, '\\x006666')"
    )
    # The table's value shows the other reading, and then the column's other cells do.
    for cells in [r"\x00ff"], [r"\x01", r"\x00ff", r"\x00\xFF"], [r"\x01", r"\x00ff", "abc"]:
        assert "hex(" in diff(export(*cells), table).refused("ambiguous_value")
        assert "hex(" in diff(table, export(*cells)).refused("ambiguous_value")
        assert "hex(" in repair(export(*cells), table, "--apply").refused("ambiguous_value")
    assert table.query("select id, data::text from t") == [(0, r"\x006666")]
    assert diff(export(r"\x006666"), table).status == 0
    assert diff(export(r"\x006666", r"\xff", "abc"), table).status == 1


def test_a_daemon_reads_it_and_sees_it_change(postgres, daemons):
    export = lines('{"id":1,"v":"a"}')
    table = postgres(f"{PAIRS} insert into t values (1, 'a')")
    primary, _ = daemons(export, table, 'table = "t"\nkey = "id"\ntypes = { id = "number" }')
    assert primary.reconcile().status == 0
    lines('{"id":1,"v":"a"}', '{"id":2}')
    assert primary.reconcile().rows == [("missing", "2")]
