"""Running out of memory, threads or descriptors gives the right answer, or the cause and a way out."""

import resource
from contextlib import closing

import pytest
from e2e import repair_nodes
from harness.programs import IS_SANITIZED, finish, limited, reckon, start, wait_for

MB = 1 << 20
# Its last row takes 40 MB, which the allocator always has to ask the system for.
WIDE = """create table t(id int primary key, v text);
    insert into t select i, repeat('{}', case when i < 100 then 1 else 40000000 end)
    from generate_series(1, 100) i"""

limits_memory = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer allows no limit on memory")


def least_to_start(name, values):
    """Below this limit, the program's libraries cannot even be loaded."""
    return next(value for value in values if limited({name: value}, "--version").status == 0)


def until_enough(name, values, way_out, *command):
    """Runs the command under each of the limits. Gives the first report that is not incomplete."""
    for value in values:
        report = limited({name: value}, *command)
        if report.status in (0, 1):
            assert value != values[0]
            return report
        assert report.status == 2 and way_out in report.stderr, (value, report)
        assert '"verdict":"same"' not in report.stdout
    pytest.fail(f"{name}={values[-1]} was not enough")


def limit_memory(process, size):
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("name", ["postgres", "mysql"])
def test_a_comparison_that_lacks_descriptors(request, name):
    counts = range(least_to_start("nofile", range(4, 20)), 40)
    pair = repair_nodes.drifted(request.getfixturevalue(name))
    report = until_enough("nofile", counts, "ulimit -n", "diff", *pair)
    assert report.rows == repair_nodes.DRIFTED


@limits_memory
def test_a_comparison_that_lacks_memory_or_threads(engine):
    least = least_to_start("as", range(32 * MB, 1000 * MB, 8 * MB))
    pair = repair_nodes.drifted(engine)
    sizes = range(least, least + 1000 * MB, 4 * MB)
    report = until_enough("as", sizes, "ulimit -v", "diff", *pair, "--memory=1MB")
    assert report.rows == repair_nodes.DRIFTED


@limits_memory
def test_a_repair_that_runs_out_of_memory_can_be_undone(postgres, stack):
    source, target = postgres(WIDE.format("a")), postgres(WIDE.format("b"))
    repaired = "select count(*) from t where id < 100 and v = 'a'"
    # The repair keeps trying the wide row for as long as it is locked.
    holder = stack.enter_context(closing(target.connect())).cursor()
    holder.execute("begin; select from t where id = 100 for update")
    client = start("repair", source, target, "--apply", "--undo-log=log", "--format=jsonl")
    wait_for(lambda: target.value(repaired) > 0)
    limit_memory(client, 1 * MB)
    report = finish(client)
    assert report.status == 2 and "ulimit -v" in report.stderr, report
    assert '"verdict":"same"' not in report.stdout
    holder.execute("rollback")
    assert reckon("undo", target, "log").status == 0
    assert target.value("select count(*) from t where v like 'b%'") == 100


@limits_memory
def test_a_daemon_outlives_a_job_that_runs_out_of_memory(daemons, postgres):
    source, target = postgres(WIDE.format("a")), postgres(WIDE.format("b"))
    node, _ = daemons(source, target, 'table = "t"\nshare_values = true')
    assert node.reconcile().summary["changed"] == 100
    limit_memory(node.process, node.memory("VmData") + 30 * MB)
    report = node.reconcile()
    assert report.status == 2 and "ulimit -v" in report.stderr, report
    limit_memory(node.process, resource.RLIM_INFINITY)
    assert node.reconcile().summary["changed"] == 100


@limits_memory
def test_running_out_while_rows_cancel_is_only_that_tables_failure(sqlite):
    table = """create table t(id text primary key, v int) without rowid;
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
        insert into t select 'key ' || i, i from n"""
    pair = sqlite(table), sqlite(f"{table}; update t set v = 0 where v = 99")
    least = least_to_start("as", range(32 * MB, 1000 * MB, 8 * MB))
    has_summary = []
    for size in range(least + 16 * MB, least + 1000 * MB, 3 * MB):
        report = limited({"as": size}, "diff", *pair, "--memory=16MB")
        if report.status != 2:
            break
        assert "ulimit -v" in report.stderr, (size, report)
        has_summary.append(bool(report.lines("summary")))
    assert report.rows == [("changed", "key 99")]
    # Now and then it is a library that runs out, and can only end the process.
    assert sum(has_summary) > 0.8 * len(has_summary)


@limits_memory
def test_running_out_while_many_rows_are_confirmed_is_only_that_tables_failure(sqlite):
    table = """create table t(id integer primary key, v int);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
        insert into t select i, {} from n"""
    pair = sqlite(table.format(0)), sqlite(table.format(1))
    least = least_to_start("as", range(32 * MB, 1000 * MB, 8 * MB))
    for size in range(least + 48 * MB, least + 1000 * MB, 2 * MB):
        report = limited({"as": size}, "diff", *pair, "--memory=16MB", "--summary")
        if report.status != 2:
            break
        assert "ulimit -v" in report.stderr and report.lines("summary"), (size, report)
    assert report.summary["changed"] == 60_000
