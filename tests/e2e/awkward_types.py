"""One table of awkward values, and the check that an export of it is read rightly."""

from harness.programs import diff, repair

# Each column's type in PostgreSQL and in DuckDB, and its values as both read them.
COLUMNS = {
    "id": ("int primary key", "int", ["1", "2", "3", "4"]),
    "note": ("text", "text", ['C:\\temp "q" \'\n\ttab\r', "", "Zoë 🙂 \\N", None]),
    "code": ("text", "text", ["0171", "null", '{"a": 1}', "1.50"]),
    "flag": ("bool", "bool", ["true", "false", None, "true"]),
    "big": ("bigint", "bigint", ["9223372036854775807", "-9223372036854775808", "0", "1"]),
    "price": (
        "numeric(38, 10)",
        "decimal(38, 10)",
        ["1234567890123456789012345678.0123456789", "-0.0000000001", "2.5", None],
    ),
    "ratio": ("float8", "double", ["0.1", "-1e300", "5e-324", None]),
    "day": ("date", "date", ["2030-03-04", "1969-12-31", "1900-02-28", None]),
    "local": (
        "timestamp",
        "timestamp",
        ["2030-03-04 05:06:07.123456", "1969-12-31 23:59:59.999999", "2000-01-01", None],
    ),
    "instant": (
        "timestamptz",
        "timestamptz",
        ["2030-03-04 05:06:07.5+05:30", "1960-01-01 00:00:00-08", "2030-10-27 02:30:00+02", None],
    ),
    "clock": ("time", "time", ["00:00", "23:59:59.999999", "12:00", None]),
    "span": ("interval", "interval", ["14 months 2 days", "1 month", "03:00:00.5", None]),
    "uid": (
        "uuid",
        "uuid",
        [
            "00000000-0000-0000-0000-000000000001",
            "ffffffff-0000-4000-8000-00000000000a",
            None,
            None,
        ],
    ),
    "doc": ("jsonb", "json", ['{"b": [1.50, null], "a": "\\""}', '"12"', "[]", None]),
}
# These are spelled differently: the values for PostgreSQL, and then for DuckDB.
SPELLED = {
    "data": (
        ("bytea", "blob"),
        ["\\x00ff5c27", "\\x", "\\x616263", None],
        ["\\x00\\xFF\\x5C\\x27", "", "abc", None],
    ),
    "tags": (
        ("text[]", "text[]"),
        ['{"a,b",NULL}', "{}", "{é}", None],
        ["['a,b', NULL]", "[]", "[é]", None],
    ),
    "grid": (
        ("numeric[]", "decimal(9, 2)[][]"),
        ["{{1.5,2},{3,NULL}}", "{}", None, None],
        ["[[1.5, 2], [3, NULL]]", "[]", None, None],
    ),
}


def _script(columns):
    def literal(value):
        return "null" if value is None else "'" + value.replace("'", "''") + "'"

    names = ", ".join(f'"{name}" {type}' for name, (type, _) in columns.items())
    rows = zip(*(values for _, values in columns.values()))
    inserts = (f"insert into t values ({', '.join(map(literal, row))});" for row in rows)
    return f"create table t({names}); {''.join(inserts)}"


POSTGRES, DUCKDB = (
    _script(
        {name: (column[engine], column[2]) for name, column in COLUMNS.items()}
        | {name: (column[0][engine], column[1 + engine]) for name, column in SPELLED.items()}
    )
    for engine in (0, 1)
)


def written(report):
    assert report.status == 0, report
    return [(row["change"], *row["key"].values()) for row in report.lines("written")]


def check_export(export, table, *options):
    """It is the same, shows a planted change, and puts right only that."""
    report = diff(export, table, *options)
    assert (report.status, report.summary["source_rows"]) == (0, 4), report
    assert diff(table, export, *options).status == 0

    rows = table.query("select * from t order by id")
    table.run("update t set note = note || ' ' where id = 3")
    assert diff(export, table, *options).rows == [("changed", "3")]
    assert written(repair(export, table, *options, "--apply")) == [("updated", "3")]
    assert table.query("select * from t order by id") == rows


def check_restores(export, table, *options):
    """A repair brings back the row with the most awkward values."""
    rows = table.query("select * from t order by id")
    table.run("delete from t where id = 1")
    assert written(repair(export, table, *options, "--apply")) == [("inserted", "1")]
    assert table.query("select * from t order by id") == rows
