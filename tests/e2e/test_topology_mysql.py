"""What only MySQL and MariaDB have: GTIDs, a binary log that a write may skip, and groups."""

import re
import threading
from contextlib import closing

import pytest
from e2e.repairs import undo
from e2e.topology import (
    AFTER_DRIFT,
    AFTER_WRITES,
    AN_HOUR,
    AT_FIRST,
    DRIFT,
    DRIFTED,
    TABLE,
    WRITES,
    assert_converges,
    assert_found_drift,
    assert_refused,
    assert_repaired_drift,
    drift,
    repair_all,
    rows,
)
from harness.chains import BEAT, beating
from harness.mysql import Mysql
from harness.mysql_topology import catch_up, commits_held, group
from harness.programs import diff, wait_for
from harness.replication import Writer

either_position = pytest.mark.parametrize("gtids", [True, False], ids=["gtids", "offsets"])


def test_gtids_pass_through_the_middle_of_a_chain(mysql_chain, compare):
    chain = mysql_chain(TABLE, length=3)
    first, _, last = chain.databases
    last.run(DRIFT)
    chain.delay(1)
    first.run(WRITES)
    assert_found_drift(compare(first, last), "position")


def test_the_end_of_a_chain_is_repaired_by_gtids_and_its_start_is_not(mysql_chain):
    chain = mysql_chain(TABLE, length=3)
    first, _, last = chain.databases
    last.run(DRIFT)
    chain.delay(1)
    with beating(first):
        first.run(WRITES)
        assert_refused(repair_all(last, first))
        assert_repaired_drift(repair_all(first, last))
    assert_converges(chain, AFTER_WRITES)


@either_position
def test_what_the_middle_of_a_chain_writes_does_not_pass_for_the_sources(mysql_chain, gtids):
    """MariaDB numbers the writes of both in one sequence, so the end seems to be far ahead."""
    chain = mysql_chain(TABLE, length=3, gtids=gtids)
    first, middle, last = chain.databases
    chain.delay(AN_HOUR)
    middle.run("; ".join([BEAT] * 10))
    catch_up(middle.server, last.server)
    first.run(WRITES)
    report = diff(first, last, "--table=t", "--timeout=1s")
    assert (report.status, drift(report)) == (2, []), report
    assert_refused(repair_all(first, last, "--timeout=1s"))
    chain.delay(0)
    assert_converges(chain, AFTER_WRITES)


def test_a_chain_through_which_nothing_has_passed_yet_is_not_unfed(mysql_servers):
    first, middle, last = servers = mysql_servers(3)
    for server in servers:
        server.unlogged(f"create database db_restored; use db_restored; {TABLE}")
    middle.replicate(first, delay=AN_HOUR)
    last.replicate(middle)
    source, target = Mysql(first, "db_restored"), Mysql(last, "db_restored")
    source.run(WRITES)
    report = diff(source, target, "--timeout=1s")
    assert (report.status, drift(report)) == (2, []), report
    assert_refused(repair_all(source, target, "--timeout=1s"))
    assert_refused(repair_all(target, source, "--timeout=1s"))
    assert (rows(source), rows(target)) == (AFTER_WRITES, AT_FIRST)


def test_two_replicas_of_one_primary_have_a_position(mysql_chain, mysql_servers):
    (third,) = mysql_servers(1)
    chain = mysql_chain(TABLE)
    primary, slow = chain.databases
    third.replicate(primary.server)
    chain.delay(1)
    primary.run(WRITES)
    catch_up(primary.server, third)
    quick = Mysql(third, primary.name)
    quick.run(f"set sql_log_bin = 0; {DRIFT}")
    assert_found_drift(diff(quick, slow, "--table=t"), "position")
    primary.run("insert into t values (6, 0)")
    assert_found_drift(diff(slow, quick, "--table=t"), "position")


@either_position
def test_a_former_replica_is_fed_by_nothing(mysql_chain, gtids):
    source, target = mysql_chain(TABLE, gtids=gtids).databases
    target.run("stop replica; reset replica all")
    source.run(DRIFT)
    report = diff(source, target, "--table=t", "--timeout=20s")
    assert (report.status, report.rows) == (1, [("changed", "1")]), report
    assert_repaired_drift(repair_all(source, target, "--timeout=20s"))


@either_position
def test_a_repair_of_a_promoted_primary_and_its_undo_reach_the_replicas(mysql_chain, sqlite, gtids):
    chain = mysql_chain(TABLE, gtids=gtids)
    chain.switch_over()
    promoted = chain.databases[0]
    report = repair_all(sqlite(f"{TABLE}; {WRITES}"), promoted)
    assert report.status == 0, report
    assert_converges(chain, AFTER_WRITES)
    assert undo(promoted, report).status == 0
    assert_converges(chain, AT_FIRST)


@pytest.mark.mysql84
def test_a_repair_of_a_groups_primary_reaches_its_secondary(own_mysql, sqlite):
    primary, secondary = group(own_mysql, TABLE)
    report = repair_all(sqlite(f"{TABLE}; {WRITES}"), primary)
    assert report.status == 0, report
    wait_for(lambda: rows(secondary) == AFTER_WRITES, 20)
    assert diff(primary, secondary).status == 0


@either_position
def test_a_repair_of_a_replica_and_its_undo_stay_out_of_its_log(mysql_chain, gtids):
    source, target = mysql_chain(TABLE, gtids=gtids).databases
    target.run(f"set sql_log_bin = 0; {DRIFT}; insert into t values (9, 9)")
    logged = target.server.log_position()
    report = repair_all(source, target)
    assert (report.status, rows(target)) == (0, AT_FIRST), report

    # The source may be about to insert the key that the repair deleted.
    assert undo(target, report).status == 2 and 9 not in rows(target)
    undo(target, report, "--assume-drained")
    assert (rows(target), target.server.log_position()) == ({**AFTER_DRIFT, 9: 9}, logged)


def test_undo_puts_no_row_back_where_the_user_cannot_see_replication(mysql_chain):
    chain = mysql_chain(TABLE, gtids=False)
    source, target = chain.databases
    target.run("insert into t values (9, 9)")
    report = repair_all(source, target)
    assert undo(chain.limited_user(target), report, "--any-target").status == 2
    assert rows(target) == AT_FIRST


@either_position
def test_a_replica_that_is_ahead_of_its_sources_readers_loses_no_row(mysql_chain, gtids):
    chain = mysql_chain(TABLE, gtids=gtids)
    source, target = chain.databases
    commit = threading.Thread(target=source.run, args=["insert into t values (5, 1)"])
    with commits_held(source.server):
        commit.start()
        wait_for(lambda: 5 in rows(target))
        report = diff(source, target, "--table=t", "--timeout=2s")
        assert (report.status, drift(report)) == (2, []), report
        assert_refused(repair_all(source, target, "--timeout=2s"))
        assert 5 not in rows(source)
    commit.join()
    assert_converges(chain, {**AT_FIRST, 5: 1})


@pytest.mark.mysql84
@either_position
def test_a_transaction_that_later_ones_have_overtaken_is_lag(mysql_chain, gtids):
    chain = mysql_chain(TABLE, gtids=gtids, parallel=True)
    source, target = chain.databases
    with closing(target.connect()) as holder:
        holder.cursor().execute("begin; select v from t where id = 2 for share")
        source.run("update t set v = 1 where id = 2")
        source.run(BEAT)
        wait_for(lambda: target.value("select beats from pulse"))
        report = diff(source, target, "--table=t", "--timeout=2s")
    assert report.refused("replica_behind") and drift(report) == []
    assert diff(source, target, "--table=t").status == 0


@pytest.mark.mysql84
def test_the_refusal_of_a_super_read_only_replica_says_how_to_lift_and_restore_it(mysql_chain):
    source, target = mysql_chain(TABLE).databases
    target.run(f"{DRIFT}; set global super_read_only = on")
    message = repair_all(source, target).refused("access_denied")

    def statements(values):
        return re.findall(rf"SET GLOBAL \w+ = (?:{values})\b", message, re.IGNORECASE)

    target.run("; ".join(statements("OFF|0")))
    assert_repaired_drift(repair_all(source, target))
    target.run("; ".join(statements("ON|1")))
    assert target.query("select @@read_only, @@super_read_only") == [(1, 1)]


COUNTED = TABLE.replace("primary key", "primary key auto_increment")


def test_sampling_does_not_make_the_server_describe_the_table_each_time(mysql_chain):
    chain = mysql_chain(COUNTED)
    source, target = chain.databases

    def described():
        return int(source.query("show global status like 'Com_show_fields'")[0][1])

    target.run(DRIFT)
    chain.delay(2)
    before = described()
    with Writer(source, lambda _: "insert into t(v) values (0)", pause=0.02):
        assert drift(diff(source, target, "--table=t")) == DRIFTED
    assert described() - before <= 3


@pytest.mark.parametrize("change", ["add w int", "add w int invisible"])
def test_a_change_of_schema_between_two_lookups_is_noticed(mysql_chain, change):
    chain = mysql_chain(TABLE)
    source, target = chain.databases
    target.run(DRIFT)
    chain.delay(3)
    source.run(BEAT)
    alter = threading.Timer(1.5, source.run, [f"set sql_log_bin = 0; alter table t {change}"])
    alter.start()
    report = diff(source, target, "--table=t")
    alter.join()
    assert (report.status, drift(report)) == (2, []), report
