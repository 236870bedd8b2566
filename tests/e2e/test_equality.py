"""Rows and their children are found by the equality of the index or the constraint itself."""

import pytest
from e2e.repairs import apply, by_script, contents, undo
from harness.programs import diff

ADDONS = """create schema addons; create extension citext schema addons;
    create extension ltree schema addons; create type pair as (a int, b text);
    create type mood as enum ('up', 'down'); create domain temper as mood;
    create collation addons.folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"""


@pytest.mark.parametrize("repair", [apply, by_script])
@pytest.mark.parametrize(
    "parent, child, key, reference",
    [
        ("addons.citext", "addons.citext", "ann", "ANN"),
        ("char(6)", "varchar(6)", "ann", "ann  "),
        ("text", "char(6)", "ann", "ann"),
        ("text collate addons.folded", "text collate addons.folded", "ann", "ANN"),
        ("addons.ltree", "addons.ltree", "a.b", "a.b"),
        ("numeric", "int", "7.0", "7"),
        ("mood", "mood", "up", "up"),
    ],
)
def test_a_cascade_reaches_no_child_that_is_spelled_otherwise(
    postgres, repair, parent, child, key, reference
):
    schema = f"""{ADDONS}; create table t(k {parent} primary key);
        create table child(k {child} references t on delete cascade)"""
    source = postgres(schema)
    target = postgres(
        f"{schema}; insert into t values ('{key}'); insert into child values ('{reference}')"
    )
    options = ["--table=t", "--delete", "--max-deletes=1"]
    repair(source, target, *options)
    assert target.value("select count(*) from child") == 1
    target.run("delete from child")
    repair(source, target, *options)
    assert target.value("select count(*) from t") == 0


def test_a_parent_that_is_spelled_otherwise_is_found(postgres):
    schema = f"""{ADDONS}; create table parent(k addons.citext primary key);
        create table t(id int primary key, k addons.citext references parent); insert into parent values ('ann')"""
    source, target = postgres(f"{schema}; insert into t values (1, 'ANN')"), postgres(schema)
    by_script(source, target)
    assert contents(target) == contents(source)


@pytest.mark.parametrize(
    "kind, values",
    [
        ("addons.ltree primary key", ["a.b", "a.c", "d"]),
        ("addons.citext[] primary key", ["{a}", "{B,c}", "{}"]),
        ("temper", ["up", "down", "up"]),
        ("pair primary key", ["(1,a)", "(1,)", "(2,b)"]),
        ("json", ['{"a": 1}', "[]", "2"]),
        ("point", ["(1,2)", "(1,2.0000001)", "(0,0)"]),
        ("box[]", ["{(1,1),(0,0);(2,2),(0,0)}", "{(0,1),(-1,0)}", "{}"]),
        ("xml", ["<a/>", "b", "<c/>"]),
    ],
)
def test_a_key_that_plain_sql_does_not_compare_is_repaired(postgres, kind, values):
    schema = f"{ADDONS}; create table t(k {kind}, v int); insert into t values ('{values[0]}', "
    source = postgres(f"{schema} 1), ('{values[1]}', 1)")
    target = postgres(f"{schema} 2)" + f", ('{values[2]}', 2)" * (values[2] != values[0]))
    before = contents(target)
    report = apply(source, target, "--key=k", "--delete")
    assert (report.status, contents(target)) == (0, contents(source)), report
    assert (undo(target, report).status, contents(target)) == (0, before)


@pytest.mark.parametrize("key", ["name", "part, name", "name, part"])
def test_slices_follow_the_order_of_an_extension_type(postgres, key):
    rows = f"""{ADDONS}; create table t(part int, name addons.citext, primary key ({key}));
        insert into t select g % 3, (array['a', 'B', 'c', 'D'])[g % 4 + 1] || g from generate_series(1, 4000) g"""
    source, target = postgres(rows), postgres(f"{rows}; delete from t where name::text = 'B1'")
    report = diff(source, target, "--short-snapshots")
    assert (report.summary["source_rows"], report.summary["missing"]) == (4000, 1)


@pytest.mark.parametrize("storage", ["", "without rowid"])
def test_a_collation_of_the_application_is_never_imitated(sqlite, storage):
    def make(rows):
        return sqlite(
            f"""create table t(k text collate nocase primary key, v int) {storage}; insert into t values {rows};
            pragma writable_schema = on; update sqlite_schema set sql = replace(sql, 'nocase', 'theirs')"""
        )

    source, target = make("('a', 1), ('B', 1), ('c', 1)"), make("('a', 1), ('B', 2)")
    assert diff(source, target).rows == [("changed", "B"), ("missing", "c")]
    assert diff(source, target, "--filter=k = 'b'").status == 2
    # An insert would have to place the row in the index.
    assert ("refused", "c") in apply(source, target).skipped


@pytest.mark.parametrize("charset", ["latin1 collate latin1_bin", "cp1250", "utf16", "utf8"])
def test_a_key_of_several_columns_is_found_in_its_own_character_set(mysql, charset):
    schema = f"create table t(name varchar(9) charset {charset}, n int, primary key (name, n))"
    source, target = mysql(f"{schema}; insert into t values ('é', 1), ('ö', 2)"), mysql(schema)
    assert (apply(source, target).status, contents(target)) == (0, contents(source))


@pytest.mark.mariadb
def test_the_end_of_a_version_is_no_part_of_the_key(mysql):
    schema = """create table t(id int primary key, v int, born timestamp(6) as row start, died timestamp(6) as row end,
        period for system_time(born, died)) with system versioning; insert into t(id, v) values (1, 1), (2, 1)"""
    source, target = mysql(f"{schema}; update t set v = 2 where id = 2"), mysql(schema)
    assert diff(source, target, "--exclude=born,died").rows == [("changed", "2")]
    assert apply(source, target, "--exclude=born,died").status == 0
    assert target.query("select id, v from t") == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    "parent, child, key, reference",
    [("float", "float", "0.1", "0.1"), ("enum('a')", "enum('x')", "'a'", "'x'")],
)
def test_mysqls_children_are_found_as_the_constraint_finds_them(
    mysql, parent, child, key, reference
):
    table = f"create table t(k {parent} primary key)"
    target = mysql(
        f"""{table}; insert into t values ({key});
        create table c(k {child}, foreign key (k) references t(k)); insert into c values ({reference})"""
    )
    report = apply(mysql(table), target, "--table=t", "--delete", "--max-deletes=1")
    assert [why for why, _ in report.skipped] == ["foreign_key"]


def test_sqlites_children_are_found_under_the_collation_of_the_primary_key(sqlite):
    table = "create table t(k text, primary key (k collate nocase));"
    target = sqlite(
        f"{table} insert into t values ('a'); create table c(k text references t); insert into c values ('A')"
    )
    report = apply(sqlite(table), target, "--table=t", "--delete", "--max-deletes=1")
    assert report.skipped == [("foreign_key", "a")]
