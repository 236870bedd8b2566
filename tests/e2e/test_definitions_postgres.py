"""--definitions between two PostgreSQL databases."""

import csv
import subprocess
from pathlib import Path

import psycopg2
import pytest
from e2e.definitions import assert_alike, compare_definitions, differences, left_out, verdicts
from e2e.repairs import run_script
from harness.databases import DEBIAN_POSTGRES
from harness.programs import diff, reckon

RICH = (Path(__file__).parent / "rich_schema.sql").read_text()

# Each statement, and the one difference that it makes.
FAULTS = {
    "drop index orders_code": ("missing", "index", "orders", "orders_code"),
    "alter table orders drop constraint orders_customer_fkey": (
        ("missing", "constraint", "orders", "orders_customer_fkey")
    ),
    "alter table orders alter total drop default": ("changed", "column", "orders", "total"),
    "alter table customer alter name drop not null": ("changed", "column", "customer", "name"),
    "alter table archive.heir alter more type varchar(9)": (
        ("changed", "column", "archive.heir", "more")
    ),
    "alter table event_2026 alter note set default 'x'": (
        ("changed", "column", "event", "event_2026.note")
    ),
    "alter table orders disable trigger touch": ("changed", "trigger", "orders", "touch"),
    "alter table event_2026 disable trigger pass": ("extra", "trigger", "event", "event_2026.pass"),
    "alter table remark disable trigger all": (
        ("changed", "constraint", "remark", "remark_event_at_fkey")
    ),
    "alter table orders validate constraint positive": (
        ("changed", "constraint", "orders", "positive")
    ),
    "drop index event_2026_note_idx": (
        "missing",
        "index",
        "event",
        "event_2026.event_2026_note_idx",
    ),
    "alter table customer rename constraint customer_age_check to age": (
        ("changed", "constraint", "customer", "customer_age_check")
    ),
    "alter table booking force row level security": ("changed", "table", "booking", "booking"),
    "alter policy low on booking using (room < 5)": ("changed", "policy", "booking", "low"),
    "drop rule keep on booking": ("missing", "rule", "booking", "keep"),
    "drop view series": ("missing", "view", "", "series"),
    "create or replace view aliased as "
    "select o.id as total, o.total as id from orders o order by o.total": (
        ("changed", "view", "", "aliased")
    ),
    "alter view checked reset (check_option)": ("changed", "view", "", "checked"),
    "refresh materialized view totals with no data": ("changed", "view", "", "totals"),
    "alter function twice security definer": ("changed", "routine", "", "twice(integer)"),
    "create or replace function join_text(text, text) returns text language sql "
    "as 'select $2 || $1'": ("changed", "routine", "", "join_text(text,text)"),
    "alter type mood add value 'lost'": ("changed", "type", "", "mood"),
    "alter domain percent drop default": ("changed", "type", "", "percent"),
    "alter sequence countdown increment -2": ("changed", "sequence", "", "countdown"),
    "alter sequence orders_id_seq as int": ("changed", "sequence", "orders", "orders_id_seq"),
    "create extension pg_trgm": ("extra", "extension", "", "pg_trgm"),
    "create schema empty": ("extra", "schema", "", "empty"),
    "select lo_unlink(7001)": ("missing", "large_object", "", "7001"),
    "select lo_put(7002, 1400000, 'x')": ("changed", "large_object", "", "7002"),
}


def restore(source, target):
    dump = [source.server.programs / "pg_dump", "--quote-all-identifiers", str(source)]
    run_script(target, subprocess.check_output(dump, text=True))


def test_a_dump_of_the_oldest_server_is_no_different_on_this_one(own_server, postgres):
    """Under `./dev test-servers` that is from version 15 to 18."""
    source, restored = own_server(programs=DEBIAN_POSTGRES).admin, postgres()
    source.run(RICH)
    restore(source, restored)
    assert "privileges" in left_out(assert_alike(source, restored, "--sequences"))
    assert_alike(postgres(RICH), source, "--exclude=joined,placed", "--sequences")

    restored.run(";".join(FAULTS))
    assert diff(source, restored).status == 0
    report = compare_definitions(source, restored)
    assert (report.status, differences(report)) == (1, sorted(FAULTS.values()))
    assert verdicts(report)["orders"] == verdicts(report)["(database)"] == "different"
    assert verdicts(report)["archive.base"] == "same"


def test_a_name_that_became_a_keyword_is_no_difference(own_server, postgres):
    source, restored = own_server(programs=DEBIAN_POSTGRES).admin, postgres()
    source.run(
        """create table t(id int); create type "system_user" as enum ('a'); create view "json_table" as select 1 as n;
        create function "json_value"("system_user") returns int return 1; create view "user" as select 2 as n"""
    )
    restore(source, restored)
    assert_alike(source, restored)
    restored.run('drop view "user"')
    assert differences(compare_definitions(source, restored)) == [("missing", "view", "", "user")]


def test_an_index_whose_build_failed_is_invalid(postgres):
    table = "create table t(id int primary key, v int); insert into t values (1, 1), (2, 2);"
    source, target = postgres(table + "create unique index u on t(v)"), postgres(table)
    target.run("update t set v = 1")
    with pytest.raises(psycopg2.errors.UniqueViolation):
        target.run("create unique index concurrently u on t(v)")
    target.run("update t set v = id")
    [line] = compare_definitions(source, target).lines("definition")
    assert (line["source"], line["target"]) == (
        "UNIQUE USING btree (v)",
        "UNIQUE USING btree (v) INVALID",
    )


def test_each_format_shows_a_difference_inert(postgres):
    table = "create table t(id int primary key, v {});"
    source = postgres(table.format("bigint") + 'create view "=v\x1b" as select 1 as n')
    target = postgres(table.format("int"))
    text = reckon("diff", source, target, "--definitions").stdout
    assert "t: different (1 definition)" in text and "\x1b" not in text
    assert "changed   column v\n              source: bigint\n              target: integer" in text
    rows = csv.DictReader(
        reckon("diff", source, target, "--definitions", "--format=csv").stdout.splitlines()
    )
    assert [(row["table"], row["change"], row["target"]) for row in rows] == [
        ("t", "definition_changed", "integer"),
        ("(database)", "definition_missing", ""),
    ]


def test_named_tables_bring_their_types_and_nothing_else(postgres):
    script = "create type e as enum ({}); create table t(v e[]); create view w as select {}"
    source, target = postgres(script.format("'a'", 1)), postgres(script.format("'b'", 2))
    report = compare_definitions(source, target, "--table=t")
    assert differences(report) == [("changed", "type", "t", "e")]
    assert "views, routines" in left_out(report)


def test_a_known_difference_can_be_excluded(postgres):
    extras = """create extension citext; create sequence old_q; create function old_f() returns int return 1;
        create materialized view old_v as select 1 as n; create index i on old_v(n)"""
    source, target = postgres("create table t(id int);" + extras), postgres(
        "create table t(id int)"
    )
    report = assert_alike(
        source, target, "--sequences", "--exclude-table=old_?", "--exclude-table=citext"
    )
    assert "excluded objects citext, old_f(), old_q, old_v, old_v.i" in left_out(report)


def test_a_subscriber_is_not_waited_for(logical):
    source, target, _ = logical("create table t(id int primary key)")
    target.run("alter subscription feed disable")
    source.run("create index i on t(id)")
    report = compare_definitions(source, target)
    assert (report.status, differences(report)) == (1, [("missing", "index", "t", "i")])


def test_schemas_of_different_names_are_alike(postgres):
    script = """create schema {0}; set search_path = {0};
        create table p(id serial primary key); create table c(p int references p);
        create view v as select * from p; create function f() returns int return 1;"""
    both = postgres(script.format("a") + script.format("b"))
    assert_alike(both, both, "--schema=a=b", "--sequences")
    both.run("drop view b.v")
    assert differences(compare_definitions(both, both, "--schema=a=b")) == [
        ("missing", "view", "", "v")
    ]


def test_an_object_in_another_of_the_named_schemas_differs(postgres):
    script = """create schema a; create schema b; create table a.t(id int); create table b.t(id int);
        create view {0}.v as select 1 as n; create function {0}.f() returns int return 1;
        create sequence {0}.q; create type {0}.e as enum ()"""
    source = postgres(script.format("a"))
    assert_alike(source, postgres(script.format("a")), "--schema=a", "--schema=b")
    report = compare_definitions(source, postgres(script.format("b")), "--schema=a", "--schema=b")
    assert [each[3] for each in differences(report)] == ["f()", "q", "e", "v"]


def test_a_foreign_tables_options_have_no_order(postgres):
    script = """create table t(id int); create foreign data wrapper w; create server s foreign data wrapper w;
        create foreign table f(id int) server s options ({})"""
    source = postgres(script.format("b '1', a '2'"))
    assert_alike(source, postgres(script.format("a '2', b '1'")))
    assert compare_definitions(source, postgres(script.format("a '1', b '2'"))).status == 1


def test_what_a_role_may_not_read_is_incomplete(postgres):
    script = "create table t(id serial primary key); select lo_from_bytea(5, 'x')"
    source, target = postgres(script), postgres(script)
    role = f"reader_{target.name}"
    target.run(f"create role {role} login; grant select on t to {role}")
    report = compare_definitions(source, target.url(role), "--sequences")
    assert (report.status, differences(report)) == (2, [])
    assert "LARGE OBJECT" in report.stderr and "GRANT SELECT ON public.t_id_seq" in report.stderr
    target.run(f"grant select on t_id_seq to {role}; grant select on large object 5 to {role}")
    assert_alike(source, target.url(role), "--sequences")


def test_a_definition_on_its_way_is_no_difference(physical):
    primary, standby = physical("create table t(id serial)", "recovery_min_apply_delay = 2s")
    primary.run("create index on t(id); select setval('t_id_seq', 500)")
    assert_alike(primary, standby, "--sequences")


def test_daemons_name_the_same_faults(postgres, daemons):
    source, target = postgres(RICH), postgres(RICH)
    primary, _ = daemons(source, target, 'tables = ["*"]\nexclude = ["joined", "placed"]')
    assert primary.reconcile("--definitions", "--sequences").status == 0
    target.run(";".join(FAULTS))
    plain = primary.reconcile()
    assert plain.status == 0
    for words in ("indexes, constraints", "sequences", "columns joined, placed", "big_order"):
        assert words in left_out(plain)
    report = primary.reconcile("--definitions")
    assert (report.status, differences(report)) == (1, sorted(FAULTS.values()))
    assert {line["peer"] for line in report.lines("definition")} == {"replica"}
    shown = primary.call("jobs", "show", report.lines("job")[0]["id"], "--format=jsonl")
    assert (shown.status, differences(shown)) == (1, differences(report))


def test_a_peer_shows_nothing_outside_of_its_dataset(postgres, daemons):
    table = "create table t(id int primary key);"
    source = postgres(table)
    target = postgres(table + "create table secret(id int); create view w as select 'secret' as s")
    report = daemons(source, target)[0].reconcile("--definitions")
    assert report.status == 0 and "secret" not in report.stdout
