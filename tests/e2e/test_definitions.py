"""--definitions on MySQL, MariaDB and SQLite, and across engines."""

import itertools

import pytest
from e2e.definitions import assert_alike, compare_definitions, differences, left_out
from harness.mysql import MARIADB

MYSQL = """
    create table p(id int auto_increment primary key, flag bool default true, y year,
        name varchar(20) not null default 'it''s' comment 'x', doc json, state enum('a', 'b'),
        price decimal(8, 2) default 1.5, at timestamp(3) null default now(3) on update now(3),
        unique key name(name(5)), key by_price(price desc)) collate utf8mb4_bin;
    create table c(id bigint unsigned primary key, p int, n int default -1, twice int as (n * 2 + 1),
        constraint owner foreign key (p) references p(id) on delete cascade,
        check (n between 0 and 9 and (n <> 5 or p is not null))) collate utf8mb4_bin;
    create table parts(id int primary key) partition by range (id)
        (partition low values less than (10), partition high values less than maxvalue);
    create table spread(id int primary key) partition by key (id) partitions 2;
    create view v as select c.id, (n + 1) * 2 as m from c join p on p.id = c.p
        where n > 1 and (name = 'x' or flag);
    create trigger bump before insert on c for each row set new.n = new.n + 1;
    create function f(a int) returns int deterministic return a + 1;
    create procedure tidy() delete from c;
    create event nightly on schedule every 1 day starts '2037-01-01' do delete from c;
"""
MYSQL_FAULTS = {
    "alter table p drop key name": ("missing", "index", "p", "name"),
    "alter table c drop foreign key owner": ("missing", "constraint", "c", "owner"),
    "alter table c modify id int unsigned not null": ("changed", "column", "c", "id"),
    "alter table p alter price set default 2": ("changed", "column", "p", "price"),
    "alter table p modify state enum('a', 'b') collate utf8mb4_general_ci": (
        ("changed", "column", "p", "state")
    ),
    "alter table parts remove partitioning": ("changed", "table", "parts", "parts"),
    "create or replace view v as select c.id, n + 1 * 2 as m from c join p on p.id = c.p "
    "where n > 1 and (name = 'x' or flag)": ("changed", "view", "", "v"),
    "drop trigger bump": ("missing", "trigger", "c", "bump"),
    "drop function f; create function f(a int) returns int deterministic return a + 2": (
        ("changed", "routine", "", "f()")
    ),
    "drop event nightly": ("missing", "event", "", "nightly"),
}


def test_mysql_against_mariadb(own_mysql, mysql):
    """Under `./dev test-servers` the target is MySQL."""
    source, target = own_mysql(program=MARIADB).create(), mysql(MYSQL)
    source.run(MYSQL)
    assert_alike(source, target)
    target.run(";".join(MYSQL_FAULTS))
    report = compare_definitions(source, target)
    assert (report.status, differences(report)) == (1, sorted(MYSQL_FAULTS.values()))


def test_what_a_mysql_user_may_not_see_is_incomplete_until_it_is_granted(mysql):
    source, target = mysql(MYSQL), mysql(MYSQL)
    user = f"reader_{target.name}"
    target.run(f"create user {user}@localhost; grant select on {target.name}.* to {user}@localhost")
    report = compare_definitions(source, target.url(user))
    assert (report.status, differences(report)) == (2, [])
    grants = [part.split(";")[0] for part in report.stderr.split("to fix that: ")[1:]]
    assert len(grants) == 4, report.stderr
    target.run(";".join(grants))
    assert_alike(source, target.url(user))


def test_a_grant_that_does_not_apply_is_not_relied_on(own_mysql):
    server = own_mysql()
    table = "create table t(id int primary key);"
    source, target = server.create(), server.create()
    source.run(table)
    target.run(table + "create trigger more before insert on t for each row set new.id = 1")
    if "MariaDB" in target.value("select version()"):
        grants = "grant all on `{0}%`.* to {1}; grant select on {0}.* to {1}"
    else:
        grants = "set global partial_revokes = on; grant all on *.* to {1}; revoke trigger on {0}.* from {1}"
    target.run("create user reader@localhost;" + grants.format(target.name, "reader@localhost"))
    report = compare_definitions(source, target.url("reader"), "--table=t")
    assert report.status == 2 and "GRANT TRIGGER" in report.stderr


SQLITE = """
    create table p(id integer primary key, name text not null unique default 'a');
    create table c(id integer primary key, p int references p on delete set null, n int check (n > 0));
    create index by_n on c(n) where n > 1;
    create view v as select "Text" as t from c;
    create trigger bump after insert on c begin update c set n = 2; end;
"""


def test_sqlite_may_be_written_in_another_style(sqlite):
    respelled = """
        CREATE TABLE "p" ([id] INTEGER, -- the key
            `name` TEXT NOT NULL DEFAULT 'a', PRIMARY KEY ("id"), UNIQUE (name));
        CREATE TABLE c (id INTEGER PRIMARY KEY, p INT, n INT, CHECK (N>0),
            CONSTRAINT owner FOREIGN KEY (p) REFERENCES p ON DELETE SET NULL);
    """
    assert_alike(sqlite(SQLITE), sqlite(respelled + SQLITE.split(";", 2)[2]))


@pytest.mark.parametrize(
    "old, new, kind",
    [
        ("not null unique", "unique", "column"),
        ("'a'", "'A'", "column"),
        (" unique", "", "constraint"),
        ("set null", "cascade", "constraint"),
        ("n > 0", "n >= 0", "constraint"),
        ("n > 1", "n > 2", "index"),
        ('"Text"', '"text"', "view"),
        ("n = 2", "n = 3", "trigger"),
        ("'a')", "'a') without rowid", "table"),
    ],
)
def test_each_change_to_sqlite_shows(sqlite, old, new, kind):
    report = compare_definitions(sqlite(SQLITE), sqlite(SQLITE.replace(old, new)))
    assert (report.status, {each[1] for each in differences(report)}) == (1, {kind})


PORTABLE = """
    create table p(id bigint not null, code varchar(20) not null, price decimal(8, 2),
        primary key (id));
    create unique index by_code on p(code);
    create table c(id int not null, p bigint, n int default 1, primary key (id),
        foreign key (p) references p(id));
    create view v as select id from p
"""


@pytest.mark.parametrize("engines", itertools.permutations(["postgres", "mysql", "sqlite"], 2))
def test_across_engines(request, engines):
    def make(engine, script):
        unicode = "alter database character set utf8mb4;" if engine == "mysql" else ""
        return request.getfixturevalue(engine)(unicode + script)

    source = make(engines[0], PORTABLE)
    wider = PORTABLE.replace("n int default 1", "n bigint")
    assert "view v" in left_out(assert_alike(source, make(engines[1], wider)))

    faulty = PORTABLE.replace("unique ", "").replace("(20) not null", "(20)")
    faulty = faulty.replace(",\n        foreign key (p) references p(id)", "")
    faulty = faulty.replace("(8, 2)", "(8, 1)").replace("p bigint", "p int")
    found = differences(compare_definitions(source, make(engines[1], faulty)))
    narrowed = [] if engines[1] == "sqlite" else [("c", "p"), ("p", "price")]
    assert [each[2:] for each in found if each[0] == "changed"] == sorted(
        [("p", "code"), *narrowed]
    )
    assert [each[1:3] for each in found if each[0] != "changed"] == [
        ("constraint", "c"),
        ("index", "p"),
    ]


def test_a_file_has_no_definitions(sqlite, csv):
    table = sqlite("create table t(id int primary key); insert into t values (1)")
    report = compare_definitions(table, csv("id\n1\n"))
    assert report.status == 2 and "has no definitions" in report.stderr


def test_a_second_look_does_not_pass_over_a_definition(sqlite, tmp_path):
    source, target = sqlite(SQLITE), sqlite(SQLITE)
    (tmp_path / "first").write_text(assert_alike(source, target).stdout)
    target.run("drop index by_n")
    report = compare_definitions(source, target, "--from", tmp_path / "first")
    assert (report.status, differences(report)) == (1, [("missing", "index", "c", "by_n")])
