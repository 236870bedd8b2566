"""`reckon check`: its SQL, and what is only a note."""

import subprocess

from harness.programs import reckon, wait_for

FOLLOW_ALL = 'tables = ["*"]\nfollow = true'


def run_script(database, script):
    subprocess.run(database.shell(), input=script, text=True, check=True)


def test_the_sql_alone_prepares_a_role_and_leaves_the_tables_as_they_are(own_server, fleet):
    database = own_server().admin
    database.run(
        """create role reader login; create schema app;
        create table app.a(id int primary key); create table app."b;'c"(id int primary key);
        create table app.keyless(n int); create table app.unique_only(id int not null unique);
        insert into app.keyless values (1); insert into app.unique_only values (1)"""
    )
    node = fleet("node")[0].configure(database.url("reader"), FOLLOW_ALL)
    scripts = []
    while (report := reckon("check", "--config", node.config, "--sql")).status != 0:
        assert "obstacle" in report.stderr and report.stdout not in scripts, report
        statements = report.stdout.splitlines()
        assert len(set(statements)) == len(statements) and "ALTER TABLE" not in report.stdout
        scripts.append(report.stdout)
        run_script(database, report.stdout)
    assert scripts and report.stdout == ""

    notes = reckon("check", "--config", node.config, "--format=jsonl").lines("note")
    scanned = {note["subject"].split()[0] for note in notes if "not followed" in note["message"]}
    assert scanned == {"app.keyless", "app.unique_only"}
    node.start()
    wait_for(lambda: node.metric("reckon_following") == 2)
    database.run("update app.keyless set n = 2; update app.unique_only set id = 2")


def test_the_sql_for_two_databases_says_where_each_part_belongs(own_server):
    server = own_server()
    server.admin.run("create role reader login")
    databases = [server.create(), server.create()]
    for database in databases:
        database.run("create table t(id int primary key)")
    report = reckon("check", *(each.url("reader") for each in databases), "--sql")
    grant = 'GRANT SELECT ON "public"."t" TO reader;'
    assert report.stdout.splitlines() == ["-- In the target:", grant, "-- In the source:", grant]
    assert reckon("check", *databases, "--sql", "--format=jsonl").status == 2


def test_advice_in_words_is_no_part_of_the_sql(own_mysql, fleet):
    database = own_mysql("--skip-log-bin", "--binlog-format=STATEMENT").create()
    database.run("create table t(id int primary key)")
    node = fleet("node")[0].configure(database, FOLLOW_ALL)
    report = reckon("check", "--config", node.config, "--sql")
    assert "log_bin" in report.stderr and "log_bin" not in report.stdout
    run_script(database, report.stdout)
    assert database.value("select @@global.binlog_format") == "ROW"
