"""A MySQL or MariaDB replica that has stopped is reported at once, with the row that blocks it."""

from contextlib import closing, contextmanager

import pymysql
import pytest
from e2e.stops import DRIFT, DRIFTED, INSERT, LATER_WRITES, LOSE, NO_TIMEOUT, TABLE, UPDATE
from e2e.stops import blocking, commit_each, others, stop
from harness import mysql_topology
from harness.chains import MysqlChain
from harness.mysql import FOLLOWABLE
from harness.programs import diff, wait_for


@pytest.mark.parametrize("gtids", [True, False])
def test_a_missing_row_is_named_and_drift_is_told_from_lag(mysql_chain, compare, gtids):
    chain = mysql_chain(TABLE, gtids=gtids, parallel=gtids)
    applied = "insert into t values (9, 0, null)"
    report = compare(*stop(chain, f"{LOSE}; {DRIFT}", applied, UPDATE, *LATER_WRITES), NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("missing", "4")], DRIFTED)
    assert "error 1032" in report.summary["message"]
    assert "Can't find record" in report.summary["message"]


@pytest.mark.parametrize(
    "damage, statement, row",
    [
        (LOSE, LOSE, ("missing", "4")),
        (INSERT, INSERT, ("extra", "10")),
        (
            "insert into t values (77, 0, 'X')",
            "insert into t values (9, 0, 'w'), (10, 0, 'x')",
            ("extra", "77"),
        ),
        (
            "update t set email = 'x' where id = 5",
            "update t set email = 'x' where id = 2",
            ("changed", "5"),
        ),
        (LOSE, f"set binlog_row_image = minimal; {UPDATE}", ("missing", "4")),
    ],
    ids=["both lack it", "both have it", "by collation", "changed holder", "minimal image"],
)
def test_each_kind_of_blocking_row_is_named(mysql_chain, damage, statement, row):
    report = diff(*stop(mysql_chain(TABLE), damage, statement), "--table=t", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([row], [])
    assert "unblocks it" in report.summary["message"]


def test_rows_applied_just_before_the_stop_do_not_lag(mysql_chain):
    """MySQL's position then lies before them, since its workers move it only every 300 ms."""
    chain = mysql_chain(TABLE)
    source, target = chain.databases
    source.run("insert into t values (8, 0, null), (9, 0, null)")
    wait_for(lambda: target.run("select 1 from t where id = 9"))
    stop(chain, "delete from t where id > 7", "update t set v = 1 where id = 9")
    report = diff(source, target, "--table=t", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("missing", "9")], [("missing", "8")])


@pytest.mark.parametrize("gtids", [True, False])
def test_a_replica_that_was_started_in_vain_is_still_stopped(mysql_chain, gtids):
    """By file and offset, MariaDB then shows the GTIDs of its relay log as applied."""
    chain = mysql_chain(TABLE, gtids=gtids)
    source, target = stop(chain, f"{LOSE}; {DRIFT}", UPDATE, *LATER_WRITES)
    end = source.server.log_position()[1]
    for _ in range(2):
        target.run("stop replica; start replica")
        wait_for(chain.errors)
        wait_for(lambda: target.server.replica_status()["Replica_IO_Running"] == "Yes")
        wait_for(lambda: target.server.replica_status()["Read_Source_Log_Pos"] == end)
    report = diff(source, target, "--table=t", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("missing", "4")], DRIFTED)


def test_a_statement_that_fails_is_quoted_and_names_no_row(mysql_chain):
    """That is how MariaDB logs by default."""
    mixed = f"set binlog_format = mixed; {INSERT}"
    report = diff(*stop(mysql_chain(TABLE), f"{INSERT}; {DRIFT}", mixed), "--table=t", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], [("unsettled", "1")])
    assert "Duplicate entry '10'" in report.summary["message"]
    assert "binlog_format" in report.summary["message"]


@pytest.mark.mysql84
def test_a_compressed_transaction_is_read(mysql_chain):
    compressed = f"set binlog_transaction_compression = on; {UPDATE}"
    assert blocking(diff(*stop(mysql_chain(TABLE), LOSE, compressed), "--table=t", NO_TIMEOUT)) == [
        ("missing", "4")
    ]


def test_a_missing_parent_is_named_in_its_own_table(mysql_chain):
    chain = mysql_chain(
        f"{TABLE}; create table u(id int primary key, t int, foreign key (t) references t(id))"
    )
    source, target = stop(chain, LOSE, "insert into u values (1, 2), (2, 4)")
    assert blocking(diff(source, target, "--table=t", NO_TIMEOUT)) == [("missing", "4")]
    child = diff(source, target, "--table=u", NO_TIMEOUT)
    assert "error 1452" in child.refused("replication_stopped") and child.rows == []


@pytest.mark.parametrize(
    "statement, cause",
    [
        ("set binlog_format = statement; update t set v = 7 where id = 2", "a statement"),
        ("create index by_v on t(v)", "DDL"),
        ("delete from parent", "cascade"),
    ],
)
def test_a_change_that_names_no_row_leaves_all_unsettled(mysql_chain, statement, cause):
    chain = mysql_chain(
        f"""{TABLE}; create table parent(id int primary key); insert into parent values (1);
        alter table t add p int, add foreign key (p) references parent(id) on delete set null"""
    )
    report = diff(*stop(chain, f"{LOSE}; {DRIFT}", UPDATE, statement), "--table=t", NO_TIMEOUT)
    assert blocking(report) == [("unsettled", "4")]
    assert {row[0] for row in others(report)} == {"unsettled"} and cause in report.summary[
        "message"
    ]


def test_one_transaction_may_be_blocked_in_several_tables(mysql_chain):
    chain = mysql_chain(f"{TABLE}; create table u like t")
    stopped = f"begin; {UPDATE}; insert into u values (1, 1, null); commit"
    source, target = stop(chain, f"{LOSE}; insert into u values (1, 0, null)", stopped)
    assert blocking(diff(source, target, "--table=u", NO_TIMEOUT)) == [("extra", "1")]


def test_a_table_that_neither_differs_nor_blocks_is_the_same(mysql_chain):
    chain = mysql_chain(f"{TABLE}; create table u like t")
    assert diff(*stop(chain, LOSE, UPDATE), "--table=u", NO_TIMEOUT).status == 0


def test_a_view_is_not_judged_by_the_log(mysql_chain):
    chain = mysql_chain(f"{TABLE}; create view w as select * from t")
    report = diff(*stop(chain, LOSE, UPDATE, LATER_WRITES[0]), "--table=w", "--key=id", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], [("unsettled", "2"), ("unsettled", "4")])


def test_a_daemon_quotes_a_value_only_if_it_shares_them(mysql_chain, daemons):
    insert = "insert into t values ({}, 0, 'secret')".format
    source, target = stop(mysql_chain(TABLE), insert(77), insert(10))
    report = daemons(source, target)[0].reconcile(NO_TIMEOUT)
    assert "error 1062" in report.refused("replication_stopped") and "secret" not in report.stdout
    report = daemons(source, target, 'table = "t"\nshare_values = true')[0].reconcile(NO_TIMEOUT)
    assert blocking(report) == [("extra", "77")] and "'secret'" in report.summary["message"]


def test_followed_tables_name_the_row_too(own_mysql, daemons):
    servers = [own_mysql(*FOLLOWABLE, on_loopback=True) for _ in range(2)]
    chain = MysqlChain(servers, TABLE, gtids=False)
    primary, replica = daemons(*chain.databases, 'table = "t"\nfollow = true')
    wait_for(lambda: primary.table().get("following") and replica.table().get("following"))
    stop(chain, f"{LOSE}; {DRIFT}", UPDATE, *LATER_WRITES)
    report = primary.reconcile(NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("missing", "4")], DRIFTED)


def test_the_missing_grant_is_named(mysql_chain):
    source, target = stop(mysql_chain(TABLE), LOSE, UPDATE)
    urls = [mysql_topology.limited_user(each) for each in (source, target)]
    monitor = "slave monitor, binlog monitor" if source.server.is_mariadb else "replication client"
    for each in source, target:
        each.server.unlogged(f"grant {monitor} on *.* to limited_{each.name}@localhost")
    report = diff(*urls, "--table=t", NO_TIMEOUT)
    message = report.refused("replication_stopped")
    assert report.rows == [] and "error 1032" in message
    source.server.unlogged(message.split("run on the primary: ")[1])
    assert blocking(diff(*urls, "--table=t", NO_TIMEOUT)) == [("missing", "4")]


def test_a_receiver_that_has_failed_is_a_stop(mysql_chain):
    source, target = mysql_chain(TABLE, gtids=False).databases
    target.run("stop replica")
    commit_each(source, [UPDATE, "flush binary logs"])
    newest = source.server.log_position()[0]
    purge = f"purge binary logs to '{newest}'; show binary logs"
    wait_for(lambda: source.run("flush engine logs") is not None and len(source.run(purge)) == 1)
    target.run("start replica")
    wait_for(lambda: target.server.replica_status()["Last_IO_Errno"])
    report = diff(source, target, "--table=t", NO_TIMEOUT)
    assert "1236" in report.refused("replication_stopped") and report.rows == []


@contextmanager
def second_channel(replica, primary, name):
    primary.unlogged(
        "create user if not exists feed@'127.0.0.1'; grant replication slave on *.* to feed@'127.0.0.1'"
    )
    file, offset = primary.log_position()
    settings = ["host = '127.0.0.1'", f"port = {primary.port}", "user = 'feed'"]
    settings += [f"log_file = '{file}'", f"log_pos = {offset}"]
    if replica.is_mariadb:
        channel = f"'{name}'"
        change = (
            f"change master {channel} to master_use_gtid = no, master_{', master_'.join(settings)}"
        )
    else:
        channel = f"for channel '{name}'"
        change = f"change replication source to source_{', source_'.join(settings)} {channel}"
    replica.admin.run(f"{change}; start replica {channel}")
    try:
        yield
    finally:
        reset = (
            f"reset replica {channel} all" if replica.is_mariadb else f"reset replica all {channel}"
        )
        replica.admin.run(f"stop replica {channel}; {reset}")


def failed_channels(replica):
    with closing(replica.admin.connect()) as connection:
        cursor = connection.cursor(pymysql.cursors.DictCursor)
        cursor.execute("show all replicas status" if replica.is_mariadb else "show replica status")
        rows = cursor.fetchall()
    return [row.get("Replica_SQL_Running") or row["Slave_SQL_Running"] for row in rows].count("No")


def test_only_the_channel_from_the_source_counts(mysql_servers, stack):
    primary, replica, other = mysql_servers(3, gtids=False)
    source, target = mysql_topology.chain([primary, replica], TABLE, gtids=False)
    foreign = other.create()
    foreign.run(TABLE)
    stack.enter_context(second_channel(replica, other, "other"))
    foreign.run(UPDATE)
    wait_for(lambda: failed_channels(replica))
    target.run(DRIFT)
    assert diff(source, target, "--table=t", NO_TIMEOUT).rows == DRIFTED
    target.run(LOSE)
    source.run(UPDATE)
    wait_for(lambda: failed_channels(replica) == 2)
    assert blocking(diff(source, target, "--table=t", NO_TIMEOUT)) == [("missing", "4")]


def test_a_replica_further_down_fails_at_once(mysql_chain):
    chain = mysql_chain(TABLE, length=3)
    first, _, last = chain.databases
    last.run(f"set sql_log_bin = 0; {LOSE}")
    first.run(UPDATE)
    wait_for(chain.errors)
    assert "error 1032" in diff(first, last, "--table=t", NO_TIMEOUT).refused("replication_stopped")
