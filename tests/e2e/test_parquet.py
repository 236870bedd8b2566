"""Parquet as a source."""

import shutil
from pathlib import Path

import pytest
from harness.duckdb import duckdb, python_with_arrow
from harness.programs import diff, repair

from e2e.awkward_types import DUCKDB, POSTGRES, check_export, check_restores, written

needs_duckdb = pytest.mark.duckdb
PAIRS = "create table t(id int primary key, v text); insert into t values (1, 'a'), (2, 'b');"


def write(name, query="from (values (1, 'a'), (2, 'b')) t(id, v)"):
    Path(name).parent.mkdir(exist_ok=True)
    duckdb(f"copy ({query}) to '{name}' (format parquet)")
    return Path(name).absolute()


def test_without_the_library_the_message_says_what_to_install(sqlite, monkeypatch):
    monkeypatch.setenv("RECKON_DUCKDB", "/missing/libduckdb.so")
    Path("t.parquet").write_bytes(b"PAR1")
    message = diff("t.parquet", sqlite(PAIRS)).refused("bad_input")
    assert "conda-forge libduckdb" in message and "/missing/libduckdb.so" in message


@needs_duckdb
@pytest.mark.parametrize("options", ["codec snappy", "codec zstd, parquet_version v2"])
def test_what_duckdb_exports(postgres, options):
    duckdb(f"{DUCKDB} copy t to 't.parquet' ({options})")
    table = postgres(POSTGRES)
    check_export("t.parquet", table)
    check_restores("t.parquet", table)


@needs_duckdb
def test_what_pandas_exports(postgres):
    duckdb(f"{DUCKDB} copy (select * exclude (span, uid) from t) to 't.parquet'")
    python_with_arrow(
        """import pandas
frame = pandas.read_parquet("t.parquet").iloc[[2, 0, 1, 3]]
frame.to_parquet("default.parquet")
frame = frame.astype({"local": "datetime64[ns]", "instant": "datetime64[ns, Asia/Tokyo]"})
frame.to_parquet("nanos.parquet")
frame.to_parquet("spark.parquet", use_deprecated_int96_timestamps=True)"""
    )
    table = postgres(POSTGRES)
    for name in "default", "nanos", "spark":
        check_export(f"{name}.parquet", table, "--exclude=span,uid")


@needs_duckdb
def test_it_compares_with_mysql_and_sqlite(mysql, sqlite):
    export = write("t.parquet", "select 1 id, 2.50 n, timestamp '2030-01-02 03:04:05' as t, true b")
    script = """create table t(id int primary key, n decimal(5, 2), t datetime, b bool);
        insert into t values (1, 2.5, '2030-01-02 03:04:05', 1)"""
    for table in mysql(script), sqlite(script):
        assert diff(export, table).status == 0
        table.run("update t set t = '2030-01-02 03:04:06', n = 0, b = 0")
        assert written(repair(export, table, "--apply")) == [("updated", "1")]
        assert table.value(
            "select count(*) from t where t = '2030-01-02 03:04:05' and n = 2.5 and b"
        )


@needs_duckdb
def test_what_duckdb_would_round_is_read_exactly(postgres):
    """Each file but the first differs in one column, by the least that it can."""
    python_with_arrow(
        """from decimal import Decimal
import pyarrow as pa, pyarrow.parquet as pq
types = dict(local=pa.timestamp("ns"), utc=pa.timestamp("ns", "UTC"), clock=pa.time64("ns"))
for changed in "none", *types, "wide", "many":
    columns = {name: pa.array([1700 + (name == changed)], type) for name, type in types.items()}
    columns["wide"] = pa.array([Decimal(f"-{'9' * 50}.0{1 + (changed == 'wide')}")])
    columns["many"] = pa.array([[-300 + (changed == "many")]], pa.list_(types["utc"]))
    table = pa.table({"id": [1], **columns})
    pq.write_table(table, f"{changed}.parquet")
    pq.write_table(table, f"{changed}96.parquet", use_deprecated_int96_timestamps=True)"""
    )
    assert diff("none.parquet", "none96.parquet").status == 0
    for name in "local", "utc", "clock", "wide", "many", "utc96":
        report = diff("none.parquet", f"{name}.parquet", "--key=id")
        assert report.summary["columns"] == {name.removesuffix("96"): 1}, report

    table = postgres(
        f"""create table t(id int primary key, local timestamp, utc timestamptz, clock time,
                           wide numeric, many timestamptz[]);
        insert into t values (1, '1970-01-01 0:0:0.000002', '1970-01-01 0:0:0.000002Z',
                              '0:0:0.000002', -{'9' * 50}.01, '{{1970-01-01Z}}')"""
    )
    assert repair("none.parquet", table, "--apply").skipped == [("inexact", "1")]
    for name in "none", "none96":
        assert diff(f"{name}.parquet", table, "--timestamp-precision=6").status == 0


@needs_duckdb
def test_a_zone_applies_only_to_timestamps_without_one(postgres):
    noon = "'2030-07-01 12:00:00'"
    export = write("t.parquet", f"select 1 id, {noon}::timestamp a, ({noon} || 'Z')::timestamptz b")
    table = postgres(
        """create table t(id int primary key, a timestamptz, b timestamptz);
        insert into t values (1, '2030-07-01 10:00Z', '2030-07-01 12:00Z')"""
    )
    assert diff(export, table).summary["columns"] == {"a": 1}
    assert diff(export, table, "--zone=Europe/Berlin").status == 0


@needs_duckdb
def test_nested_values_are_json_and_extremes_are_kept(postgres):
    export = write(
        "t.parquet",
        """select 1 id, {b: [{x: 1.50}, null], a: true, s: 'q"'} nested, map([7], [[1]]) pairs,
        18446744073709551615::ubigint most, 0.1::float small, 'nan'::double nan,
        'infinity'::date never, '-infinity'::timestamp ever""",
    )
    table = postgres(
        """create table t as select 1 id, jsonb '{"a": true, "s": "q\\"", "b": [{"x": 1.5}, null]}' nested,
        jsonb '{"7": [1]}' pairs, 18446744073709551615 most, 0.1 small, 'nan'::float8 nan,
        'infinity'::date never, '-infinity'::timestamp ever"""
    )
    assert diff(export, table, "--key=id").status == 0
    table.run("update t set nested = jsonb_set(nested, '{b,0,x}', '2')")
    assert diff(export, table, "--key=id").summary["columns"] == {"nested": 1}


@needs_duckdb
def test_a_duration_has_its_unit(postgres):
    python_with_arrow(
        """import pyarrow as pa, pyarrow.parquet as pq
for unit, count in ("s", 5), ("ms", 5), ("ms", 5000), ("ns", 5 * 10**9), ("ns", 5 * 10**9 + 1):
    many = pa.array([[count]], pa.list_(pa.duration(unit)))
    table = pa.table({"id": [1], "many": many, "one": pa.array([count], pa.duration(unit))})
    pq.write_table(table, f"{count}{unit}.parquet")"""
    )
    for name in "5000ms", "5000000000ns":
        assert diff("5s.parquet", f"{name}.parquet", "--key=id").status == 0
    for name in "5ms", "5000000001ns":
        report = diff("5s.parquet", f"{name}.parquet", "--key=id")
        assert report.summary["columns"] == {"many": 1, "one": 1}
    table = postgres("create table t(id int primary key, many interval[], one interval)")
    assert repair("5000000001ns.parquet", table, "--apply").skipped == [("inexact", "1")]
    assert written(repair("5ms.parquet", table, "--apply")) == [("inserted", "1")]
    assert table.value("select one = '5 ms' and many = array[one] from t")


@needs_duckdb
def test_members_that_duckdb_would_rename_are_refused():
    python_with_arrow(
        """import pyarrow as pa, pyarrow.parquet as pq
for name in "A", "A_1":
    columns = {"v": [[{"a": {"x": 1}, name: 2}]], "w": [{"a": {"A": 1}, "b": {"a": 2}}], "id": [1]}
    pq.write_table(pa.table(columns), f"{name}.parquet")"""
    )
    assert '"v" has members' in diff("A.parquet", "A_1.parquet").refused("incompatible")
    assert diff("A.parquet", "A_1.parquet", "--exclude=v").status == 0


@needs_duckdb
def test_a_column_without_a_type_takes_that_of_another_part(sqlite):
    python_with_arrow(
        """import os, pyarrow as pa, pyarrow.parquet as pq
os.mkdir("parts")
for id, v in enumerate([None, "b", None]):
    pq.write_table(pa.table({"v": [v], "id": [id]}), f"parts/{id}.parquet")"""
    )
    table = sqlite(f"{PAIRS} delete from t; insert into t values (0, null), (1, 'b'), (2, null)")
    assert diff("parts", table).status == 0
    assert diff("parts/0.parquet", table).rows == [("extra", "1"), ("extra", "2")]


@needs_duckdb
def test_partitions_are_one_table_and_a_stray_part_is_named(sqlite):
    table = sqlite(PAIRS)
    duckdb(
        "copy (from (values (1, 'a'), (2, 'b')) t(id, v)) to 'p' (format parquet, partition_by v)"
    )
    assert diff("p", table).status == 0
    for query, problem in ("3 id, 0 more", 'has column "more"'), ("'3' id", '"id" is text'):
        write("p/v=c/stray.parquet", f"select {query}")
        message = diff("p", table).refused("bad_input")
        assert "stray.parquet" in message and problem in message


@needs_duckdb
def test_differing_rows_are_found_again_in_their_row_groups():
    query = "select i % 2 v, (i - 3000)::int id, i::text code from range(6000) t(i)"
    changes = "update t set v = 7 where id in (-3000, 0, 2999); delete from t where id = 5;"
    duckdb(
        f"""create table t as {query}; copy t to 'a.parquet' (row_group_size 2048); {changes}
        alter table t alter id type bigint; insert into t values (0, 1e18::bigint, 'far');
        copy t to 'b.parquet' (row_group_size 2048)"""
    )
    for key in "id", "id,code", "code,id":
        summary = diff("a.parquet", "b.parquet", f"--key={key}").summary
        assert (summary["columns"], summary["missing"], summary["extra"]) == ({"v": 3}, 1, 1)


@needs_duckdb
def test_a_damaged_file_is_named(sqlite):
    whole, table = write("t.parquet").read_bytes(), sqlite(PAIRS)
    blanked = whole[:4] + bytes(20) + whole[24:]
    for content in b"", whole[:-1], whole[:40], whole[:-30] + whole[-8:], blanked, b"id,v\n1,a\n":
        Path("bad.parquet").write_bytes(content)
        assert "bad.parquet: " in diff("bad.parquet", table).refused("bad_input")


@needs_duckdb
def test_a_path_names_only_its_own_file(sqlite):
    right, table = write("right.parquet"), sqlite(PAIRS)
    write("a.parquet", "select 9 id, 'other' v")
    for name in (
        "[a].parquet",
        "?.parquet",
        "it's.parquet",
        "~/t.parquet",
        "x=1/t.parquet",
        "file:/t.pq",
    ):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(right, name)
        assert diff(name, table).status == 0, name


@needs_duckdb
def test_a_daemon_reads_it_and_sees_it_change(postgres, daemons):
    primary, _ = daemons(write("t.parquet"), postgres(PAIRS), 'table = "t"\nkey = "id"')
    assert primary.reconcile().status == 0
    write("t.parquet", "select 1 id, 'a' v")
    assert primary.reconcile().rows == [("extra", "2")]
