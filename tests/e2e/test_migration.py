"""Whole databases, stated rules, job files and gates."""

import csv as reading
import re
import subprocess

import pytest
from harness.programs import BIN, ROOT, diff, reckon, wait_for


def tables(*names):
    return "".join(
        f"create table {name}(id int primary key, v int); insert into {name} values (1,1),(2,2);"
        for name in names
    )


def verdicts(report):
    return {line["table"]: line["verdict"] for line in report.lines("summary")}


def test_many_tables_are_reported_in_order(engine):
    names = [f"t{i:03}" for i in range(40)]
    report = diff(engine(tables(*names)), engine(tables(*names) + "delete from t017 where id = 2"))
    assert list(verdicts(report).items()) == [
        (name, "different" if name == "t017" else "same") for name in names
    ]


def test_what_one_side_lacks_is_named_and_the_rest_compared(postgres, mysql):
    source = postgres(tables("a", "b", "c") + "alter table b add note text")
    report = diff(source, mysql(tables("a", "b", "d")))
    assert verdicts(report) == {"a": "same"} | dict.fromkeys("bcd", "incomplete")
    assert report.status == 2 and '"note"' in report.stderr and 'no table "d"' in report.stderr


def test_schemas_patterns_and_the_closing_line(postgres):
    source = postgres(
        f"create schema old; {tables('old.a1', 'old.a2', 'old.b', 'other')} create view old.w as select 1"
    )
    target = postgres(f"create schema new; {tables('new.a1')}")
    report = reckon("diff", source, target, "--schema=old=new", "--table=a*", "--exclude-table=*2")
    assert report.status == 0 and report.stdout.startswith("a1: same")
    assert "Not compared: schemas public; tables a2, b; views and foreign tables w" in report.stdout
    assert "typo" in diff(source, target, "--schema=old=typo").refused("table_missing")


@pytest.mark.parametrize(
    "left, right, options",
    [
        ("text 'a  '", "text 'a'", "--trim-spaces"),
        ("text ''", "null::text", "--empty-as-null"),
        ("1.2345", "1.235", "--number-scale 3"),
        ("1.2399", "1.23", "--number-scale 2 --truncate"),
        (
            "timestamp '2031-05-01 00:00:00.6'",
            "timestamp '2031-05-01 00:00:01'",
            "--timestamp-precision 0",
        ),
        ("timestamp '2031-07-01 12:00'", "timestamptz '2031-07-01 10:00Z'", "--zone Europe/Berlin"),
        ("text '1.50'", "text '1.5'", "--type v=number"),
    ],
)
def test_a_rule_is_hinted_at_and_settles_only_its_kind(postgres, left, right, options):
    source, target = (postgres(f"create table t as select 1 id, {v} v, 1 n") for v in (left, right))
    summary = diff(source, target, "--key=id").summary
    assert options in summary["hint"]
    assert summary["columns"] == {"v": 1}
    assert diff(source, target, "--key=id", *options.split()).status == 0
    target.run("update t set n = 7")
    assert "hint" not in diff(source, target, "--key=id").summary
    assert diff(source, target, "--key=id", *options.split()).summary["columns"] == {"n": 1}


def test_daemons_with_different_rules_do_not_compare(sqlite, fleet):
    first, second = fleet("primary", "replica")
    first.configure(sqlite(tables("t")), 'table = "t"\nnumber_scale = 2').start()
    second.configure(sqlite(tables("t"))).start()
    assert "number_scale=2" in first.reconcile().refused("incompatible")


def test_a_job_file_gives_each_table_its_settings(postgres, mysql, tmp_path):
    source = postgres(tables("a", "b", "c") + "insert into b values (3,3); alter table c add x int")
    target = mysql(tables("renamed", "b", "c") + "alter table renamed change v w int")
    job = tmp_path / "job.toml"
    job.write_text(
        """[datasets.a]\ntarget_table = "renamed"\nrename = { v = "w" }
        [datasets.b]\nsource_filter = "id < 3"\n[datasets.c]\nexclude = ["x"]\nkey = ["v"]"""
    )
    assert verdicts(diff(source, target, "--config", job)) == dict.fromkeys("abc", "same")
    for text, reason, named in [
        ("[datasets.c]\nexclde = []", "bad_input", "line 2"),
        ("[datasets.c]\nexclude = ['y']", "bad_input", '"y"'),
        ("[datasets.typo]", "table_missing", "typo"),
    ]:
        job.write_text(text)
        assert named in diff(source, target, "--config", job).refused(reason)


def test_a_job_file_excludes_tables_and_sets_how_each_is_read(sqlite, tmp_path):
    script = tables("log_a", "log_b", "log_c", "other")
    source, target = sqlite(script), sqlite(script + "delete from log_b; delete from log_c")
    job = tmp_path / "job.toml"
    job.write_text(
        f"""[datasets.logs]\ntables = ["log_*"]\nexclude_tables = ["log_b", "log_c"]
        max_rows_per_second = 2\n[datasets.log_c]\nwait_cmd = "touch {tmp_path}/waited\""""
    )
    report = diff(source, target, "--config", job)
    assert verdicts(report) == {"log_a": "same", "log_c": "different", "other": "same"}
    assert "tables log_b" in report.lines("run")[0]["not_compared"]
    seconds = {line["table"]: line["seconds"] for line in report.lines("summary")}
    assert (tmp_path / "waited").exists() and seconds["log_a"] > 0.4


def test_a_job_file_cannot_hide_a_table_that_is_named(sqlite, tmp_path):
    copies = sqlite(tables("a", "audit")), sqlite(tables("a", "audit") + "delete from audit")
    job = tmp_path / "job.toml"
    job.write_text('[datasets.all]\ntables = ["*"]\nexclude_tables = ["audit*"]')
    report = diff(*copies, "--config", job, "--table=a", "--table=audit", "--table=auditt")
    assert verdicts(report) == {"a": "same", "audit": "different", "auditt": "incomplete"}
    (tmp_path / "earlier").write_text(diff(*copies).stdout)
    for command in "diff", "repair":
        report = reckon(command, *copies, "--config", job, "--from=earlier")
        assert report.status == 0 and "Not compared: tables audit" in report.stdout, report
    job.write_text('[datasets.""]\ntable = "audit"')
    assert "needs a name" in reckon("diff", *copies, "--config", job).stderr


def test_a_missing_table_is_waited_for_as_its_entry_says(sqlite, tmp_path):
    source, target = sqlite(tables("a", "late")), sqlite(tables("a"))
    job = tmp_path / "job.toml"
    job.write_text(f'[datasets.late]\nwait_cmd = "cp {source.path} {target.path}"')
    assert verdicts(diff(source, target, "--config", job)) == {"a": "same", "late": "same"}


def test_from_looks_only_at_earlier_rows_and_unfinished_tables(engine, tmp_path):
    source, target = engine(tables("a", "b", "c")), engine(tables("a", "b") + "update a set v = 0")
    earlier = tmp_path / "earlier.jsonl"
    earlier.write_text(diff(source, target).stdout)
    target.run(
        tables("c") + "update a set v = 1 where id = 1; insert into a values (9,9); delete from b"
    )
    report = diff(source, target, "--from", earlier)
    assert verdicts(report) == {"a": "different", "c": "same"}
    assert report.rows == [("changed", "2")] and report.lines("run")[0]["partial"]
    assert "partial" in reckon("diff", source, target, "--from", earlier).stdout


def test_from_does_not_trust_a_report_that_lacks_rows(sqlite, tmp_path):
    copies = sqlite(tables("a")), sqlite(tables("a") + "update a set v = 0")
    earlier = tmp_path / "earlier.jsonl"
    earlier.write_text(diff(*copies, "--limit=1").stdout)
    assert len(diff(*copies, "--from", earlier).rows) == 2
    earlier.write_text(reckon("diff", *copies).stdout)
    assert "line 1" in diff(*copies, "--from", earlier).refused("bad_input")


def test_a_sequence_that_would_reissue_a_key_is_listed(postgres):
    create = "create table t(id serial primary key); insert into t values (1), (7)"
    source, target = postgres(create), postgres(create)
    report = diff(source, target)
    assert report.status == 0
    assert [(s["next"], s["used"]) for s in report.lines("sequence")] == [("1", "7")]
    assert diff(source, target, "--sequences").status == 1
    target.run("select setval('t_id_seq', 7)")
    assert diff(source, target, "--sequences").status == 0


def test_a_query_is_a_side_and_cannot_write(engine):
    source, target = engine(tables("raw")), engine(tables("t") + "update t set v = v * 2")
    query = "--source-query=select id, v * 2 as v from raw; "
    assert diff(source, target, query).status == 0
    assert diff(source, target, "--source-query=delete from raw returning *").status == 2
    assert source.value("select count(*) from raw") == 2
    assert "at least 3" in diff(source, target, query, "--min-rows=3").refused("too_few_rows")


def test_newer_rows_are_left_out_on_both_sides(postgres):
    create = "create table t(id int primary key, v int, at timestamptz); insert into t values "
    source = postgres(create + "(1,1,'2030-01-01'),(2,2,'2030-06-01'),(3,3,'2030-06-01')")
    target = postgres(create + "(1,9,'2030-01-01'),(2,9,'2030-01-01')")
    report = diff(source, target, "--ignore-newer=at=2030-03-01")
    assert (report.rows, report.summary["ignored"]) == ([("changed", "1")], 2)
    assert diff(source, target, "--ignore-newer=at=soon").refused("bad_input")


def test_each_copy_of_a_newer_row_is_left_out(sqlite):
    create = "create table t(at int); insert into t values (1), (500)"
    source, target = sqlite(create + ", (500), (500)"), sqlite(create)
    report = diff(source, target, "--ignore-newer=at=100", "--min-rows=2")
    assert "left out" in report.refused("too_few_rows") and report.summary["ignored"] == 3


def test_a_csv_report_runs_no_formula(sqlite):
    create = "create table t(id int primary key, v); insert into t values "
    copies = sqlite(create + "(1,'=1+1'),(2,-5),(3,0)"), sqlite(create + "(1,' @a,\"b'),(2,null)")
    rows = list(reading.DictReader(reckon("diff", *copies, "--format=csv").stdout.splitlines()))
    assert [(row["change"], row["source"], row["target"]) for row in rows] == [
        ("changed", "'=1+1", "' @a,\"b"),
        ("changed", "-5", ""),
        ("missing", "", ""),
    ]
    for option, shown in ("--limit=1", 1), ("--summary", 0):
        report = diff(*copies, option)
        assert (len(report.rows), report.summary["changed"], report.status) == (shown, 2, 1)


def test_it_works_through_a_transaction_pooler(postgres, stack):
    source, target = postgres(tables(*"abcdef")), postgres(tables(*"abcdef") + "delete from e")
    home = source.server.home / f"pooler-{source.name}"
    subprocess.run(["mkdir", home], user=source.server.owner, check=True)
    (home / "ini").write_text(
        f"""[databases]\n* = host={source.server.home} user=postgres
[pgbouncer]\nunix_socket_dir = {home}\nlisten_port = 5432\nauth_type = any
pool_mode = transaction\ndefault_pool_size = 1\n"""
    )
    pooler = subprocess.Popen(["/usr/sbin/pgbouncer", "-q", home / "ini"], user=source.server.owner)
    stack.callback(pooler.wait)
    stack.callback(pooler.kill)
    wait_for((home / ".s.PGSQL.5432").exists)
    urls = [f"postgresql://postgres@/{each.name}?host={home}" for each in (source, target)]
    report = diff(*urls)
    assert (report.status, report.rows) == (1, [("missing", "1"), ("missing", "2")]), report.stderr
    shown = subprocess.run(["psql", "-XAtc", "show row_security", urls[0]], capture_output=True)
    assert shown.stdout == b"on\n"
    prepared = "select count(*) from pg_prepared_statements"
    assert (
        subprocess.run(["psql", "-XAtc", prepared, urls[0]], capture_output=True).stdout == b"0\n"
    )


def test_catalog_queries_are_prepared_for_as_long_as_the_session_keeps_them(own_server):
    """The view does to the session what a pooler would that passes for the server."""
    server = own_server("log_statement = all")
    source, target = server.create(), server.create()
    for database in source, target:
        database.run(
            tables(*"abcdefxyz")
            + """create function forget() returns int language plpgsql
                as $$begin execute 'deallocate all'; return 1; end$$;
            create view m as select forget() as id"""
        )
    target.run("delete from y where id = 2; alter table f add w int")
    named = (f"--table={name}" for name in "abcdefmxyz")
    report = diff(source, target, "--jobs=1", "--settle=0s", *named)
    expected = dict.fromkeys("abcdemxz", "same") | {"f": "incomplete", "y": "different"}
    assert verdicts(report) == expected, report.stderr
    log = (server.home / "log").read_text()
    assert "execute reckon_" in log
    assert 1 <= len(re.findall('prepared statement "reckon_.*" does not exist', log)) <= 2


def run_recipe(heading, folder, **variables):
    """Runs the shell block of a section of the docs, beside its job file."""
    section = (
        (ROOT / "docs/migrations.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    )
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.S))
    (folder / "cutover.toml").write_text(blocks.get("toml", ""))
    environment = {name: str(value) for name, value in variables.items()} | {
        "PATH": f"{BIN}:/usr/bin"
    }
    return subprocess.run(["sh", "-ec", blocks["sh"]], cwd=folder, env=environment).returncode


def test_the_cut_over_recipe(mysql, postgres, tmp_path):
    old = mysql(
        f"""{tables('items', 'tmp_1')} create table customer(id int primary key, mail text, seen int);
        create table orders(id int primary key, at datetime, status text);
        insert into customer values (1, 'a@example.org ', 5);
        insert into orders values (1, '2030-07-01 12:00', 'paid'), (2, null, 'draft')"""
    )
    new = postgres(
        f"""{tables('items')} create table customers(id serial primary key, email text);
        create table orders(id int primary key, at timestamptz, status text);
        insert into customers values (1, 'a@example.org');
        insert into orders values (1, '2030-07-01 10:00Z', 'paid')"""
    )
    assert run_recipe("A cut-over", tmp_path, OLD=old, NEW=new) == 1
    new.run("select setval('customers_id_seq', 1)")
    assert run_recipe("A cut-over", tmp_path, OLD=old, NEW=new) == 0


def test_the_gate_recipe(postgres, tmp_path):
    shop = postgres(
        """create table orders as select date '2030-01-01' + i / 2 as placed, 1.004 as amount
        from generate_series(0, 61) i"""
    )
    days = "day,total\n" + "".join(f"2030-01-{day:02},2.01\n" for day in range(1, 31))
    for text, status in (days, 0), (days.replace("09,2.01", "09,2"), 1), ("day,total\n", 2):
        (tmp_path / "daily.csv").write_text(text)
        assert run_recipe("An ETL gate", tmp_path, SHOP=shop, LOADED_UNTIL="2030-01-30") == status


def test_a_gate_does_not_pass_on_nothing(sqlite, tmp_path):
    source, target = sqlite(tables("t")), sqlite(tables("t") + "update t set v = v + 1")
    diff(source, target, "--min-rows=1", "--ignore-newer=v=0").refused("too_few_rows")
    assert "a number, a date" in diff(source, source, "--ignore-newer=v=garbage").stderr
    (tmp_path / "report").write_text(diff(source, target).stdout)
    for database in source, target:
        database.run("delete from t")
    diff(source, target, "--min-rows=1", "--from=report").refused("too_few_rows")
    (tmp_path / "report").write_text(diff(source, target).stdout)
    assert "nothing was compared" in reckon("diff", source, target, "--from=report").stdout


def test_settings_add_up_or_are_refused(sqlite, tmp_path):
    table = "create table t(id int primary key, a int, b int); insert into t values"
    source, target = sqlite(f"{table} (1, 1, 1)"), sqlite(f"{table} (1, 2, 2)")
    (tmp_path / "job").write_text('datasets.t.exclude = ["a"]')
    assert diff(source, target, "--config=job", "--exclude=b").status == 0
    (tmp_path / "job").write_text('datasets.t.rename = { a = "b", b = "a" }')
    assert "cannot be renamed" in diff(source, source, "--config=job").refused("bad_input")
    assert "--schema" in diff(source, source, "--schema=a=b").refused("bad_input")


def test_a_sequence_of_any_unique_column_is_checked(postgres):
    table = "create table t(id int primary key, n serial unique); insert into t values (1, 5)"
    report = diff(postgres(table), postgres(table), "--sequences")
    assert (report.status, report.lines("sequence")[0]["column"]) == (1, "n")
