"""Following MySQL and MariaDB: all that the binary log carries. RECKON_SEED draws the workload."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from e2e.mysql_following import TABLE, Followed, FollowedTables, follower_url
from e2e.mysql_workload import KEY_TYPES, LENIENT, Workload
from e2e.test_follow import FOLLOW, following, scans
from harness.mysql import FOLLOWABLE
from harness.mysql_topology import GTIDS, catch_up, chain, commits_held
from harness.programs import wait_for
from harness.replication import Writer

SEED = int(os.environ.get("RECKON_SEED", 1))
DUMPS = (
    "select id from information_schema.processlist where command like 'Binlog Dump%' order by id"
)


def test_a_key_of_each_type_is_followed(followable_mysql, fleet):
    database = followable_mysql.create()
    tables = {f"t{i}": typed for i, typed in enumerate(KEY_TYPES.items())}
    for name, (type, values) in tables.items():
        # Every other key has two columns, and none is in the first place.
        key = "k, n" if int(name[1:]) % 2 else "k"
        database.run(
            f"""{LENIENT}; create table {name}(v int, k {type}, n int default 0, primary key ({key}));
            insert into {name}(k) values ({values[0]})"""
        )
    followed = FollowedTables(database, fleet("follower", "scanner"), len(tables))
    for write in (
        lambda name, values: f"update {name} set k = {values[1]}, v = 1",
        lambda name, values: f"insert into {name}(k) values ({'), ('.join(values[:1] + values[2:])})",
        lambda name, values: f"update {name} set v = 2",
        lambda name, values: f"delete from {name}",
    ):
        scripts = (write(name, values) for name, (_, values) in tables.items())
        followed.assert_followed(f"{LENIENT}; {'; '.join(scripts)}")


def test_keys_that_no_statement_names_are_followed(followable_mysql, fleet):
    """A minimal row image holds only what the server takes to be needed."""
    definitions = {
        "stamped": "(id int, at timestamp(6) default now(6) on update now(6), v int, primary key (id, at))",
        "triggered": """(id int primary key, v int);
            create trigger moves before update on triggered for each row set new.id = new.id + 10""",
        "hidden": "(h int invisible default 3, id int primary key, v int)",
        "prefixed": "(id text, v int, primary key (id(1)))",
        "unique_only": "(id int not null unique, v int)",
    }
    if followable_mysql.is_mariadb:
        definitions["versioned"] = "(id int primary key, v int) with system versioning"
        # Where write locks are counted, the second one that this index takes costs a scan.
        if followable_mysql.admin.value("select version()").startswith("10."):
            definitions["hashed"] = "(id int primary key, v blob unique)"
    else:
        definitions["derived"] = "(id int, v int, k int as (id + v) stored primary key)"
        definitions["indexed"] = "(id int primary key, v int, key ((v + 1)))"
    database = followable_mysql.create()
    database.run("; ".join(f"create table {name} {rest}" for name, rest in definitions.items()))
    followed = FollowedTables(database, fleet("follower", "scanner"), len(definitions))
    for write in (
        "insert into {}(id, v) values (100, 1), (200, 2)",
        "update {} set v = v + 5",
        "delete from {} where v = 6",
    ):
        scripts = "; ".join(map(write.format, definitions))
        followed.assert_followed(f"set binlog_row_image = minimal; {scripts}")


def test_followed_state_equals_a_scan_after_any_workload(follow_mysql, followable_mysql, stack):
    print(f"RECKON_SEED={SEED}")
    draw = random.Random(SEED)
    workload = Workload(draw, followable_mysql.is_mariadb)
    if followable_mysql.is_mariadb:
        stack.callback(followable_mysql.admin.run, "set global log_bin_compress = off")
    table = follow_mysql(workload.schema())
    for _ in range(6):
        table.assert_followed(*(workload.logged() for _ in range(4)))
        before = scans(table.node)
        table.database.run(workload.unlogged())
        table.assert_current()
        assert scans(table.node) > before
        table.database.run(draw.choice([workload.logged, workload.unlogged])())
        table.node.stop(signal.SIGKILL)
        table.database.run(draw.choice([workload.logged, workload.unlogged])())
        table.node.start()
        table.assert_current()


@pytest.mark.parametrize("gtids", [True, False], ids=["gtids", "offsets"])
def test_a_replica_is_followed_while_its_daemon_is_killed(gtids, own_mysql, fleet):
    print(f"RECKON_SEED={SEED}")
    servers = [own_mysql(*FOLLOWABLE, *GTIDS * gtids, on_loopback=True) for _ in range(2)]
    workload = Workload(random.Random(SEED), servers[0].is_mariadb)
    source, target = chain(servers, workload.schema(), gtids)
    table = Followed(target, fleet("follower", "scanner"))
    for _ in range(3):
        with Writer(source, lambda _: workload.logged(), pause=0.05) as writer:
            wait_for(lambda: writer.statements >= 3)
            following(table.node.restart(signal.SIGKILL))
        catch_up(*servers)
        table.assert_current()
        source.run(workload.logged())
        catch_up(*servers)
        table.assert_followed("select 1")
    table.assert_scanned(f"{LENIENT}, sql_log_bin = 0; {workload.insert()}")


def test_a_lost_connection_and_a_change_of_checksums_cost_no_scan(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(server=server)
    before = scans(table.node)
    for checksum in "none", "crc32":
        table.assert_followed(
            f"set global binlog_checksum = {checksum}; update t set v = concat(v, '+')"
        )
        (dump,) = wait_for(lambda: server.admin.run(DUMPS))[-1]
        table.database.run(f"kill {dump}; update t set id = id + 10")
        table.assert_current()
    assert scans(table.node) == before


def test_a_restarted_daemon_resumes_without_a_scan(follow_mysql):
    table = follow_mysql()
    for how in signal.SIGTERM, signal.SIGKILL:
        table.assert_followed("update t set v = concat(v, '+')")
        table.node.stop(how)
        table.database.run("flush binary logs; update t set id = id + 10")
        table.node.start()
        table.assert_current()
        assert scans(table.node) == 0


def test_large_events_and_transactions_are_followed(follow_mysql):
    table = follow_mysql("create table t(v longblob, id int primary key)")
    numbers = " union all ".join(f"select {n} as n" for n in range(250))
    table.assert_followed(
        "insert into t values (repeat('x', 17000000), 0)",
        # More rows than one delivery takes.
        f"""delete from t; insert into t
        select '', a.n * 250 + b.n from ({numbers}) a, ({numbers}) b where a.n < 210""",
    )


def test_a_transaction_is_not_held_in_memory(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE, "--loose-binlog-transaction-compression")
    table = follow_mysql("create table t(v longblob, id int auto_increment primary key)", server)
    before = table.node.memory("VmHWM")
    # The log gets 256 images of a megabyte each, and the table keeps one.
    rewrites = (f"update t set v = repeat('{n % 10}', 1 << 20)" for n in range(128))
    table.assert_followed(f"begin; insert into t() values (); {'; '.join(rewrites)}; commit")
    assert table.node.memory("VmHWM") - before < 100 << 20


def test_a_prepared_transaction_counts_from_its_commit(follow_mysql):
    table = follow_mysql()
    prepare = "xa start 'p'; update t set v = concat(v, '+'); xa end 'p'; xa prepare 'p'"
    for decide in "xa commit 'p'", "set sql_log_bin = 0; xa commit 'p'":
        for restarts in False, True:
            table.database.run(prepare)
            table.assert_current()
            if restarts:
                following(table.node.restart())
            table.database.run(decide)
            table.assert_current()


def test_a_transaction_that_was_prepared_before_the_server_started_is_found(
    follow_mysql, own_mysql
):
    """Its writes are in no count, and its commit need not be logged."""
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(server=server)
    table.database.run("xa start 'p'; update t set v = 'xa'; xa end 'p'; xa prepare 'p'")
    server.restart()
    wait_for(lambda: table.node.reconcile().status != 2 and table.node.table()["following"])
    table.assert_scanned("set sql_log_bin = 0; xa commit 'p'")


def test_a_row_is_read_only_once_its_commit_shows(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(server=server)
    before = server.log_position()
    with ThreadPoolExecutor() as threads, commits_held(server):
        threads.submit(table.database.run, "update t set v = 'held'")
        wait_for(lambda: server.log_position() != before)
        # This makes the daemon store what it has read of the log, if it can.
        table.node.reconcile("--timeout=1s")
    table.assert_followed("select 1")


def test_a_purged_or_reset_log_means_a_scan(follow_mysql, own_mysql):
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql(server=server)

    def purge():
        server.admin.run(f"purge binary logs to '{server.log_position()[0]}'")
        return len(server.admin.run("show binary logs")) == 1

    def reset():
        server.admin.run("reset master" if server.is_mariadb else "reset binary logs and gtids")
        return True

    for lose_log in purge, reset:
        table.node.stop()
        wait_for(lambda: not server.admin.run(DUMPS))
        table.database.run("update t set v = concat(v, '+'); flush binary logs")
        wait_for(lose_log)
        table.node.start()
        table.assert_current()
        assert scans(table.node) > 0
        table.assert_followed("update t set v = concat(v, '-')")


def test_a_restarted_server_means_a_scan(follow_mysql, own_mysql):
    """Its count of writes is then zero again, as it was at the scan."""
    server = own_mysql(*FOLLOWABLE)
    table = follow_mysql("create table t(id int primary key, v text)", server)
    table.database.run("set sql_log_bin = 0; insert into t values (1, 'unlogged')")
    server.restart()
    wait_for(lambda: table.node.reconcile().status != 2)
    table.assert_current()
    table.assert_followed("update t set v = 'logged'")


@pytest.mark.parametrize("gtids", [True, False], ids=["gtids", "offsets"])
def test_a_primary_and_its_replica_are_followed_through_a_failover(
    gtids, own_mysql, fleet, daemons, tmp_path
):
    servers = [own_mysql(*FOLLOWABLE, *GTIDS * gtids, on_loopback=True) for _ in range(2)]
    source, target = chain(servers, TABLE, gtids)
    address = tmp_path / "primary"
    address.symlink_to(servers[0].socket)
    first, second = map(follower_url, (source, target))
    nodes = daemons(first.replace(str(servers[0].socket), str(address)), second, FOLLOW)
    before = [following(node) and scans(node) for node in nodes]
    started = int(time.time())
    target.run("update t set v = 'drift' where id = 3")
    ended = time.time()
    with Writer(
        source, lambda draw: f"update t set v = '{draw.random()}' where id = 1", pause=0.05
    ):
        for _ in range(3):
            report = nodes[0].reconcile()
            assert report.rows == [("changed", "3")], report
    (row,) = report.lines("row")
    assert row["cause"] == "written_at_target"
    assert started <= datetime.fromisoformat(row["written_at"]).timestamp() <= ended
    assert [scans(node) for node in nodes] == before
    catch_up(*servers)

    # The old primary lives on, and so do the connections to it.
    address.unlink()
    address.symlink_to(servers[1].socket)
    wait_for(lambda: scans(nodes[0]) > before[0] and nodes[0].table()["following"])
    target.run("stop replica; update t set v = 'promoted'")
    assert nodes[0].reconcile().status == 0
