"""Replication between MariaDB or MySQL servers, in the shapes that people run."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pymysql
from harness.mysql import MYSQLD, Mysql, MysqlServer
from harness.programs import wait_for

# MariaDB always has GTIDs, and ignores these.
GTIDS = ["--loose-gtid-mode=on", "--loose-enforce-gtid-consistency=on"]
# A server that can take any place in a chain.
RELAY = ["--log-bin=log", "--log-slave-updates", "--binlog-format=row"]


def chain(servers: Sequence[MysqlServer], script: str, gtids: bool = True) -> list[Mysql]:
    """Makes each server a replica of the one before, and a database that all of them have."""
    for primary, replica in itertools.pairwise(servers):
        replica.replicate(primary, gtids=gtids)
    first = servers[0].create()
    first.run(script)
    catch_up(*servers)
    return [Mysql(server, first.name) for server in servers]


def catch_up(*servers: MysqlServer) -> None:
    """Waits until each server of a chain has applied all that the one before it has logged."""
    for primary, replica in itertools.pairwise(servers):
        end = primary.log_position()

        def has_applied() -> bool:
            assert not (error := replication_error(replica)), error
            status = replica.replica_status()
            return (status["Relay_Source_Log_File"], status["Exec_Source_Log_Pos"]) >= end

        wait_for(has_applied, pause=0.05)


def replication_error(replica: MysqlServer) -> str:
    """Why it has stopped applying, or nothing if it has not."""
    status = replica.replica_status()
    if status["Replica_SQL_Running"] == "Yes":
        return ""
    return f"stopped with error {status['Last_SQL_Errno']}: {status['Last_SQL_Error']}"


def switch_over(old: MysqlServer, new: MysqlServer, gtids: bool = True) -> None:
    """Promotes the replica `new`, and makes its primary `old` a replica of it."""
    catch_up(old, new)
    new.admin.run("stop replica; reset replica all")
    if old.is_mariadb:
        old.admin.run("set global gtid_slave_pos = @@gtid_binlog_pos")
    old.replicate(new, gtids=gtids)


def apply_in_parallel(server: MysqlServer) -> None:
    """For when it next starts to replicate.

    MySQL, which has four workers by default, then lets them commit in any order. MariaDB gets four
    workers, which keep the order.
    """
    mariadb, mysql = "slave_parallel_threads = 4", "replica_preserve_commit_order = off"
    server.admin.run(f"set global {mariadb if server.is_mariadb else mysql}")


@contextmanager
def commits_held(primary: MysqlServer) -> Iterator[None]:
    """Each commit reaches the replicas at once, and the primary's readers when the block ends.

    It waits for a semi-synchronous acknowledgement, which no replica has been told to give.
    """
    prefix = "rpl_semi_sync_master" if primary.is_mariadb else "rpl_semi_sync_source"
    if not primary.admin.run(f"show variables like '{prefix}_enabled'"):
        primary.unlogged(f"install plugin {prefix} soname 'semisync_source.so'")
    primary.admin.run(
        f"""set global {prefix}_wait_point = 'AFTER_SYNC', {prefix}_timeout = 120000;
        set global {prefix}_enabled = on"""
    )
    try:
        yield
    finally:
        primary.admin.run(f"set global {prefix}_enabled = off")


def group(start: Callable[..., MysqlServer], script: str) -> list[Mysql]:
    """Starts a MySQL replication group of a primary and a secondary, with a database on both."""
    settings = {
        "group-name": uuid.uuid4(),
        "start-on-boot": "off",
        "communication-stack": "MYSQL",
        "local-address": "127.0.0.1:{port}",
    }
    options = [f"--loose-group-replication-{name}={value}" for name, value in settings.items()]
    options += [*GTIDS, "--plugin-load-add=group_replication.so", "--report-host=127.0.0.1"]
    primary, secondary = (start(*options, on_loopback=True) for _ in range(2))
    for member in primary, secondary:
        member.admin.run(
            f"""set global group_replication_bootstrap_group = {member is primary},
            group_replication_group_seeds = '127.0.0.1:{primary.port}';
            start group_replication user = 'root'"""
        )
    first = primary.create()
    first.run(f"{script}; create database ready")
    wait_for(lambda: secondary.admin.run("show databases like 'ready'"))
    return [first, Mysql(secondary, first.name)]


def limited_user(database: Mysql, rights: str = "select") -> str:
    """The URL of a user with rights on this database alone, who so cannot see replication."""
    name = f"limited_{database.name}"
    database.server.unlogged(
        f"""create user if not exists {name}@localhost;
        grant {rights} on {database.name}.* to {name}@localhost"""
    )
    return database.url(name)


class MysqlPool:
    """Lends servers and takes them back, since one is far quicker to reset than to start.

    A borrower may use all of this file on them, `read_only` and `gtid_domain_id`.
    Other settings are not reset.
    Several threads may borrow at once.
    """

    def __init__(self, program: Path = MYSQLD, options: Sequence[str] = RELAY) -> None:
        self.program = program
        self.options = options
        self.idle: list[MysqlServer] = []
        self.started = ExitStack()

    def close(self) -> None:
        self.started.close()

    @contextmanager
    def lend(self, count: int, gtids: bool) -> Iterator[list[MysqlServer]]:
        """Servers that have no database, no history and no source."""
        servers = [self._take() for _ in range(count)]
        for server in servers:
            _set_gtid_mode(server, gtids)
        try:
            yield servers
        finally:
            for server in servers:
                server.admin.run("stop replica; reset replica all")
            for server in servers:
                _reset(server)
            self.idle += servers

    def _take(self) -> MysqlServer:
        with suppress(IndexError):
            return self.idle.pop()
        server = MysqlServer(*self.options, on_loopback=True, program=self.program)
        return self.started.enter_context(server)


def _reset(server: MysqlServer) -> None:
    server.admin.run("set global read_only = off")
    # A former replica's session would keep a file of the binary log in use.
    for (session,) in server.admin.run(
        "select id from information_schema.processlist where user = 'feed'"
    ):
        with suppress(pymysql.MySQLError):
            server.admin.run(f"kill {session}")
    for (name,) in server.admin.run("show databases like 'db%'"):
        server.admin.run(f"drop database {name}")
    if server.is_mariadb:
        server.admin.run(
            "reset master; set global gtid_slave_pos = '', slave_parallel_threads = 0, gtid_domain_id = 0"
        )
    else:
        server.admin.run(
            "reset binary logs and gtids; set global replica_preserve_commit_order = 1"
        )


def _set_gtid_mode(server: MysqlServer, on: bool) -> None:
    """A running MySQL changes its mode one step at a time."""
    steps = ["OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"][:: 1 if on else -1]
    if server.is_mariadb or server.admin.value("select @@gtid_mode") == steps[-1]:
        return
    server.admin.run("set global enforce_gtid_consistency = on")
    for step in steps[1:]:
        server.admin.run(f"set global gtid_mode = {step}")
    server.admin.run(f"set global enforce_gtid_consistency = {on}; reset binary logs and gtids")
