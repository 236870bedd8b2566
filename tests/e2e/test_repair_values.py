"""Values arrive exactly or not at all, and come back as they were spelled."""

import pytest
from e2e.repairs import apply, by_script, contents, undo
from harness.programs import diff

POSTGRES = {
    "numeric": ["2.50", "1e40", "NaN"],
    "numeric(6,2)": ["1.10", "NaN", "-9999.99"],
    "float8": ["0.30000000000000004", "-0", "1e23", "-Infinity", "5e-324"],
    "float4": ["0.1", "16777216", "NaN"],
    "bool": ["t", "f"],
    "money": ["12.30", "-1"],
    "text": ["", "a ", "A", "\\x"],
    "char(4)": ["a", ""],
    "bytea": ["\\x00ff", ""],
    "timestamptz": ["2030-01-01 00:00:00.000001+05", "infinity", "0044-03-15 12:00 BC"],
    "timestamp(0)": ["2030-01-01", "-infinity"],
    "date": ["0001-01-01 BC", "12345-01-01"],
    "time": ["24:00", "01:02:03.5"],
    "timetz": ["01:00+02", "00:00+01"],
    "interval": ["1 mon", "30 days", "-1 day +01:00:00.5"],
    "uuid": ["00112233-4455-6677-8899-aabbccddeeff", "0" * 32],
    "json": ['{"b": 1.0,  "a": []}', "null"],
    "jsonb": ['{"b": 1.0}', '"x"'],
    "int[]": ["{}", "[0:1]={1,NULL}", "{{1},{2}}"],
    "text[]": ['{"a\\"b","\n",NULL,"NULL"}', '{""}'],
    "timestamptz[]": ["{2030-01-01}", "{infinity}"],
    "inet": ["192.0.2.1", "192.0.2.0/24"],
    "point": ["(1,2)", "(0.1,0)"],
    "bit(3)": ["101", "000"],
    "xml": ["<a/>", "<b></b>"],
    "int4range": ["[1,5)", "empty"],
}
MYSQL = {
    "decimal(30,2)": ["'2.50'", "'1234567890123456789012345678.12'"],
    "bigint unsigned": ["18446744073709551615", "18446744073709551614"],
    "float": ["0.1", "16777218", "3e38"],
    "double": ["0.30000000000000004", "1e300", "1e-300"],
    "bit(64)": ["1", "18446744073709551615"],
    "year": ["0", "2030"],
    "varchar(9)": ["'a'", "'A'", "'a '", "'😀'"],
    "varchar(9) charset latin1": ["'é'", "'e'"],
    "binary(2)": ["x'00ff'", "'a'"],
    "blob": ["''", "x'5c27'"],
    "enum('2', '1')": ["'1'", "'2'"],
    "set('a', 'b')": ["''", "'a,b'"],
    "json": ["""'{"b": 1.0,  "a": []}'""", "'null'"],
    "datetime(6)": ["'0000-00-00'", "'2030-01-01 00:00:00.000001'"],
    "timestamp null": ["'2030-01-01'", "'1999-01-01'"],
    "date": ["'2030-02-00'", "'2030-01-01'"],
    "time(1)": ["'-838:00:00.5'", "'00:00'", "'01:02:03'"],
    "point": ["point(1, 2)", "point(0.1, 0)"],
}
SQLITE = {
    "": ["1", "2.0", "'1'", "x'31'", "9e999", "'a' || char(0) || 'b'", "cast(x'ff' as text)"],
    "real": ["0.1", "1e23", "'x'"],
    "numeric": ["9223372036854775807", "0.5", "'2030-01-01'"],
    "text collate nocase": ["'a'", "'A'", "'007'"],
}


def tables(engine, samples, keyed):
    """A source, and a target in which each column's values have moved on by one row."""
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(samples))
    start = "set sql_mode = '';" if samples is MYSQL else ""
    lists = [
        [f"$${v}$$" if samples is POSTGRES else v for v in values] + ["null"]
        for values in samples.values()
    ]

    def make(shift):
        rows = (
            f"insert into t values ({key}, {', '.join(v[(key + shift) % len(v)] for v in lists)})"
            for key in range(shift * 8, shift * 8 + 16)
        )
        return engine(
            f"{start} create table t(id int {'primary key' * keyed}, {columns}); " + ";".join(rows)
        )

    return make(0), make(1)


@pytest.mark.parametrize("keyed", [True, False], ids=["keyed", "keyless"])
@pytest.mark.parametrize(
    "name, samples", [("postgres", POSTGRES), ("mysql", MYSQL), ("sqlite", SQLITE)]
)
def test_every_type_is_copied_and_restored_as_it_is_spelled(request, name, samples, keyed):
    source, target = tables(request.getfixturevalue(name), samples, keyed)
    spelled = {"postgres": "t::text", "mysql": "*"}.get(
        name, ", ".join(f"typeof(c{i}), hex(c{i})" for i in range(len(samples)))
    )
    rows = f"(select id as number, {'t.*' if spelled == '*' else spelled} from t) r"
    before = contents(target, rows)
    report = apply(source, target, "--delete")
    assert (report.status, contents(target, rows)) == (0, contents(source, rows)), report.skipped
    undone = undo(target, report)
    assert (undone.status, contents(target, rows)) == (0, before), undone.lines("row")
    by_script(source, target, "--delete")
    assert contents(target, rows) == contents(source, rows)


@pytest.mark.parametrize(
    "name, kind, fits, misfits",
    [
        ("postgres", "numeric(4,1)", "1.5", ["1.55", "1000", "abc"]),
        ("postgres", "int", "2.0", ["2.5", "3000000000"]),
        ("postgres", "float4", "0.5", ["0.123456789"]),
        ("postgres", "varchar(3)", "äöü", ["abcd", "abc "]),
        ("postgres", "char(3)", "a ", ["abcd"]),
        (
            "postgres",
            "timestamp(0)",
            "2030-01-01T01:00+01",
            ["2030-01-01 00:00:00.4", "0000-00-00"],
        ),
        ("postgres", "bool not null", "true", ["2", ""]),
        ("mysql", "decimal(4,1)", "1.5", ["1.55", "1000", "NaN"]),
        ("mysql", "tinyint unsigned", "255", ["256", "-1"]),
        ("mysql", "double", "1e300", ["Infinity", "0.10000000000000000001"]),
        ("mysql", "datetime", "2030-01-01", ["2030-01-01 00:00:00.4"]),
        ("mysql", "binary(2)", "\\x0001", ["\\x00"]),
        ("sqlite", "real", "0.1", ["9007199254740993"]),
        ("sqlite", "int", "9007199254740993", ["99999999999999999999"]),
    ],
)
def test_a_value_that_the_target_cannot_hold_is_reported(request, csv, name, kind, fits, misfits):
    source = csv("id,v\n" + "".join(f"{i},{value}\n" for i, value in enumerate([fits, *misfits])))
    target = request.getfixturevalue(name)(f"create table t(id int primary key, v {kind})")
    by_script(source, target)
    assert target.query("select id from t") == [(0,)]
    target.run("delete from t")
    report = apply(source, target)
    assert report.skipped == [("inexact", str(i + 1)) for i in range(len(misfits))]
    assert '"v"' in report.lines("row")[0]["message"]
    assert target.query("select id from t") == [(0,)]


def test_a_value_that_the_database_alters_unforeseen_is_rolled_back(postgres, csv):
    target = postgres("create table t(id int primary key, v cidr)")
    report = apply(csv("id,v\n1,192.0.2.0/24\n2,192.0.2.1\n"), target)
    assert (report.skipped, target.query("select id from t")) == ([("inexact", "2")], [(1,)])


def test_rules_say_what_is_equal_and_not_what_to_write(postgres, mysql):
    source = postgres(
        """create table t(id int primary key, exact numeric, coarse numeric, at timestamptz);
        insert into t values (1, 1.234, 1.234, '2030-07-01 12:00Z')"""
    )
    target = mysql(
        "create table t(id int primary key, exact decimal(9,3), coarse decimal(9,1), at datetime)"
    )
    assert apply(source, target, "--number-scale=1", "--zone=Europe/Berlin").status == 0
    assert list(map(str, target.query("select * from t")[0])) == [
        "1",
        "1.234",
        "1.2",
        "2030-07-01 14:00:00",
    ]


def test_a_key_that_is_stored_in_another_spelling_is_found(postgres, sqlite):
    uuid = "ABCDEF00-0000-0000-0000-00000000000"
    source = postgres(
        f"create table t(id uuid primary key, at timestamptz); insert into t values ('{uuid}1', now()), ('{uuid}2', now())"
    )
    target = sqlite(
        f"create table t(id primary key, at); insert into t values ('{uuid}1', null), ('{uuid}3', null)"
    )
    before = contents(target)
    report = apply(source, target, "--delete")
    assert (report.status, diff(source, target).status) == (0, 0)
    assert (undo(target, report).status, contents(target)) == (0, before)
