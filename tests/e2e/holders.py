"""Families of values, and the column types that each engine can keep them in.

Nothing here knows how Reckon reads a value. A holder says which SQL stands for a Python value in
its column, and the engine's own equality then says whether the column has it.
"""

import datetime as dt
import json
import struct
import uuid
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Callable

POSTGRES_SETUP = """create type day as enum ('mon', 'tue', 'wed'); create domain amount as numeric(12,2);
    create schema addons; create extension citext schema addons"""
DAYS = ["mon", "tue", "wed"]


@dataclass(frozen=True)
class Holder:
    engine: str
    type: str
    # The value as text, as bytes, or as Sql.
    spell: Callable[[Any], Any] = str
    holds: Callable[[Any], bool] = lambda value: True
    # "own" has the family's type, "text" is read as the other side's, and "stated" needs --type.
    role: str = "own"
    is_key: bool = True
    # That the column {c} has exactly the literal {v}.
    equality: str = "{c} = {v}"

    def literal(self, value):
        spelled = None if value is None else self.spell(value)
        if spelled is None or isinstance(spelled, Sql):
            return spelled or "null"
        if isinstance(spelled, bytes):
            return f"'\\x{spelled.hex()}'" if self.engine == "postgres" else f"x'{spelled.hex()}'"
        if self.engine == "mysql":
            spelled = spelled.replace("\\", "\\\\").replace("\0", "\\0")
        return "'" + spelled.replace("'", "''") + "'"

    def has(self, column, value):
        if value is None:
            return f"{column} is null"
        return self.equality.format(c=column, v=self.literal(value))


class Sql(str):
    """An expression, which takes no quotes."""


@dataclass(frozen=True)
class Family:
    # For --type.
    type: str
    draw: Callable[[Any], Any]
    holders: list[Holder]


def on(engine, types, *arguments, **options):
    return [Holder(engine, each, *arguments, **options) for each in types.split("|")]


def as_text(spell=str, holds=lambda value: True, role="text", length=90):
    """A text column of each engine."""
    exactly = "cast(convert({c} using utf8mb4) as binary) = cast({v} as binary)"
    return [
        Holder("postgres", "text", spell, holds, role),
        Holder("mysql", f"varchar({length})", spell, holds, role, equality=exactly),
        Holder("sqlite", "text", spell, holds, role),
    ]


def as_bytes(spell, holds=lambda value: True, role="own", mysql="varbinary(90)"):
    types = {"postgres": "bytea", "mysql": mysql, "sqlite": "blob"}
    return [Holder(engine, name, spell, holds, role) for engine, name in types.items()]


def within(least, most):
    return lambda value: least <= value <= most


def bare(value):
    return Sql(value)


def plain(number):
    return f"{number.normalize():f}"


def two_places(number):
    return number == round(number, 2)


def clock(delta):
    seconds = int(abs(delta).total_seconds())
    return f"{'-' * (delta.days < 0)}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def moment(rng):
    day = dt.datetime(rng.choice([1200, 1969, 2000, 2031, 9000]), rng.randint(1, 12), 28)
    return day + dt.timedelta(
        seconds=rng.choice([0, rng.randrange(86400)]), microseconds=rng.choice([0, 0, 1, 500000])
    )


def words(rng):
    parts = ["a", "A", "é", "я", "😀", " ", "'", "\\", "\\x41", "0", "1", ",", "?", "\n", "NULL"]
    return "".join(rng.choices(parts, k=rng.randint(0, 3)))


def fits(charset):
    return lambda text: text.encode(charset, "ignore").decode(charset) == text


def is_utf8(data):
    return data.decode(errors="ignore").encode() == data


def text_or_blob(data):
    return data.decode() if is_utf8(data) and 0 not in data else data


def is_float4(number):
    return float(f"{number:.6g}") == number and abs(number) < 1e30


def document(rng):
    leaves = [1, 2.5, "x", "é", None, True, "2031-01-02"]
    return rng.choice([{"b": rng.choice(leaves), "a": [rng.choice(leaves)]}, rng.sample(leaves, 2)])


def as_json(value):
    return json.dumps(value, ensure_ascii=False)


def braces(items):
    return "{" + ",".join(map(str, items)) + "}"


MYSQL_TEXT = {"equality": as_text()[1].equality}
MYSQL_JSON = {"is_key": False, "equality": "json_contains({c}, {v}) and json_contains({v}, {c})"}
# fmt: off
FAMILIES = {
    "integer": Family("number", lambda rng: rng.choice([0, 1, -1, 6, 110, 255, 2030, -40000, 2**53 + 1, 2**63 - 1, 2**64 - 1]), [
        *on("postgres", "int2", bare, within(-2**15, 2**15 - 1)),
        *on("postgres", "int8", str, within(-2**63, 2**63 - 1)),
        *on("postgres", "numeric|numeric(30,3)", bare),
        *on("mysql", "tinyint unsigned|tinyint(4) zerofill", bare, within(0, 255)),
        *on("mysql", "bigint unsigned", bare, within(0, 2**64 - 1)),
        *on("mysql", "decimal(25,1)", bare),
        *on("mysql", "year", bare, lambda value: value in (0, 2030)),
        *on("sqlite", "integer", bare, within(-2**53, 2**63 - 1), "text"),
        *as_text(),
    ]),
    "decimal": Family("number", lambda rng: Decimal(rng.randint(-10**6, 10**6)) / rng.choice([1, 100, 100, 10000]), [
        *on("postgres", "numeric|float8", plain),
        *on("postgres", "amount|money", plain, two_places),
        *on("mysql", "decimal(12,2)", bare, two_places),
        *on("mysql", "decimal(20,6)|double", bare),
        *on("sqlite", "real|numeric", bare, role="text"),
        # No one value shows whether a column's numbers have a fixed scale, so 2.50 will do for 2.5.
        *(replace(each, equality="cast({c} as decimal(20,6)) = cast({v} as decimal(20,6))") for each in as_text(plain)),
    ]),
    "float": Family("number", lambda rng: rng.choice([0.1, 0.5, -2.25, 0.1 + 0.2, 1e22, 1e300, 123456.0, 1 / 3]), [
        *on("postgres", "float8", repr),
        *on("postgres", "float4", repr, is_float4),
        *on("mysql", "double", lambda value: Sql(f"{value:.17e}")),
        *on("mysql", "float", lambda value: Sql(f"{value:e}"), is_float4, equality="{c} = cast({v} as float)"),
    ]),
    "boolean": Family("number", lambda rng: rng.random() < 0.5, [
        *on("postgres", "bool"),
        *on("mysql", "boolean", bare),
        *on("sqlite", "boolean", bare, role="text"),
        *as_text(lambda value: "NY"[value]),
        *as_text(lambda value: str(value).lower()),
    ]),
    "bits": Family("number", lambda rng: rng.choice([0, 1, 2, 6, 10, 11, 110, 255, 256, 4095]), [
        *on("postgres", "bit(12)", "{:012b}".format),
        *on("postgres", "varbit(12)", "{:012b}".format, equality="lpad({c}::text, 12, '0') = {v}"),
        *on("postgres", "int", bare),
        *on("mysql", "bit(8)", bare, within(0, 255)),
        *on("mysql", "bit(64)|smallint", bare),
        *on("sqlite", "int", bare),
    ]),
    "text": Family("text", words, [
        *as_text(role="own"),
        *on("postgres", "addons.citext", equality="{c}::text = {v}"),
        *on("postgres", "varchar(2)", holds=lambda text: len(text) <= 2),
        *on("postgres", "char(14)", holds=lambda text: not text.endswith(" ")),
        *on("mysql", "char(14)", holds=lambda text: not text.endswith(" "), **MYSQL_TEXT),
        *on("mysql", "varchar(14) charset utf16", **MYSQL_TEXT),
        *on("mysql", "varchar(14) charset cp1251", holds=fits("cp1251"), **MYSQL_TEXT),
        *on("mysql", "varchar(14) charset latin1", holds=fits("cp1252"), **MYSQL_TEXT),
        *on("sqlite", "text collate nocase|", equality="{c} = {v} collate binary"),
    ]),
    "bytes": Family("bytes", lambda rng: rng.choice([words(rng).encode(), rng.randbytes(2), b"\0"]), [
        *as_bytes(bytes),
        *on("postgres", "text", bytes.decode, lambda data: is_utf8(data) and 0 not in data, "text"),
        *on("mysql", "varchar(90)", bytes.decode, is_utf8, "text", **MYSQL_TEXT),
        *on("sqlite", "text", text_or_blob, role="text", equality="cast({c} as blob) = cast({v} as blob)"),
    ]),
    "label": Family("text", lambda rng: rng.choice([*DAYS, "MON", "2"]), [
        *on("postgres", "day", holds=DAYS.__contains__),
        *on("mysql", "enum('wed', 'tue', 'mon')", holds=DAYS.__contains__),
        *as_text(role="own"),
    ]),
    "members": Family("text[]", lambda rng: rng.sample(DAYS, rng.randint(0, 3)), [
        *on("postgres", "day[]|text[]", braces),
        *on("mysql", "set('mon', 'tue', 'wed')", ",".join, lambda days: days == sorted(days)),
    ]),
    "numbers": Family("number[]", lambda rng: rng.choices([0, 1, -7, 2**40], k=rng.randint(0, 3)), [
        *on("postgres", "int8[]|numeric[]", braces),
        *as_text(braces),
    ]),
    "list": Family("json", lambda rng: rng.choices([0, 1, -7], k=rng.randint(0, 3)), [
        *on("postgres", "int[]", braces, role="stated"),
        *on("postgres", "jsonb", as_json),
        *on("mysql", "json", as_json, is_key=False, equality="replace({c}, ' ', '') = replace({v}, ' ', '')"),
    ]),
    "timestamp": Family("timestamp", moment, [
        *on("postgres", "timestamp"),
        *on("postgres", "timestamptz", "{}+00".format),
        *on("postgres", "timestamp(0)", holds=lambda at: not at.microsecond),
        *on("postgres", "date", holds=lambda at: at.time() == dt.time(), role="stated"),
        *on("mysql", "datetime(6)"),
        *on("mysql", "datetime", holds=lambda at: not at.microsecond),
        *on("mysql", "date", lambda at: str(at.date()), lambda at: at.time() == dt.time(), "stated"),
        *as_text(lambda at: at.isoformat(timespec="microseconds") + "Z"),
        *as_text(lambda at: (at + dt.timedelta(hours=2)).isoformat(" ", "microseconds") + "+02:00"),
    ]),
    "date": Family("date", lambda rng: moment(rng).date(), [
        *on("postgres", "date"),
        *on("mysql", "date"),
        *on("mysql", "datetime(3)", role="stated"),
        *as_text(),
        *as_text(lambda day: f"{day.day}.{day.month:02}.{day.year}"),
    ]),
    "duration": Family("interval", lambda rng: dt.timedelta(seconds=rng.randint(-9000, 130000)), [
        *on("postgres", "interval", clock),
        *on("postgres", "time", clock, lambda delta: delta.days == 0, "stated"),
        *on("mysql", "time|time(6)", clock, role="stated"),
    ]),
    "time": Family("time", lambda rng: dt.timedelta(seconds=rng.randint(-9000, 130000)), [
        *on("postgres", "time", clock, lambda delta: delta.days == 0),
        *on("mysql", "time", clock),
        *as_text(clock),
    ]),
    "uuid": Family("uuid", lambda rng: uuid.UUID(int=rng.getrandbits(128) | 0xA << 124), [
        *on("postgres", "uuid"),
        *as_text(),
        *as_text(lambda value: value.hex.upper(), length=32),
        *as_bytes(lambda value: value.bytes, role="stated", mysql="binary(16)"),
    ]),
    "json": Family("json", document, [
        *on("postgres", "jsonb", as_json),
        *on("postgres", "json", as_json, is_key=False, equality="{c}::jsonb = {v}"),
        *on("postgres", "text", as_json, role="text", equality="{c}::jsonb = {v}"),
        *on("mysql", "json", as_json, **MYSQL_JSON),
    ]),
    "point": Family("number[]", lambda rng: (rng.choice([0.1, -2.5, 1e22]), rng.choice([0, 1 / 3])), [
        *on("postgres", "point", is_key=False, equality="{c}::text = {v}::point::text"),
        *on("postgres", "float8[]", braces, role="stated"),
        *on("mysql", "point", lambda xy: struct.pack("<IBIdd", 0, 1, 1, *xy), is_key=False, equality="cast({c} as binary) = {v}"),
    ]),
}
# fmt: on
