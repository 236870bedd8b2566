"""Following MySQL and MariaDB: what the binary log lacks, and what keeps a table from being followed."""

import time
from contextlib import closing

import pytest
from e2e.mysql_following import TABLE
from e2e.test_follow import FOLLOW, following, scans
from harness.mysql import FOLLOWABLE, Mysql
from harness.mysql_topology import chain
from harness.programs import reckon, wait_for
from harness.replication import Writer

UNLOGGED = "set sql_log_bin = 0"
AS_STATEMENTS = "set binlog_format = statement"


def test_an_unlogged_write_is_found_and_explained(follow_mysql):
    table = follow_mysql()
    table.database.run(f"{UNLOGGED}; update t set v = 'hidden' where id = 1")
    table.await_reason("not logged")
    wait_for(lambda: "followed, but it is scanned because" in table.node.call("status").stdout)
    table.assert_scanned(
        "select 1",
        f"prepare hide from '{UNLOGGED}'; execute hide; delete from t where id = 2",
        f"{UNLOGGED}; delete from t; insert into t values (1, 'a'), (3, 'c')",
        # As many logged writes do not stand in for it.
        f"update t set v = 'shown' where id = 1; {UNLOGGED}; update t set v = 'hidden' where id = 3",
    )


def test_max_age_spares_the_scan_after_a_rollback_and_logged_writes_stay_current(follow_mysql):
    table = follow_mysql()
    before = scans(table.node)
    table.database.run("begin; delete from t; rollback; update t set v = 'logged' where id = 2")
    report = table.node.reconcile("--max-age=1h")
    assert (report.status, report.summary["confirmed_by"]) == (0, "snapshot"), report
    assert scans(table.node) == before
    table.await_reason("rolled back")
    table.assert_scanned("select 1")


def test_an_unlogged_write_is_reported_once_the_datasets_max_age_has_passed(
    followable_mysql, daemons
):
    source, target = followable_mysql.create(), followable_mysql.create()
    for database in source, target:
        database.run(TABLE)
    nodes = daemons(source, target, f'{FOLLOW}\nmax_age = "2s"')
    following(nodes[1])
    target.run(f"{UNLOGGED}; update t set v = 'hidden' where id = 1")
    time.sleep(2)
    assert nodes[0].reconcile().rows == [("changed", "1")]


@pytest.mark.parametrize("hiding", ["select 1", UNLOGGED], ids=["logged", "unlogged"])
def test_a_writer_that_is_open_during_the_scan_hides_nothing(follow_mysql, hiding):
    table = follow_mysql()
    with closing(table.database.connect()) as writer, writer.cursor() as cursor:
        for statement in hiding, "begin", "update t set v = 'open' where id = 1":
            cursor.execute(statement)
        table.assert_current()
        cursor.execute("commit")
    if hiding != UNLOGGED:
        table.assert_followed("select 1")
        table.database.run(f"{UNLOGGED}; update t set v = 'hidden' where id = 2")
    table.assert_scanned("select 1")


@pytest.mark.parametrize("hiding", ["select 1", UNLOGGED], ids=["logged", "unlogged"])
def test_ddl_and_truncate_write_no_row_and_are_found(follow_mysql, hiding):
    table = follow_mysql(
        """create table t(id int primary key, v text, n int default 1) partition by hash(id) partitions 2;
        insert into t(id) values (1), (2), (3);
        create table twin like t; insert into twin(id) values (7), (8), (9)"""
    )
    changes = [
        "update t set n = 5; alter table t drop n, add n int default 1",
        "rename table t to old, twin to t",
        "alter table t truncate partition p0",
        "alter table t add front int default 4 first",
    ]
    table.assert_scanned(*(f"{hiding}; {change}" for change in changes))
    table.database.run(f"{hiding}; truncate t")
    table.assert_current()


def test_writers_of_other_tables_keep_no_proof_from_being_found(follow_mysql, followable_mysql):
    other = followable_mysql.create()
    other.run(TABLE)
    # Each transaction begins as the one before it ends.
    with Writer(other, lambda draw: f"begin; update t set v = '{draw.random()}'", pause=0.02):
        follow_mysql().assert_followed("update t set v = 'logged'", "delete from t where id = 1")


def test_a_count_that_is_reset_proves_nothing(follow_mysql):
    table = follow_mysql("create table t(id int primary key)")
    reset = "truncate performance_schema.table_io_waits_summary_by_table"
    table.database.run(f"insert into t values (1), (2); {reset}")
    table.assert_current()
    table.assert_scanned(f"{UNLOGGED}; insert into t values (3); {reset}")


def test_writes_that_the_server_counts_as_reads_are_found(follow_mysql):
    table = follow_mysql(
        """create table one(id int primary key); insert into one values (1);
        create table parent(id int primary key, note int); insert into parent values (1, 1), (2, 2);
        create table t(id int primary key, v text, parent int,
            foreign key (parent) references parent(id) on delete cascade);
        insert into t values (1, 'a', 1), (2, 'b', 2), (3, 'c', 2)"""
    )
    table.assert_scanned(
        f"{UNLOGGED}; delete t from t where v = 'c'",
        f"{UNLOGGED}; update t, one set v = 'hidden' where one.id = 1",
        f"{UNLOGGED}; delete parent from parent where note = 2",
    )
    table.assert_followed("delete one from one")


def test_a_write_through_a_subquery_is_found_between_logged_ones(follow_mysql):
    table = follow_mysql(
        """create table one(id int primary key); insert into one values (1), (2), (3);
        create table parent(id int primary key, note int); insert into parent values (1, 1), (2, 2);
        create table t(id int primary key, v text, n int, parent int,
            foreign key (parent) references parent(id) on delete cascade);
        insert into t values (1, 'a', 1, 1), (2, 'b', 2, 2), (3, 'c', 3, 1), (4, '', 4, 1)"""
    )
    logged = "set sql_log_bin = 1; update t set v = concat(v, '+') where id = 4"
    hidden = [
        "update t set v = 'hidden' where n in (select id from one where id = 1)",
        "delete from parent where note in (select id from one where id = 2)",
        "delete from t where n in (select id from one where id = 3)",
    ]
    # The second statement under one lock must not make up for the lock of the hidden one.
    locked = f"lock tables t write; {logged}; {logged}; unlock tables"
    table.assert_scanned(
        *(f"{logged}; {UNLOGGED}; {write}; {logged}" for write in hidden),
        f"{locked}; {UNLOGGED}; update t set v = 'again' where exists (select 1 from one where id = 1); {logged}",
    )


def test_an_uncounted_write_to_a_quiet_table_is_found(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(f"{TABLE}; create table one(id int primary key) select 1 id", server)
    counting = "update performance_schema.setup_instruments set enabled = '{}' where name like 'wait/%/table/%'"
    for script in [
        "update t set v = 'hidden' where exists (select 1 from one where id = 1)",
        f"{counting.format('NO')}; delete from t where id = 1; {counting.format('YES')}",
    ]:
        # InnoDB dates a commit in whole seconds.
        time.sleep(1.1)
        table.assert_followed("select 1")
        table.assert_scanned(f"{UNLOGGED}; {script}")


def test_cascades_are_found_and_other_writes_to_a_parent_cost_nothing(follow_mysql):
    table = follow_mysql(
        """create table root(id int primary key); insert into root values (1), (2), (3);
        create table parent(id int primary key, root int, note text,
            foreign key (root) references root(id) on delete cascade);
        insert into parent values (1, 1, ''), (2, 2, ''), (3, 3, ''), (4, 3, ''), (5, 3, '');
        create table t(id int primary key, parent int, boss int,
            foreign key (parent) references parent(id) on delete set null on update cascade,
            foreign key (boss) references t(id) on delete cascade);
        insert into t values (1, 1, null), (2, 2, null), (3, 3, null), (4, 4, null), (5, 5, 4)"""
    )
    table.assert_followed(
        "insert into root values (9); insert into parent values (9, 9, '')",
        "update parent set note = 'changed'",
        "set binlog_row_image = minimal; update parent set note = 'again'",
    )
    table.database.run("delete from root where id = 1")
    table.await_reason("cascade")
    table.assert_scanned(
        "select 1",
        f"{UNLOGGED}; delete from root where id = 2",
        "update parent set id = 30 where id = 3",
        f"{UNLOGGED}; update parent set id = 40 where id = 4",
        "delete from t where id = 4",
    )


def test_statements_are_found_even_through_a_trigger_or_a_view(follow_mysql):
    table = follow_mysql(
        f"""{TABLE}; create table other(id int primary key); create view seen as select * from t;
        create trigger copy after insert on other for each row update t set v = new.id where id = 1"""
    )
    table.assert_followed("insert into other values (1)", "create table like_it like t")
    table.database.run(f"{AS_STATEMENTS}; update t set v = 'said'")
    table.await_reason("statement")
    table.assert_scanned(
        "select 1",
        f"{AS_STATEMENTS}; insert into other values (2)",
        f"{AS_STATEMENTS}; delete from seen where id = 2",
    )


def test_nothing_is_trusted_while_the_performance_schema_may_miss_a_write(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(server=server)
    for setting, words in [
        ("setup_instruments set enabled = '{}' where name like 'wait/io/table/%'", "to tables"),
        ("setup_instruments set enabled = '{}' where name like 'wait/lock/table/%'", "to tables"),
        ("setup_consumers set enabled = '{}' where name like 'global%'", "global instrumentation"),
        ("setup_actors set enabled = '{}'", "every user"),
        ("setup_objects set enabled = '{}' where object_schema = '%'", "`t`"),
    ]:
        server.admin.run(f"update performance_schema.{setting.format('NO')}")
        table.database.run(f"{UNLOGGED}; update t set v = concat(v, '+')")
        table.assert_current()
        table.await_reason(words)
        server.admin.run(f"update performance_schema.{setting.format('YES')}")
        server.admin.run("update performance_schema.threads set instrumented = 'YES'")
        table.assert_current()
        wait_for(lambda: table.node.reconcile() and table.node.table()["following"])
        table.assert_followed("update t set v = concat(v, '-')")


@pytest.mark.parametrize(
    "script, settings, words",
    [
        ("create table t(id int primary key, v text) engine = MyISAM", "", "InnoDB"),
        (
            "create table b(id int primary key, v text); create view t as select * from b",
            'key = ["id"]',
            "view",
        ),
        ("create table t(id int, v text)", 'key = ["id"]', "another key"),
        ("create table t(id float primary key, v text)", "", "floats"),
        ("create table t(id varchar(5) charset gbk primary key, v text)", "", "gbk"),
    ],
    ids=["engine", "view", "key", "float", "charset"],
)
def test_a_table_that_cannot_be_followed_is_scanned(
    followable_mysql, daemons, script, settings, words
):
    source, target = followable_mysql.create(), followable_mysql.create()
    for database in source, target:
        database.run(f"{script}; insert into t values (1, 'a')")
    assert_scanned_because(daemons(source, target, f"{FOLLOW}\n{settings}"), target, words)


def assert_scanned_because(nodes, target, words):
    assert nodes[0].reconcile().status == 0
    target.run("update t set v = 'drift' where id = 1")
    assert nodes[0].reconcile().rows == [("changed", "1")]
    status = nodes[1].table()
    assert not status["following"] and words in status["follow_obstacle"], status


def test_a_log_that_leaves_out_a_database_or_replicated_writes_is_not_followed(own_mysql, daemons):
    primary = own_mysql(*FOLLOWABLE, "--binlog-ignore-db=ignored", on_loopback=True)
    replica = own_mysql(*FOLLOWABLE, "--skip-log-slave-updates")
    source, target = chain([primary, replica], TABLE, gtids=False)
    assert_scanned_because(daemons(source, target, FOLLOW), target, "does not log the writes")

    primary.admin.run(f"create database ignored; use ignored; {TABLE}")
    ignored = Mysql(primary, "ignored")
    assert_scanned_because(daemons(source, ignored, FOLLOW), ignored, "leaves out the database")


@pytest.mark.mariadb
def test_the_defaults_of_mariadb_are_scanned_and_check_lists_each_setting(mysql, daemons):
    source, target = mysql(TABLE), mysql(TABLE)
    nodes = daemons(source, target, FOLLOW)
    assert_scanned_because(nodes, target, "no binary log")
    listed = reckon("check", "--config", nodes[0].config).stdout
    assert all(
        name in listed for name in ("log_bin", "binlog_format", "performance_schema")
    ), listed


def test_check_lists_the_grants_that_following_needs(followable_mysql, fleet):
    database = followable_mysql.create()
    user = f"reader_{database.name}"
    database.run(f"{TABLE}; create user {user}@localhost; grant select on t to {user}@localhost")
    node = fleet("node")[0].configure(database.url(user), FOLLOW)
    obstacles = reckon("check", "--config", node.config, "--format=jsonl").lines("obstacle")
    fixes = [line["fix"] for line in obstacles]
    assert sum("REPLICATION SLAVE" in fix or "PROCESS" in fix for fix in fixes) == 2, fixes
    node.start()
    wait_for(lambda: "GRANT" in node.table().get("follow_obstacle", ""))
    database.run("".join(fixes))
    assert reckon("check", "--config", node.config).status == 0
    following(node)
