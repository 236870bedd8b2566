"""Large tables whose rows come in a similar order, so that most of them cancel unsorted."""

from pathlib import Path

import pytest
from harness.programs import diff, wait_for

ROWS = 400_000
NUMBERS = f"""with recursive n(i) as (select 0 union all select i + 1 from n where i < 999)
    select a.i * 1000 + b.i, 'v' from n a, n b where a.i < {ROWS // 1000} order by 1"""
DRIFT = """update t set v = 'w' where id in (5, 250000, 399999); delete from t where id = 300000;
    insert into t values (400001, 'v')"""


def export(name, ids, *more):
    Path(name).write_text("id,v\n" + "".join(f"{id},v\n" for id in ids) + "".join(more))
    return name


def test_the_rows_and_the_counts_are_those_of_a_whole_exchange(engine):
    table = f"create table t(id int primary key, v text); insert into t {NUMBERS};"
    source, target = engine(table), engine(table + DRIFT)
    for options in [], ["--strategy=detail"]:
        report = diff(source, target, *options)
        assert report.rows == [
            ("changed", "5"),
            ("changed", "250000"),
            ("missing", "300000"),
            ("changed", "399999"),
            ("extra", "400001"),
        ]
        assert (report.summary["source_rows"], report.summary["target_rows"]) == (ROWS, ROWS)
    assert diff(source, source).status == 0


@pytest.mark.parametrize("in_both", [False, True])
@pytest.mark.parametrize("value", "vw")
def test_a_key_that_repeats_a_cancelled_one_is_named(in_both, value):
    repeat = f"200000,{value}\n", *(f"{id},v\n" for id in range(ROWS, ROWS + 1000))
    target = export("target.csv", range(ROWS), *repeat)
    source = target if in_both else export("source.csv", range(ROWS + 1000))
    summary = diff(source, target, "--key=id").summary
    assert (summary["verdict"], summary["reason"]) == ("incomplete", "duplicate_key")
    assert "200000" in summary["message"]


def test_a_key_that_repeats_a_cancelled_one_is_named_on_a_server(postgres):
    database = postgres(
        f"""create table t(id int, v text); insert into t {NUMBERS};
        insert into t select 200000, 'w' union all select generate_series({ROWS}, {ROWS + 1000}), 'v'"""
    )
    summary = diff(database, database, "--table=t", "--key=id").summary
    assert summary["reason"] == "duplicate_key" and "200000" in summary["message"]


def test_repeated_keys_are_counted_whether_or_not_they_cancel():
    file = export("t.csv", [5, *range(ROWS), *range(150_000, 160_000)])
    assert "and 9996 more" in diff(file, file, "--key=id").summary["message"]


@pytest.mark.parametrize("role", ["source", "target"])
def test_a_side_that_fails_late_is_named_and_awaited_by_nobody(role):
    sides = [export("sound.csv", range(ROWS)), export("cut.csv", range(ROWS), '1,"never closed')]
    summary = diff(*(sides if role == "target" else reversed(sides)), "--key=id").summary
    assert summary["reason"] == "bad_input"
    assert summary["message"].startswith(role)


def test_only_the_side_whose_scan_is_interrupted_starts_over(postgres):
    table = f"create table t(id int primary key, v text); insert into t {NUMBERS};"
    source, target = postgres(table), postgres(table + "delete from t where id = 150000")
    # Late in its first scan, the target fails as a standby does that cancels a query.
    target.run(
        """create function passes() returns bool language plpgsql as $$ begin
          if current_query() not like '%>%' then
            perform pg_sleep(1);
            raise serialization_failure;
          end if;
          return true;
        end $$"""
    )
    report = diff(source, target, "--table=t", "--target-filter=id != 390000 or public.passes()")
    assert report.rows == [("missing", "150000")]
    assert (report.summary["source_rows"], report.summary["target_rows"]) == (ROWS, ROWS - 1)
    assert report.summary.get("cleared", 0) == 0
    read = "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables"
    wait_for(lambda: source.value(read) >= ROWS)
    assert source.value(read) < 1.1 * ROWS


@pytest.mark.parametrize("step", [1, -1, 1_000_003])
def test_a_repeated_number_is_named_however_far_apart_the_keys_lie(sqlite, step):
    database = sqlite(
        f"""create table t(id int, v text); insert into t {NUMBERS};
        insert into t select * from t where id = 200000;
        insert into t select id + {ROWS}, v from t where id < 1000; update t set id = id * {step}"""
    )
    summary = diff(database, database, "--table=t", "--key=id").summary
    assert summary["reason"] == "duplicate_key" and f"={200_000 * step})" in summary["message"]


@pytest.mark.parametrize("key", ["integer primary key", "int"])
def test_pieces_of_sqlite_count_each_row_once_beside_a_covering_index(sqlite, key):
    table = f"""create table t(id {key}, v text, wide text); insert into t(id, v) {NUMBERS};
        create index covers on t(v, id);"""
    source, target = sqlite(table + "analyze"), sqlite(table + "delete from t where id = 300000")
    summary = diff(source, target, "--exclude=wide", "--jobs=4").summary
    assert (summary["source_rows"], summary["target_rows"]) == (ROWS, ROWS - 1)
    assert (summary["missing"], summary["extra"], summary["changed"]) == (1, 0, 0)
