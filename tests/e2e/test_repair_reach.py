"""A repair reaches no row outside of its plan, however that is tied to one within it."""

from pathlib import Path

import pytest
from e2e.repairs import apply, contents, run_script, undo
from harness.programs import reckon


def test_nothing_is_written_through_an_inheritance_parent(postgres):
    tables = "create table a(id int primary key); create table k(extra text) inherits (a);"
    target = postgres(f"{tables} insert into k values (2, 'precious')")
    report = apply(postgres(tables), target, "--table=a", "--delete", "--max-deletes=1")
    assert "inherit" in report.refused("bad_input")
    assert target.run("table k") == [(2, "precious")]


@pytest.mark.parametrize(
    "name, prelude, parent, child, keys",
    [
        (
            "postgres",
            "create collation ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);",
            "text collate ci",
            "text",
            ("'abc'", "'ABC'"),
        ),
        ("sqlite", "", "text collate nocase", "text", ("'abc'", "'ABC'")),
        ("sqlite", "", "int", "", ("2", "'2'")),
    ],
)
def test_a_child_is_found_by_its_parents_equality(request, name, prelude, parent, child, keys):
    make = request.getfixturevalue(name)
    tables = f"""{prelude} create table p(id {parent} primary key);
        create table c(p {child} references p on delete cascade);"""
    target = make(f"{tables} insert into p values ({keys[0]}); insert into c values ({keys[1]})")
    report = apply(make(tables), target, "--table=p", "--delete", "--max-deletes=1")
    assert [row[0] for row in report.skipped] == ["foreign_key"]
    assert target.value("select count(*) from p, c") == 1


def test_a_parent_that_no_child_could_name_is_deleted(postgres):
    tables = """create table p(id bigint primary key); insert into p values (1);
        create table c(p int references p on delete cascade);"""
    target = postgres(f"{tables} insert into p values (5000000000)")
    assert apply(postgres(tables), target, "--delete").status == 0


def test_no_cascade_goes_through_an_excluded_generated_column(postgres):
    tables = """create table p(id int primary key, a int, g int generated always as (a + 1) stored unique);
        create table c(p int references p(g) on update cascade);"""
    target = postgres(f"{tables} insert into p values (1, 1); insert into c values (2)")
    source = postgres(f"{tables} insert into p values (1, 5)")
    assert apply(source, target, "--table=p", "--exclude=g").skipped == [("foreign_key", "1")]
    assert target.run("table c") == [(2,)]


def test_a_trigger_that_always_fires_needs_consent(postgres):
    table = "create table t(id int primary key);"
    target = postgres(
        f"""{table} create function f() returns trigger language plpgsql as 'begin return new; end';
        create trigger g before insert on t for each row execute function f();
        alter table t enable always trigger g"""
    )
    report = apply(postgres(f"{table} insert into t values (1)"), target)
    assert "--fire-triggers" in report.refused("bad_input")


def test_what_a_mysql_user_cannot_see_is_not_assumed_away(mysql):
    tables = """create table p(id int primary key); insert into p values (1);
        create table c(p int, foreign key (p) references p(id));"""
    source, target = mysql(tables), mysql(
        f"{tables} insert into p values (5); insert into c values (5)"
    )
    user = f"{target.name}@localhost"
    target.run(f"create user {user}; grant select, insert, update, delete on p to {user}")

    def attempt(*options):
        return apply(source, target.url(target.name), "--table=p", "--delete", *options)

    assert "GRANT SELECT" in attempt().refused("access_denied")
    target.run(f"grant select on {target.name}.* to {user}")
    assert attempt("--fire-triggers").skipped == [("foreign_key", "5")]
    target.run("create trigger g before delete on p for each row delete from c")
    assert "--fire-triggers" in attempt().summary["message"]
    assert target.value("select count(*) from c") == 1


def test_a_key_outside_of_the_filter_is_not_inserted_again(engine):
    table = "create table t(id int, state varchar(9)); insert into t values"
    source, target = engine(f"{table} (1, 'open')"), engine(f"{table} (1, 'closed')")
    assert apply(source, target, "--key=id", "--filter=state = 'open'").skipped == [
        ("refused", "1")
    ]
    assert target.query("select * from t") == [(1, "closed")]


@pytest.mark.parametrize("kind, newer", [("int", "null"), ("int not null", "u")])
def test_a_script_leaves_a_whole_swap_alone_once_a_row_has_moved(engine, kind, newer):
    table = f"create table t(id int primary key, u {kind} unique, v int); insert into t values"
    source, target = engine(f"{table} (1,10,0), (2,20,0)"), engine(f"{table} (1,20,0), (2,10,0)")
    report = reckon("repair", source, target, "--sql=script")
    assert "The script is in script" in report.stdout
    target.run(f"update t set u = {newer}, v = 1 where id = 1")
    before = contents(target)
    run_script(target, Path("script").read_text())
    assert contents(target) == before


@pytest.mark.parametrize(
    "name, kind, value", [("postgres", "char(3)[]", "'{b}'"), ("mysql", "enum('a')", "''")]
)
def test_undo_restores_what_is_not_written_as_it_is_read(request, name, kind, value):
    make = request.getfixturevalue(name)
    lax = "set sql_mode = '';" if name == "mysql" else ""
    table = f"{lax} create table t(id int primary key, v {kind}); insert into t values"
    source, target = make(f"{table} (1, null)"), make(f"{table} (1, {value}), (2, {value})")
    before = contents(target)
    report = apply(source, target, "--delete")
    assert (report.status, undo(target, report).status, contents(target)) == (0, 0, before)
