"""Which values count as equal. A case is two columns, each a type and a literal."""

import pytest
from harness.programs import diff

UUID = "3d5e0c1a-9b7f-4e62-8a04-c1d2e3f4a5b6"
SETUP = "create type size as enum ('small', 'large'); create domain price as numeric(9,2);"

POSTGRES_EQUAL = {
    "scale": ("numeric 4.10", "numeric(9,4) 4.1"),
    "integer and float": ("int8 12", "float8 12"),
    "float and decimal": ("float4 0.3", "numeric 0.3"),
    "negative zero": ("float8 '-0'", "int 0"),
    "nan": ("float8 'NaN'", "numeric 'NaN'"),
    "boolean": ("bool true", "int2 1"),
    "domain": ("price 3", "int 3"),
    "padding": ("char(8) 'ab'", "text 'ab'"),
    "enum": ("size 'large'", "text 'large'"),
    "enum array": ("size[] '{large,small}'", "size[] '{large,small}'"),
    "zones": ("timestamptz '2031-05-01 09:00+09'", "timestamp '2031-05-01 00:00'"),
    "infinity": ("date 'infinity'", "date 'infinity'"),
    "json": ("""json '{"b": 1.0, "a": [ ]}'""", """jsonb '{"a":[],"b":1}'"""),
    "other types": ("inet '10.1.2.3'", "inet '10.1.2.3'"),
}
POSTGRES_DIFFERENT = {
    "null and empty": ("text null", "text ''"),
    "null and its name": ("text null", "text 'NULL'"),
    "trailing space": ("varchar 'ab '", "varchar 'ab'"),
    "letter case": ("text 'ab'", "text 'AB'"),
    "last bit": ("float8 0.3", "float8 0.30000000000000004"),
    "far digit": (f"numeric 1.{'0' * 60}1", "numeric 1"),
    "microsecond": ("timestamp '2031-05-01 00:00:00.000001'", "timestamp '2031-05-01'"),
    "month and days": ("interval '1 month'", "interval '30 days'"),
    "json digits": ("jsonb '[10000000000000000001]'", "jsonb '[10000000000000000000]'"),
    "json null": ("jsonb 'null'", "jsonb null"),
    "array shape": ("int[] '{{1,2}}'", "int[] '{1,2}'"),
    "array null": ("text[] '{NULL}'", """text[] '{"NULL"}'"""),
    "other types": ("int4range '[1,3)'", "int4range '[1,3]'"),
}
SQLITE_EQUAL = {
    "early date": ("date '0044-03-15 BC'", "text '0044-03-15 BC'"),
    "array bounds": ("int[] '[0:1][1:1]={{1},{2}}'", "text '[0:1][1:1]={{1},{2}}'"),
    "number": ("numeric 4.10", "text '4.1'"),
    "boolean": ("bool false", "int 0"),
    "timestamp": ("timestamptz '2031-05-01 00:00Z'", "text '2031-05-01T02:00:00+02:00'"),
    "date": ("date '2031-05-01'", "text '2031-05-01'"),
    "uuid": (f"uuid '{UUID}'", f"text '{UUID.upper()}'"),
    "json": ("""jsonb '{"a":1,"b":2}'""", """text '{ "b":2, "a":1 }'"""),
    "bytes": (r"bytea '\x00ff'", "blob x'00ff'"),
    "text and its bytes": ("text 'a'", "blob x'61'"),
}
SQLITE_DIFFERENT = {
    "unreadable": ("int 0", "text 'none'"),
    "zero date": ("date null", "text '0000-00-00'"),
    "text is not guessed at": ("text '4.10'", "text '4.1'"),
    "bytes in hex": (r"bytea 'a'", r"text '\x61'"),
}


def table(column):
    kind, literal = column.split(" ", 1)
    return f"create table t(id int primary key, v {kind}); insert into t values (1, {literal});"


def cases(equal, different):
    return pytest.mark.parametrize(
        "left, right, status",
        [pytest.param(*columns, 0, id=f"equal {name}") for name, columns in equal.items()]
        + [pytest.param(*columns, 1, id=f"unequal {name}") for name, columns in different.items()],
    )


@cases(POSTGRES_EQUAL, POSTGRES_DIFFERENT)
def test_postgres_against_postgres(postgres, left, right, status):
    assert diff(postgres(SETUP + table(left)), postgres(SETUP + table(right))).status == status


@cases(SQLITE_EQUAL, SQLITE_DIFFERENT)
def test_postgres_against_sqlite(postgres, sqlite, left, right, status):
    copies = postgres(table(left)), sqlite(table(right))
    assert [diff(*copies).status, diff(*reversed(copies)).status] == [status, status]


def test_text_with_two_readings_is_incomplete(postgres, sqlite):
    report = diff(postgres(table("date '2031-05-06'")), sqlite(table("text '05/06/2031'")))
    assert '"v"' in report.refused("ambiguous_value")


def test_text_does_not_slide_between_columns(sqlite):
    create = "create table t(id int primary key, a, b); insert into t values "
    assert diff(sqlite(create + "(1,'ab','c')"), sqlite(create + "(1,'a','bc')")).status == 1


def test_encodings_do_not_matter(postgres, sqlite):
    latin = postgres(table("text 'grün'"), "encoding 'LATIN1' locale 'C' template template0")
    assert diff(latin, sqlite("pragma encoding = 'UTF-16';" + table("text 'grün'"))).status == 0


def test_session_settings_do_not_matter(postgres):
    plain, odd = (postgres(table("tstzrange '[2031-05-06,)'")) for _ in range(2))
    odd.run(f"alter database {odd.name} set timezone = 'Asia/Tokyo'")
    odd.run(f"alter database {odd.name} set datestyle = 'German'")
    assert diff(plain, odd).status == 0
