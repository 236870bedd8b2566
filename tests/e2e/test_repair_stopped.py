"""A repair unblocks replication that has stopped, and writes no other row that lags."""

import re
import subprocess
from contextlib import closing

import pytest
from e2e.repairs import apply, contents, run_script, undo
from e2e.stops import DRIFT, INSERT, LATER_WRITES, LOSE, NO_TIMEOUT, STRAY, TABLE, UPDATE, stop
from harness import postgres_topology
from harness.chains import MysqlChain
from harness.programs import diff, finish, reckon, repair, start, wait_for

CHILD = "create table u(id int primary key, t int, foreign key (t) references t(id))"


def unblock(source, target, *options):
    return apply(source, target, "--delete", NO_TIMEOUT, *options)


def written(report):
    return sorted(
        (row["table"], row["change"], *row["key"].values()) for row in report.lines("written")
    )


def resume(chain):
    """Starts the replica as a user would, and checks that it ends with the source's rows."""
    source, target = chain.databases
    if isinstance(chain, MysqlChain):
        target.run("start replica")
        chain.catch_up()
    else:
        target.run("alter system set wal_retrieve_retry_interval = '100ms'")
        target.run("select pg_reload_conf()")
        source.run("update pulse set beats = 1")
        wait_for(lambda: target.value("select beats from pulse"))
    assert contents(target) == contents(source)
    assert diff(source, target).status == 0


def test_a_stray_row_is_removed_and_rows_that_lag_are_left(replicated):
    chain = replicated(TABLE)
    applied = "insert into t values (9, 0, null)"
    source, target = stop(chain, f"{STRAY}; {DRIFT}", applied, INSERT, *LATER_WRITES)
    before = contents(target)
    plan = repair(source, target, "--table=t", NO_TIMEOUT)
    assert plan.skipped == [(None, "1"), ("needs_delete", "10")]
    assert "resume" in plan.refused("replication_stopped") and contents(target) == before

    report = unblock(source, target, "--table=t")
    assert written(report) == [("t", "deleted", "10"), ("t", "updated", "1")]
    assert [row.get("blocks_replication") for row in report.lines("written")] == [None, True]
    message = report.refused("replication_stopped")
    assert "are repaired" in message and "resume" in message
    resume(chain)


def test_all_strays_of_the_stopped_transaction_go_even_if_they_equal_the_sources(replicated):
    chain = replicated(f"{TABLE}; {CHILD}")
    rows = f"{INSERT}, (11, 0, null); insert into u values (1, 10)"
    source, target = stop(chain, rows, f"begin; {rows}; commit")
    assert written(unblock(source, target)) == [
        ("t", "deleted", "10"),
        ("t", "deleted", "11"),
        ("u", "deleted", "1"),
    ]
    resume(chain)


def test_rows_that_hold_the_unique_values_of_a_change_give_them_up(replicated):
    chain = replicated(TABLE)
    damage = "insert into t values (77, 0, 'x'); update t set email = 'y' where id = 5"
    report = unblock(*stop(chain, damage, "insert into t values (10, 0, 'x'), (11, 0, 'y')"))
    assert written(report) == [("t", "deleted", "77"), ("t", "updated", "5")]
    resume(chain)


def test_a_script_unblocks_and_does_nothing_once_replication_has_moved_on(replicated):
    chain = replicated(TABLE)
    source, target = stop(chain, INSERT, INSERT)
    plan = reckon("repair", source, target, "--delete", "--sql", NO_TIMEOUT)
    assert "id=10 (blocks replication)" in plan.stderr
    run_script(target, plan.stdout)
    resume(chain)
    # The row that replication has inserted is just like the stray one.
    again = subprocess.run(target.shell(), input=plan.stdout, capture_output=True, text=True)
    assert "reckon_guard" in again.stderr or "holds" in again.stderr
    assert contents(target) == contents(source)


def test_nothing_is_written_without_the_appliers_own_position(subscriber_chain):
    source, target = stop(subscriber_chain(TABLE), f"{STRAY}; {DRIFT}", INSERT)
    before = contents(target)
    user = postgres_topology.limited_user(target, "select, insert, update, delete")
    report = unblock(source, user, "--table=t")
    assert (report.status, contents(target)) == (2, before)
    assert "nothing was written" in report.stderr and "GRANT" in report.stderr


def test_nothing_is_written_if_no_row_is_the_cause(replicated):
    chain = replicated(f"{TABLE}; create table u(id int primary key)")
    source, target = stop(chain, f"{DRIFT}; drop table u", "insert into u values (1)", UPDATE)
    before = contents(target)
    report = unblock(source, target, "--table=t")
    assert (report.status, contents(target)) == (2, before)
    assert "nothing was written" in report.stderr


def test_a_publisher_is_not_written_to_for_its_stopped_subscriber(subscriber_chain):
    source, target = stop(subscriber_chain(TABLE), STRAY, INSERT)
    report = unblock(target, source, "--table=t")
    assert (report.status, written(report)) == (2, []) and "swapped" in report.stderr


MINIMAL = "set binlog_row_image = minimal;"


@pytest.mark.parametrize(
    "changes",
    [
        [UPDATE, "update t set email = 'z' where id = 4"],
        [LOSE],
        [UPDATE, "update t set id = 40 where id = 4"],
        # The source's row now has a value that the replica still has in another row.
        [UPDATE, "delete from t where id = 5", "update t set email = 'e' where id = 4"],
        [f"{MINIMAL} {UPDATE}", f"{MINIMAL} update t set v = v + 1 where id = 4"],
        [f"{MINIMAL} {LOSE}"],
    ],
    ids=["updated", "deleted", "moved", "value taken", "minimal update", "minimal delete"],
)
def test_a_missing_row_is_supplied_outside_of_the_binary_log(mysql_chain, changes):
    chain = mysql_chain(TABLE, gtids=len(changes) == 1)
    source, target = stop(chain, LOSE, *changes, *LATER_WRITES)
    log = target.server.log_position()
    report = unblock(source, target, "--table=t")
    assert written(report) == [("t", "inserted", "4")] and target.server.log_position() == log
    assert "START REPLICA" in report.summary["message"] and chain.errors()
    resume(chain)


@pytest.mark.parametrize("parallel", [False, True])
def test_a_row_that_was_lost_as_soon_as_it_came_is_supplied(mysql_chain, parallel):
    chain = mysql_chain(TABLE, parallel=parallel)
    source, target = chain.databases
    source.run("insert into t values (8, 0, null), (9, 0, null)")
    wait_for(lambda: target.run("select 1 from t where id = 9"))
    stop(chain, "delete from t where id = 9", "update t set v = 1 where id = 9", *LATER_WRITES)
    assert written(unblock(source, target, "--table=t")) == [("t", "inserted", "9")]
    again = diff(source, target, "--table=t", NO_TIMEOUT)
    assert again.rows == [] and "START REPLICA" in again.refused("replication_stopped")
    resume(chain)


@pytest.mark.parametrize("image", ["full", "minimal"])
def test_rows_of_any_type_are_supplied_for_a_delete(mysql_chain, image):
    chain = mysql_chain(
        """create table t(id varchar(9) primary key, n decimal(6,2) not null unique,
        f float not null, s varchar(5) not null unique, e enum('x', 'y') not null, j json not null,
        b blob not null, d date not null, at timestamp(3) not null, span time not null,
        g int as (n * 2));
        insert into t (id, n, f, s, e, j, b, d, at, span) values
        ('a', 1.5, 0.1, 'é', 'y', '[1]', x'00ff', '2020-02-29', '2020-01-01 10:00:00.5', '-30:00'),
        ('b', 2.5, 0.2, 'o', 'x', '{}', '', '1999-01-01', '2021-01-01', '01:00')"""
    )
    source, target = stop(chain, "delete from t", f"set binlog_row_image = {image}; delete from t")
    assert written(unblock(source, target)) == [("t", "inserted", "a"), ("t", "inserted", "b")]
    resume(chain)


def test_missing_rows_of_several_tables_are_supplied_by_one_script(mysql_chain):
    chain = mysql_chain(f"{TABLE}; {CHILD}; insert into u values (1, 4)")
    both = f"begin; {UPDATE}; update u set t = 2; commit"
    source, target = stop(chain, f"{LOSE}; delete from u", both)
    run_script(target, reckon("repair", source, target, "--sql", NO_TIMEOUT).stdout)
    resume(chain)


def test_a_missing_parent_is_supplied_and_can_be_taken_back(mysql_chain):
    chain = mysql_chain(f"{TABLE}; {CHILD}")
    source, target = stop(chain, LOSE, "insert into u values (1, 4)")
    before = contents(target)
    assert undo(target, unblock(source, target)).status == 0 and contents(target) == before
    assert written(unblock(source, target)) == [("t", "inserted", "4")]
    resume(chain)


@pytest.mark.parametrize(
    "later",
    [
        "set binlog_format = statement; update t set v = v + 1",
        f"{MINIMAL} update t set id = 40 where id = 4",
    ],
    ids=["statement", "key change"],
)
def test_a_row_is_not_supplied_if_later_changes_may_not_make_it_right(mysql_chain, later):
    source, target = stop(mysql_chain(TABLE), LOSE, f"{MINIMAL} {UPDATE}", later)
    before = contents(target)
    report = unblock(source, target, "--table=t")
    assert ("unsure", "4") in report.skipped and "nothing was written" in report.stderr
    assert (report.status, contents(target)) == (2, before)


def test_no_blocking_row_is_written_if_another_has_no_remedy(mysql_chain):
    both = f"{MINIMAL} begin; {INSERT}; update t set id = 40 where id = 4; commit"
    source, target = stop(mysql_chain(TABLE), f"{INSERT}; {LOSE}", both)
    before = contents(target)
    report = unblock(source, target, "--table=t")
    assert ("unsure", "4") in report.skipped and "nothing was written" in report.stderr
    assert (report.status, contents(target)) == (2, before)


def test_no_placeholder_is_written_while_a_stray_row_stays(mysql_chain):
    chain = mysql_chain(TABLE)
    both = f"{INSERT}; {LOSE}"
    source, target = stop(chain, both, f"{MINIMAL} begin; {both}; commit")
    report = apply(source, target, "--table=t")
    assert (written(report), report.skipped) == (
        [],
        [("needs_delete", "4"), ("needs_delete", "10")],
    )
    assert len(written(unblock(source, target, "--table=t"))) == 2
    resume(chain)


@pytest.mark.parametrize("gtids", [False, True])
def test_no_row_is_removed_for_a_transaction_that_will_be_skipped(mysql_chain, gtids):
    chain = mysql_chain(TABLE, gtids=gtids)
    source, target = stop(chain, INSERT, INSERT)
    if failed := re.search(r"transaction '([-\w]+:\d+)'", chain.errors()[0]):
        target.run(f"set gtid_next = '{failed[1]}'; begin; commit; set gtid_next = automatic")
    elif gtids:
        # Only MariaDB's error names no GTID.
        target.run(
            f"stop replica; set global gtid_slave_pos = '{source.value('select @@gtid_binlog_pos')}'"
        )
    else:
        target.run("set global sql_slave_skip_counter = 1")
    source.run(UPDATE)
    report = unblock(source, target, "--table=t")
    assert written(report) == [] and "so no row is named" in report.stderr
    resume(chain)


@pytest.mark.parametrize(
    "meanwhile, complaint",
    [
        ("set global sql_slave_skip_counter = 1; start replica", "moved on"),
        ("set global sql_slave_skip_counter = 1", "told to skip"),
        ("stop replica; reset replica all", "replication has changed during the repair"),
    ],
    ids=["skipped", "about to be skipped", "promoted"],
)
def test_the_write_is_rolled_back_if_replication_changes(mysql_chain, meanwhile, complaint):
    chain = mysql_chain(TABLE, gtids=False)
    gate = "create trigger gate after insert on t for each row do get_lock('gate', 60)"
    source, target = stop(chain, f"{LOSE}; {gate}", LOSE)
    with closing(target.connect()) as keeper, keeper.cursor() as cursor:
        cursor.execute("do get_lock('gate', 0)")
        client = start("repair", source, target, "--apply", "--fire-triggers", "--format=jsonl")
        waiting = "select 1 from information_schema.processlist where state = 'User lock'"
        wait_for(lambda: target.run(waiting))
        target.run(meanwhile)
        if "start" in meanwhile:
            chain.catch_up()
    report = finish(client)
    assert complaint in report.stderr and written(report) == []
    assert "source:" not in report.stderr and contents(target) == contents(source)
    if "told" in complaint:
        # The server is shared, and must not be left with its counter set.
        resume(chain)
