"""Differences that are most of a table, and rows that together pass the memory budget."""

from pathlib import Path

import pytest
from e2e.repairs import run_script
from harness.programs import IS_SANITIZED, diff, limited, reckon, repair

NUMBERS = """insert into t with recursive n(i) as (select 0 union all select i + 1 from n where i < 99)
    select a.i * 100 + b.i + {first}, {value} from n a, n b where a.i < {hundreds};"""


def numbered(engine, hundreds, first, value, more="", key="bigint", kind="text"):
    table = f"create table t(id {key} primary key, v {kind});"
    return engine(table + NUMBERS.format(hundreds=hundreds, first=first, value=value) + more)


@pytest.mark.parametrize(
    "key, first", [("int", -1500), ("bigint", 2**63 - 3000), ("decimal(12, 1)", -1500)]
)
def test_a_difference_that_fills_a_range_of_keys_is_exact(engine, key, first):
    last = first + 2999
    source = numbered(engine, 30, first, "'a'", f"delete from t where id = {last};", key)
    drift = f"delete from t where id = {first}; update t set v = 'a' where abs(id) % 7 = 0 and id < {last};"
    target = numbered(engine, 30, first, "'b'", drift, key)
    changed = [("changed", str(id)) for id in range(first + 1, last) if id % 7]
    expected = [("missing", str(first)), *changed, ("extra", str(last))]
    assert diff(source, target).rows == expected
    for limit in 0, 3:
        report = diff(source, target, f"--limit={limit}")
        assert report.rows == expected[:limit]
        assert (report.summary["changed"], report.summary["columns"]) == (
            len(changed),
            {"v": len(changed)},
        )
    assert repair(source, target, "--apply", "--delete").status == 0
    assert target.query("select * from t order by id") == source.query(
        "select * from t order by id"
    )


@pytest.mark.parametrize(
    "key, first",
    [
        ("int unsigned", 0),
        ("bigint unsigned", 2**63 - 1500),
        ("bit(16)", 0),
        ("bit(64)", 2**62),
    ],
)
def test_a_range_of_mysql_keys_may_pass_the_ends_of_their_type(mysql, key, first):
    """The report names keys from 500 before the target's first, and no scan has seen any."""
    source = numbered(mysql, 35, f"cast({first - 500} as decimal(20))", "'a'", key="decimal(20)")
    target = numbered(mysql, 30, f"cast({first} as unsigned)", "'b'", key=key)
    report = diff(source, target)
    assert (report.summary["missing"], report.summary["changed"]) == (500, 3000)
    Path("report").write_text(report.stdout)
    assert diff(source, target, "--from=report").rows == report.rows


def test_a_mysql_table_without_an_index_is_not_scanned_for_each_batch(mysql_servers):
    rows = 200_000
    script = """create table n(i int); insert into n values {digits};
        create table t as select a.i * 500 + b.i as id, {value} as v from n a, n b where a.i < 400"""
    source, target = (server.create() for server in mysql_servers(2))
    for value, database in enumerate([source, target]):
        database.run(script.format(digits=",".join(f"({i})" for i in range(500)), value=value))

    def rows_scanned():
        return int(source.query("show global status like 'Handler_read_rnd_next'")[0][1])

    before = rows_scanned()
    assert diff(source, target, "--table=t", "--key=id", "--summary").summary["changed"] == rows
    assert rows_scanned() - before < 2.5 * rows


def test_rows_of_many_batches_come_once_and_in_order(sqlite):
    rows = """create table t(id integer primary key, v);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 200001)
        insert into t select i, {} from n"""
    report = diff(sqlite(rows.format(0)), sqlite(rows.format(1)))
    assert report.rows == [("changed", str(id)) for id in range(1, 200002)]


def test_wide_rows_are_repaired_without_being_held_in_memory(sqlite):
    """The rows take 200 MB."""
    source, target = (numbered(sqlite, 10, 0, "hex(randomblob(50000))") for _ in range(2))
    rows = "select * from t order by id"
    drifted = target.query(rows)
    cap = {} if IS_SANITIZED else {"data": 200_000_000}
    command = "repair", source, target, "--memory=1MB"
    assert limited(cap, *command, "--sql=script").status == 1
    assert limited(cap, *command, "--apply", "--undo-log=log").status == 0
    assert target.query(rows) == source.query(rows)
    assert reckon("undo", target, "log").status == 0
    assert target.query(rows) == drifted
    run_script(target, Path("script").read_text())
    assert target.query(rows) == source.query(rows)
