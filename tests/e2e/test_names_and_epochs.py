"""Names in different styles, numbers that are timestamps, and a pushed dataset's rules."""

import pytest
from harness.programs import diff, reckon, repair

MOMENT = "2023-11-14 22:13:20.123456+00"


@pytest.fixture
def styled(sqlite):
    rows = "values (1, 2.5, 5), (2, 3, 6)"
    source = sqlite(
        f"""create table OrderItems(ItemId int primary key, UnitPrice real, SeenAt int);
        insert into OrderItems {rows}"""
    )
    target = sqlite(
        f"""create table order_items(item_id int primary key, unit_price real, "seen at" int);
        insert into order_items {rows}"""
    )
    return source, target


def test_names_pair_across_styles_and_the_report_says_so(styled):
    report = diff(*styled)
    assert report.status == 0, report
    assert [tuple(pair.values()) for pair in report.summary["paired"]] == [
        ("table", "OrderItems", "order_items"),
        ("column", "ItemId", "item_id"),
        ("column", "SeenAt", "seen at"),
        ("column", "UnitPrice", "unit_price"),
    ]
    assert "UnitPrice with unit_price" in reckon("diff", *styled).stdout

    styled[1].run("update order_items set unit_price = 9 where item_id = 2")
    assert diff(*styled).rows == [("changed", "2")]
    assert repair(*styled, "--apply").status == 0
    assert styled[1].value("select unit_price from order_items where item_id = 2") == 3


@pytest.mark.parametrize(
    "option",
    [
        "--exclude=UnitPrice",
        "--exclude=unit_price",
        "--ignore-newer=SeenAt=5",
        "--ignore-newer=seen at=5",
    ],
)
def test_an_option_takes_either_name(styled, option):
    styled[1].run("update order_items set unit_price = 9 where item_id = 2")
    report = diff(*styled, "--key=item_id", option)
    assert report.status == 0, report


def test_definitions_pair_across_styles_only_between_engines(postgres, sqlite):
    script = "create table t(id integer not null primary key, {0} text); create index i on t({0})"
    source, target = postgres(script.format('"UnitPrice"')), script.format("unit_price")
    assert diff(source, sqlite(target), "--definitions").lines("definition") == []
    assert diff(source, postgres(target), "--definitions").lines("definition") != []


def test_a_name_with_two_candidates_is_not_paired(sqlite):
    source = sqlite("create table t(id int primary key, UnitPrice int)")
    target = sqlite('create table t(id int primary key, unit_price int, "unit price" int)')
    assert "UnitPrice" in diff(source, target).refused("incompatible")


def test_a_files_header_pairs_with_the_key_in_another_style(sqlite, csv):
    table = sqlite("create table t(item_id int primary key, v text); insert into t values (1, 'a')")
    assert diff(csv("ItemId,V\n1,a\n"), table).status == 0


@pytest.mark.parametrize(
    "unit, count",
    [("s", "1700000000.123456"), ("ms", "1700000000123.456"), ("us", "1700000000123456")]
    + [("ns", "1700000000123456000")],
)
def test_a_number_is_read_as_a_timestamp_and_written_back(postgres, unit, count):
    counts = postgres(
        f"""create table t(id int primary key, at numeric);
        insert into t values (1, {count}), (2, 0), (3, null), (4, -1e9)"""
    )
    times = postgres(
        f"""create table t(id int primary key, at timestamptz);
        insert into t values (1, '{MOMENT}'), (2, '1970-01-01 01:00+01'), (3, null)"""
    )
    assert "--epoch" in diff(counts, times).refused("incompatible")
    option = f"--epoch=at={unit}"
    assert diff(counts, times, option).rows == [("missing", "4")]
    assert repair(counts, times, option, "--apply").status == 0

    before = counts.query("select * from t order by id")
    counts.run("delete from t")
    assert repair(times, counts, option, "--apply").status == 0
    assert counts.query("select * from t order by id") == before


def test_a_timestamp_that_whole_seconds_cannot_hold_is_not_written(postgres):
    times = postgres(f"create table t as select 1 id, timestamptz '{MOMENT}' at")
    counts = postgres("create table t(id int primary key, at bigint); insert into t values (1, 5)")
    assert repair(times, counts, "--epoch=at=s", "--apply").skipped == [("inexact", "1")]
    assert counts.value("select at from t") == 5


def test_a_daemon_repairs_from_a_source_with_an_epoch(sqlite, postgres, repairable):
    counts = sqlite(
        "create table t(id int primary key, at int); insert into t values (1, 1700000000123)"
    )
    times = postgres("create table t(id int primary key, at timestamptz)")
    settings = 'table = "t"\ntypes = { id = "number" }\nepoch = { at = "ms" }'
    node = repairable(counts, times, both=settings)
    assert node.call("repair", "--dataset=main", "--apply").status == 0
    assert times.value("select at = '2023-11-14 22:13:20.123+00' from t")


RULES = """zone = "Europe/Berlin"
date_order = "dmy"
decimal_mark = ","
epoch = { seen = "ms" }
"""
PUSHED = """key = "id"
columns = { id = "number", n = "number", day = "date", at = "timestamp", seen = "timestamp" }
"""


def test_a_pushed_dataset_takes_the_rules_and_is_stale_under_others(fleet, postgres):
    table = postgres(
        f"""create table t(id int primary key, n numeric, day date, at timestamp, seen timestamptz);
        insert into t values (1, 1234, '2030-04-03', '2030-07-01 12:00', '{MOMENT}'),
                             (2, 1.234, '2030-04-03', '2030-07-01 12:00', '{MOMENT}')"""
    )
    scanned, pushed = fleet("scanned", "pushed")
    scanned.configure(table, f'table = "t"\nsettle = "0s"\n{RULES}').start()
    pushed.configure("push:", f'table = "t"\n{PUSHED}{RULES}').start()
    # The decimal mark is that of strings, and never that of JSON's numbers.
    rows = [
        dict(id=1, n="1.234", day="03/04/2030", at="2030-07-01 12:00", seen=1700000000123.456),
        dict(id=2, n=1.234, day="2030-04-03", at="2030-07-01T10:00Z", seen=MOMENT),
    ]
    assert pushed.push(*({"upsert": row} for row in rows), {"watermark": 1}).status == 0
    assert scanned.reconcile().status == 0

    for old, new in ('"ms"', '"us"'), ('"dmy"', '"mdy"'):
        pushed.edit(old, new)
        assert pushed.table()["state"] == "STALE"
        pushed.edit(new, old)
        assert scanned.reconcile().status == 0


def test_a_pushed_dataset_rounds_nanoseconds_as_a_file_does(fleet, csv):
    fine = "2030-07-01T12:00:00.123456789Z"
    rules = 'table = "t"\nkey = "id"\ntimestamp_precision = 6\n'
    columns = '{ id = "number", at = "timestamp" }'
    scanned, pushed = fleet("scanned", "pushed")
    scanned.configure(csv(f"id,at\n1,{fine}\n"), f"{rules}types = {columns}").start()
    pushed.configure("push:", f"{rules}columns = {columns}").start()
    assert pushed.push({"upsert": dict(id=1, at=fine)}, {"watermark": 1}).status == 0
    assert scanned.reconcile().status == 0
