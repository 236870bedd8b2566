"""Repair through daemons: plans, `--job`, and what is written."""

import grpc
import pytest
from e2e.repair_nodes import (
    DRIFTED,
    ROWS,
    TABLE,
    configure,
    drifted,
    edit_config,
    job_of,
    jobs,
    repair,
    undo,
    written,
)
from e2e.repairs import apply, contents
from harness.calls import stream
from harness.programs import reckon

EXCLUDE = 'exclude = ["own"]'
SHARES = "share_values = true"
WRITTEN = [("updated", "1"), ("inserted", "2"), ("deleted", "9")]


def test_plan_apply_and_undo(repairable, engine):
    source, target = drifted(engine)
    before = contents(target)
    node = repairable(source, target)

    plan = repair(node, "--delete")
    assert (plan.status, plan.rows, contents(target)) == (1, DRIFTED, before)
    assert plan.summary["planned"] == {"inserts": 1, "updates": 1, "deletes": 1}
    assert (plan.summary["source_node"], plan.summary["peer"]) == ("primary", "replica")

    applied = repair(node, "--delete", "--apply")
    assert (applied.status, written(applied), contents(target)) == (0, WRITTEN, contents(source))
    assert node.reconcile().status == 0

    undone = undo(node, job_of(applied))
    assert (undone.status, len(written(undone)), contents(target)) == (0, 3, before)
    assert [(job["kind"], job.get("caller")) for job in jobs(node).values()] == [
        ("undo", "unix"),
        ("reconcile", None),
        ("apply", "unix"),
        ("plan", "unix"),
    ]


def test_the_text_report_names_each_next_step(repairable, sqlite):
    source, target = drifted(sqlite)
    before = contents(target)
    node = repairable(source, target, at_target=SHARES)
    command = "repair", "--dataset", "main", "--delete"
    plan = node.call(*command)
    more = plan.stdout.split("To carry it out, add ")[1].rstrip(".\n").split()
    applied = node.call(*command, *more)
    assert (applied.status, contents(target)) == (0, contents(source))
    undone = node.call(*applied.stdout.split("To take this back: reckon ")[1].split())
    assert (undone.status, contents(target)) == (0, before)
    for report, job in zip((undone, applied, plan), jobs(node)):
        assert node.call("jobs", "show", job) == report


@pytest.mark.parametrize("made_by", ["plan", "reconcile"])
def test_a_job_limits_the_keys_and_nothing_is_scanned(repairable, sqlite, made_by):
    source, target = drifted(sqlite)
    node = repairable(source, target)
    read = repair(node, "--delete") if made_by == "plan" else node.reconcile()
    target.run("update t set v = 'later' where id = 3; insert into t values (2, 'b'), (10, '')")
    source.run("update t set v = 'newer' where id = 1")
    scanned = node.metric("reckon_scanned_rows_total")

    report = repair(node, "--job", job_of(read), "--apply", "--delete")
    assert (report.status, written(report)) == (0, [("updated", "1"), ("deleted", "9")])
    assert report.summary["partial"] and node.metric("reckon_scanned_rows_total") == scanned
    assert target.query("select * from t order by id") == [
        (1, "newer"),
        (2, "b"),
        (3, "later"),
        (10, ""),
    ]


@pytest.mark.parametrize("at_target", ["", SHARES])
def test_a_job_limits_the_rows_of_a_table_with_no_key(repairable, sqlite, at_target):
    source = sqlite("create table t(v); insert into t values ('a'), ('a'), ('b')")
    target = sqlite("create table t(v); insert into t values ('a'), ('c')")
    node = repairable(source, target, at_target=at_target)
    plan = repair(node, "--delete")
    target.run("insert into t values ('later')")
    report = repair(node, "--job", job_of(plan), "--apply", "--delete")
    assert contents(target) == {"t": ["('a',)", "('a',)", "('b',)", "('later',)"]}, report


def test_tables_are_written_in_the_order_of_their_foreign_keys(repairable, postgres):
    tables = """create table z(id serial primary key);
        create table a(id int primary key, z int references z); create table fine(i int);"""
    source = postgres(f"{tables} insert into z values (5); insert into a values (1, 5)")
    target = postgres(f"{tables} create table lone(i int)")
    node = repairable(source, target, both='tables = ["*"]')

    assert repair(node, "--table=a").summary["table"] == "a"
    assert "nowhere" in repair(node, "--table=nowhere", "--apply").refused("table_missing")
    report = repair(node, "--apply", "--fire-triggers")
    verdicts = {line["table"]: line["verdict"] for line in report.lines("summary")}
    assert verdicts == {"a": "same", "fine": "same", "lone": "incomplete", "z": "same"}
    assert contents(target, "a", "z") == contents(source, "a", "z")
    assert report.lines("moved_sequence")[0]["past"] == "5"


def test_sequences_are_brought_up_to_the_sources(repairable, postgres):
    tables = "create table t(id serial primary key); create sequence lone;"
    source = postgres(f"{tables} select setval('t_id_seq', 50), setval('lone', 70)")
    target = postgres(tables)
    node = repairable(source, target, both='tables = ["*"]')
    assert repair(node, "--apply").lines("moved_sequence") == []
    plan = repair(node, "--sequences")
    assert (plan.status, len(plan.lines("sequence"))) == (1, 2)
    assert target.value("select is_called from lone") is False
    gate = node.reconcile("--sequences")
    applied = repair(node, "--sequences", "--apply", "--job", job_of(gate))
    assert (applied.status, len(applied.lines("moved_sequence"))) == (0, 2)
    assert target.query("select nextval('t_id_seq'), nextval('lone')") == [(51, 71)]


def test_values_arrive_as_the_source_spells_them(repairable, postgres):
    table = """create table t(id int primary key, n numeric, j json, f float8, b bytea, a int[],
        i interval, m money, c char(4), big text);"""
    source = postgres(
        f"""{table} insert into t values (1, 2.50, '{{"b": 1,  "a": 2}}', '-0', '\\x00ff',
        '[0:1]={{1,2}}', '36 hours', 1.5, 'a', repeat('x', 5000000))"""
    )
    target = postgres(table)
    assert repair(repairable(source, target), "--apply").status == 0
    assert target.query("select md5(t::text) from t") == source.query("select md5(t::text) from t")


def test_each_node_reads_its_table_by_its_own_settings(repairable, csv, postgres):
    source = csv("ID,mail,due,secret\n007,a@b,2027-01-04,hush\n")
    target = postgres("create table t(id int primary key, email text, due date, own int default 4)")
    node = repairable(
        source,
        target,
        at_source="""key = ["ID"]\nexclude = ["secret"]\nrename = { mail = "email" }
            types = { ID = "number", due = "date" }""",
        at_target='exclude = ["own"]',
    )
    assert repair(node, "--apply").status == 0
    assert target.query("select t::text from t") == [("(7,a@b,2027-01-04,4)",)]


def test_an_empty_cell_of_a_peer_does_not_replace_empty_text(repairable, csv, postgres):
    target = postgres("create table t(id text primary key, v text); insert into t values ('a', '')")
    node = repairable(csv("id,v\na,\nb,\n"), target, at_source='key = ["id"]')
    assert "null in a config" in repair(node, "--apply").refused("ambiguous_value")
    target.run("update t set v = 'wrong'")
    assert repair(node, "--apply").status == 0
    assert target.query("select v from t") == [(None,), (None,)]


def test_one_engine_is_repaired_from_another(repairable, mysql, postgres):
    source = mysql(
        """create table t(id int primary key, flags bit(4), e enum('x', 'y'), d decimal(5, 2));
        insert into t values (1, b'0110', 'y', 2.50)"""
    )
    table = "create table t(id int primary key, flags int, e text, d numeric)"
    target, directly = postgres(table), postgres(table)
    assert repair(repairable(source, target), "--apply").status == 0
    assert target.query("select * from t") == [(1, 6, "y", 2.5)]
    assert (apply(source, directly).status, contents(directly)) == (0, contents(target))


def test_a_row_outside_of_the_filter_is_neither_deleted_nor_sent(repairable, sqlite):
    source = sqlite(f"{TABLE}; insert into t values (1, 'hidden'), (3, 'c')")
    target = sqlite(f"{TABLE}; {ROWS}")
    node = repairable(source, target, both="table = 't'\nfilter = 'length(v) = 1'")
    report = repair(node, "--apply", "--delete")
    assert (written(report), report.skipped) == ([("deleted", "2")], [("moved", "1")])
    assert "hidden" not in node.call("jobs", "show", job_of(report)).stdout


def test_an_empty_source_needs_max_deletes(repairable, sqlite):
    target = sqlite(f"{TABLE}; {ROWS}")
    node = repairable(sqlite(TABLE), target)
    assert repair(node, "--apply").skipped == [("needs_delete", key) for key in "123"]
    for narrowing in [], ["--job", job_of(node.reconcile())]:
        refused = repair(node, "--apply", "--delete", *narrowing)
        assert refused.status == 2 and "the source is empty" in refused.stderr
    assert target.value("select count(*) from t") == 3
    assert repair(node, "--apply", "--delete", "--max-deletes=3").status == 0


def test_a_repair_takes_no_old_state_unasked(repairable, sqlite):
    source, target = sqlite(f"{TABLE}; {ROWS}"), sqlite(f"{TABLE}; {ROWS}")
    node = repairable(source, target, both='table = "t"\nmax_age = "1h"')
    assert node.reconcile().status == 0
    target.run("delete from t where id = 2")
    assert repair(node, "--max-age=1h").status == 0
    assert repair(node).rows == [("missing", "2")]


def test_a_job_that_cannot_be_applied_is_refused(repairable, sqlite):
    source, target = drifted(sqlite)
    node = repairable(source, target)
    failed = job_of(repair(node, "--table=nowhere"))
    reversed_ = job_of(node.reconcile("--source=replica"))
    undone = job_of(undo(node, job_of(repair(node, "--apply"))))
    plan = job_of(repair(node))
    before = contents(target)
    for job, reason, words in [
        ("20270101-000000.000", "not_found", "no job"),
        (failed, "bad_input", "is failed"),
        (reversed_, "bad_input", "no target"),
        (undone, "bad_input", "is an undo"),
        ("", "bad_input", "empty"),
    ]:
        assert words in repair(node, "--apply", "--job", job).refused(reason)
    edit_config(node, "[peers]", f'[peers]\nother = "unix:{node.folder}/none"')
    node.config.write_text(
        node.config.read_text()
        + f'[datasets.second]\nurl = "{target}"\nrepair_url = "{target}"\ntable = "t"'
    )
    node.restart()
    options = "--apply", "--job", plan, "--format=jsonl"
    other = node.call("repair", "--dataset=main", "--source=other", *options)
    assert "was primary" in other.refused("bad_input")
    assert "about dataset" in node.call("repair", "--dataset=second", *options).refused("bad_input")
    assert contents(target) == before


@pytest.mark.parametrize(
    "arguments, named",
    [
        ("repair --dataset=main a.csv sqlite:b", "SOURCE"),
        ("repair --dataset=main --sql=f", "--sql"),
        ("repair --dataset=main --filter=x", "--filter"),
        ("repair --dataset=main --wait-cmd=true", "--wait-cmd"),
        ("repair a.csv sqlite:b --job=1", "--dataset"),
        ("repair a.csv", "TARGET"),
        ("undo --job=1 sqlite:b", "TARGET"),
        ("undo sqlite:b", "LOG"),
    ],
)
def test_the_two_ways_to_repair_do_not_mix(tmp_path, arguments, named):
    report = reckon("--endpoint", f"unix:{tmp_path}/none", *arguments.split())
    assert report.status == 2 and named in report.stderr


def test_a_program_repairs_once_for_each_request_id(repairable, sqlite):
    source, target = drifted(sqlite)
    node = repairable(source, target)

    def call(method, **fields):
        return [response.event for response in stream(node, method, [fields])]

    request = {"dataset": "main", "apply": True, "request_id": "once"}
    (started,) = call("Repair", detach=True, **request)
    first, *_, summary, last = call("Repair", **request)
    assert (first.job.id, summary.summary.repair.inserts) == (started.job.id, 1)
    assert last.outcome.undo_log.endswith(f"{first.job.id}/undo")

    call("Undo", job=first.job.id)
    assert call("Repair", **request)[-1] == last
    assert target.value("select count(*) from t where id = 2") == 0
    with pytest.raises(grpc.RpcError) as taken:
        call("Repair", deletes=True, **request)
    assert taken.value.code() == grpc.StatusCode.ALREADY_EXISTS
    assert node.reconcile("--request-id=once").refused("request_id_taken")


@pytest.mark.parametrize("made_by, at_target", [("plan", ""), ("reconcile", SHARES)])
def test_a_job_allows_no_delete_that_it_did_not_show(repairable, sqlite, made_by, at_target):
    source, target = drifted(sqlite)
    source.run("create table bag(v); insert into bag values ('a')")
    target.run("create table bag(v); insert into bag values ('a'), ('b'), ('c'), ('c')")
    node = repairable(source, target, both='tables = ["*"]', at_target=at_target)
    read = repair(node, "--delete") if made_by == "plan" else node.reconcile()
    source.run("delete from t where id = 1")
    target.run("insert into bag values ('b')")

    report = repair(node, "--job", job_of(read), "--apply", "--delete")
    assert report.status == 1 and report.stdout.count("unlisted") == 2, report
    assert target.query("select id from t order by id") == [(1,), (2,), (3,)]
    assert target.query("select v from bag order by v") == [("a",), ("b",), ("b",)]


@pytest.mark.parametrize("made_by", ["plan", "reconcile"])
def test_a_job_about_some_tables_moves_only_their_sequences(repairable, postgres, made_by):
    tables = """create table a(id serial primary key); create table b(id serial primary key);
        create sequence lone;"""
    source = postgres(f"{tables} select setval(oid, 50) from pg_class where relkind = 'S'")
    target = postgres(tables)
    node = repairable(source, target, both='tables = ["*"]')
    options = "--sequences", "--table=a"
    read = repair(node, *options) if made_by == "plan" else node.reconcile(*options)
    repair(node, "--sequences", "--apply", "--job", job_of(read))
    assert target.query("select nextval('a_id_seq'), nextval('b_id_seq'), nextval('lone')") == [
        (51, 1, 1)
    ]
    wider = repair(node, "--sequences", "--apply", "--job", job_of(read), "--table=b")
    assert "did not look at" in wider.refused("bad_input")


def test_a_job_is_not_applied_to_columns_that_it_left_out(fleet, sqlite):
    table = "create table t(id int primary key, v, own)"
    source = sqlite(f"{table}; insert into t values (1, 'a', 'theirs')")
    target = sqlite(f"{table}; insert into t values (1, 'x', 'ours')")
    nodes = configure(fleet("primary", "replica"), source, target, f'table = "t"\n{EXCLUDE}')
    _, node = (each.start() for each in nodes)
    plan = repair(node)
    for each in nodes:
        each.edit(EXCLUDE, "")
    report = repair(node, "--job", job_of(plan), "--apply")
    assert (report.status, report.summary["reason"]) == (2, "schema_changed")
    assert target.query("select * from t") == [(1, "x", "ours")]
