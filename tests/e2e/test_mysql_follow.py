"""Following MySQL and MariaDB: all that the binary log carries. RECKON_SEED draws the workload."""

import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from e2e.mysql_following import TABLE
from e2e.test_follow import FOLLOW, following, scans
from harness.mysql import FOLLOWABLE, MARIADB, MYSQLD
from harness.mysql_topology import GTIDS, catch_up, chain, commits_held
from harness.programs import wait_for
from harness.replication import Writer

SEED = int(os.environ.get("RECKON_SEED", 1))
MANY_LABELS = ",".join(f"'l{i}'" for i in range(300))
MANY_MEMBERS = ",".join(f"'m{i}'" for i in range(64))

# Types that can be keys, each with three values or more.
KEY_TYPES = {
    "tinyint": ["-128", "127", "0"],
    "smallint unsigned": ["65535", "0", "256"],
    "mediumint": ["-8388608", "8388607", "-1"],
    "int unsigned zerofill": ["4294967295", "7", "0"],
    "bigint": ["-9223372036854775808", "9223372036854775807", "10"],
    "bigint unsigned": ["18446744073709551615", "18446744073709551614", "1"],
    "decimal(65,30)": ["-" + "9" * 35 + "." + "9" * 30, "0." + "0" * 29 + "1", "0", "1000000000"],
    "decimal(4,0)": ["-9999", "20", "0"],
    "bit(64)": ["18446744073709551615", "0", "256"],
    "bit(9)": ["511", "0", "1"],
    "year": ["0", "1901", "2155"],
    "date": ["'0000-00-00'", "'9999-12-31'", "'2024-00-05'", "'0001-01-01'"],
    "time": ["'-838:59:59'", "'838:59:59'", "'00:00:00'"],
    "time(1)": ["'-00:00:00.5'", "'-01:00:00'", "'100:00:00.1'"],
    "time(4)": ["'-00:00:01.0001'", "'23:59:59.9999'", "'-00:00:00.0001'"],
    "time(6)": ["'-12:00:00.000001'", "'00:00:00.999999'", "'-838:59:59'"],
    "datetime": ["'0000-00-00 00:00:00'", "'9999-12-31 23:59:59'", "'1000-01-01 00:00:01'"],
    "datetime(3)": ["'2024-02-29 12:00:00.12'", "'2024-02-00 01:02:03.004'", "'1969-12-31'"],
    "timestamp(6) default 0": ["0", "'1970-01-02 00:00:00.000001'", "'2038-01-18 00:00:00'"],
    "char(100)": ["'é  '", "''", "repeat('😀', 100)"],
    "varchar(10)": ["'it''s '", "'\\0'", "'Ünï'"],
    "varchar(300) charset utf8mb3": ["repeat('é', 300)", "'a'", "'\\\\'"],
    "varchar(5) charset latin1": ["'€'", "'ÿ'", "_latin1 x'81'"],
    "char(5) charset koi8r": ["'жук'", "'a'", "'я '"],
    "binary(4)": ["x'00'", "x'ff0001'", "'a '"],
    "varbinary(300)": ["''", "x'0000'", "repeat(x'ff', 300)"],
    "enum('a''b','2','1','c\\\\,d')": ["'a''b'", "'1'", "'2'", "'c\\\\,d'"],
    f"enum({MANY_LABELS})": ["'l299'", "'l0'", "'l255'"],
    f"set({MANY_MEMBERS})": ["''", "'m0,m63'", "'m8'"],
}
OTHER_TYPES = {
    "float": ["16777216", "-0.1"],
    "double": ["1e300", "5e-324"],
    "tinyblob": ["x'00ff'", "''"],
    "text charset gbk": ["'汉'", "repeat('字', 500)"],
    "mediumblob": ["repeat('m', 70000)", "'m'"],
    "longtext": ["'long'", "''"],
    "json": ["""'{"a": [1, 2.5], "b": "%s"}'""" % ("x" * 300), "'{\"a\": null}'"],
    "geometry": ["point(1, 2)", "st_geomfromtext('linestring(0 0, 1 1)')"],
}
if MYSQLD == MARIADB:
    KEY_TYPES["uuid"] = [
        "'123e4567-e89b-12d3-a456-426655440000'",
        "'00000000-0000-0000-0000-000000000000'",
        "'f47ac10b-58cc-4372-a567-0e02b2c3d479'",
    ]
    OTHER_TYPES["inet6"] = ["'::1'", "'1::'"]
    OTHER_TYPES["varchar(300) compressed"] = ["repeat('c', 300)", "'c'"]
    OTHER_TYPES["blob compressed"] = ["repeat('c', 3000)", "''"]
LENIENT = "set sql_mode = ''"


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
    follower, scanner = fleet("follower", "scanner")
    follower.configure(database, 'tables = ["*"]\nfollow = true').start()
    scanner.configure(database, 'tables = ["*"]').start()

    def scans_after_comparing():
        summaries = follower.reconcile().lines("summary")
        assert len(summaries) == len(tables)
        assert [each for each in summaries if each.get("confirmed_by") != "snapshot"] == []
        return scans(follower)

    before = scans_after_comparing()
    for write in (
        lambda name, values: f"update {name} set k = {values[1]}, v = 1",
        lambda name, values: f"insert into {name}(k) values ({'), ('.join(values[:1] + values[2:])})",
        lambda name, values: f"update {name} set v = 2",
        lambda name, values: f"delete from {name}",
    ):
        scripts = (write(name, values) for name, (_, values) in tables.items())
        database.run(f"{LENIENT}; {'; '.join(scripts)}")
        assert scans_after_comparing() == before


class Workload:
    """Writes to a table that has a column of every type before its key, and a parent."""

    def __init__(self, draw, is_mariadb):
        self.draw = draw
        self.is_mariadb = is_mariadb
        self.types = list((KEY_TYPES | OTHER_TYPES).items())
        self.last_id = 0

    def schema(self):
        columns = ", ".join(f"c{i} {type}" for i, (type, _) in enumerate(self.types))
        return f"""{LENIENT}; create table parent(id int primary key);
            insert into parent values {", ".join(f"({i})" for i in range(1000))};
            create table t({columns}, doc json, twice int as (c0 * 2), parent int, id int primary key,
                foreign key (parent) references parent(id) on delete cascade);
            {"; ".join(self.insert() for _ in range(20))}"""

    def values(self, count):
        chosen = self.draw.sample(range(len(self.types)), count)
        return ", ".join(f"c{i} = {self.draw.choice([*self.types[i][1], 'null'])}" for i in chosen)

    def insert(self):
        self.last_id += 1
        return f"""insert into t set {self.values(len(self.types) - 3)}, id = {self.last_id},
            doc = json_object('n', 1, 'pad', repeat('p', 200)), parent = {self.last_id % 1000}"""

    def write(self):
        some = f"where id >= {self.draw.randint(1, self.last_id)} order by id limit"
        self.last_id += 1
        fresh = self.last_id
        return self.draw.choice(
            [
                self.insert(),
                self.insert(),
                # An update that changes nothing may be counted and not logged.
                f"update t set {self.values(3)}, doc = json_set(doc, '$.m', {fresh}) {some} 3",
                f"update t set doc = json_set(doc, '$.n', {fresh}) {some} 2",
                f"update t set id = {fresh} {some} 1",
                f"delete from t {some} 1",
            ]
        )

    def logged(self):
        settings = [f"binlog_row_image = {self.draw.choice(['full', 'minimal', 'noblob'])}"]
        if self.is_mariadb:
            settings += [f"global log_bin_compress = {self.draw.randrange(2)}"]
        else:
            settings += [f"binlog_transaction_compression = {self.draw.randrange(2)}"]
            settings += [f"binlog_row_value_options = {self.draw.randrange(2)}"]
        writes = "; ".join(self.write() for _ in range(6))
        xid = f"'x{self.last_id}'"
        script = self.draw.choice(
            [
                writes,
                f"begin; {writes}; commit",
                f"flush binary logs; {writes}",
                f"xa start {xid}; {writes}; xa end {xid}; xa prepare {xid}; xa commit {xid}",
                f"xa start {xid}; {writes}; xa end {xid}; xa prepare {xid}; xa rollback {xid}",
                f"xa start {xid}; {writes}; xa end {xid}; xa commit {xid} one phase",
            ]
        )
        return f"{LENIENT}; set {', '.join(settings)}; {script}"

    def unlogged(self):
        hidden = self.draw.choice(
            [
                f"set sql_log_bin = 0; {self.insert()}; set sql_log_bin = 1",
                f"begin; {self.insert()}; rollback",
                f"{self.insert()}; delete from parent where id = {self.last_id % 1000}",
                f"set binlog_format = statement; {self.insert()}; set binlog_format = row",
            ]
        )
        return f"{LENIENT}; {self.write()}; {hidden}; {self.write()}"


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

    dumps = "select 1 from information_schema.processlist where command like 'Binlog Dump%'"
    for lose_log in purge, reset:
        table.node.stop()
        wait_for(lambda: not server.admin.run(dumps))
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
    nodes = daemons(str(source).replace(str(servers[0].socket), str(address)), target, FOLLOW)
    before = [following(node) and scans(node) for node in nodes]
    target.run("update t set v = 'drift' where id = 3")
    with Writer(
        source, lambda draw: f"update t set v = '{draw.random()}' where id = 1", pause=0.05
    ):
        for _ in range(3):
            report = nodes[0].reconcile()
            assert report.rows == [("changed", "3")], report
    assert report.lines("row")[0]["cause"] == "written_at_target"
    assert [scans(node) for node in nodes] == before
    catch_up(*servers)

    # The old primary lives on, and so do the connections to it.
    address.unlink()
    address.symlink_to(servers[1].socket)
    wait_for(lambda: scans(nodes[0]) > before[0] and nodes[0].table()["following"])
    target.run("stop replica; update t set v = 'promoted'")
    assert nodes[0].reconcile().status == 0
