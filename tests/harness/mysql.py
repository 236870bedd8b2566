"""MariaDB servers, or MySQL's where MYSQLD names that program."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pymysql
from harness import data_folders
from harness.databases import Rows
from harness.programs import free_port, wait_for

MARIADB = Path("/usr/sbin/mariadbd")
MYSQLD = Path(os.environ.get("MYSQLD", MARIADB))
# What a daemon needs to follow a server. These are MySQL's defaults, and none of MariaDB's.
FOLLOWABLE = ["--log-bin=log", "--binlog-format=row", "--log-slave-updates", "--performance-schema"]
_numbers = itertools.count(1)


class Mysql:
    """One database of a server. As text, it is its URL."""

    def __init__(self, server: "MysqlServer", name: str) -> None:
        self.server = server
        self.name = name

    def __str__(self) -> str:
        return self.url("root")

    def url(self, login: str) -> str:
        return f"mysql://{login}@localhost/{self.name}?socket={self.server.socket}"

    def connect(self) -> Any:
        return pymysql.connect(
            unix_socket=str(self.server.socket),
            user="root",
            database=self.name,
            autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )

    def run(self, script: str) -> Rows:
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(script.strip("; \n"))
            rows = list(cursor.fetchall())
            while cursor.nextset():
                rows = list(cursor.fetchall())
            return rows

    def value(self, query: str) -> Any:
        return self.run(query)[0][0]

    def query(self, query: str) -> Rows:
        return self.run(query)

    def shell(self) -> list[str]:
        return ["mariadb", "--no-defaults", "-uroot", f"--socket={self.server.socket}", self.name]


class MysqlServer:
    """It listens on a unix socket, and with `on_loopback` on a port too.

    Apart from sizes and syncing it has its own defaults. So MySQL has a binary log and no GTIDs, and
    MariaDB has no binary log. In an option, `{port}` stands for its port.
    """

    # These make a server cheap to start and to leave idle. Each engine ignores the other's.
    SMALL = [
        "--innodb-buffer-pool-size=32M",
        "--innodb-flush-log-at-trx-commit=0",
        "--innodb-flush-method=nosync",
        "--innodb-doublewrite=0",
        "--innodb-use-native-aio=0",
        "--sync-binlog=0",
        "--loose-innodb-log-writer-threads=off",
        "--loose-performance-schema-digests-size=200",
        "--loose-performance-schema-error-size=0",
        "--loose-performance-schema-events-statements-history-long-size=100",
        "--loose-mysqlx=off",
    ]

    def __init__(self, *options: str, on_loopback: bool = False, program: Path = MYSQLD) -> None:
        self.is_mariadb = program == MARIADB
        self.home = Path(tempfile.mkdtemp(prefix="reckon-my-"))
        self.socket = self.home / "socket"
        common = [
            "--no-defaults",
            f"--datadir={self.home}/data",
            f"--tmpdir={self.home}",
            "--innodb-log-file-size=16M" if self.is_mariadb else "--innodb-redo-log-capacity=16M",
            *self.SMALL,
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]
        data_folders.fill(self.home / "data", program, lambda: self._initialise(program, common))
        self.port = free_port() if on_loopback else 0
        network = ["--bind-address=127.0.0.1", f"--port={self.port}"]
        self.command = [
            str(program),
            *common,
            f"--socket={self.socket}",
            f"--log-error={self.home}/log",
            f"--server-id={next(_numbers)}",
            "--character-set-server=utf8mb4",
            *(network if on_loopback else ["--skip-networking"]),
            *(option.replace("{port}", str(self.port)) for option in options),
        ]
        self.admin = Mysql(self, "mysql")
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL)
        wait_for(self._is_up)

    def restart(self) -> None:
        self.process.terminate()
        self.process.wait()
        self._start()

    def __enter__(self) -> "MysqlServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.home)

    def _initialise(self, program: Path, options: list[str]) -> None:
        command = [str(program), *options, "--initialize-insecure", "--skip-log-bin"]
        if self.is_mariadb:
            root = "--auth-root-authentication-method=normal"
            command = ["mariadb-install-db", *options, root, "--skip-test-db"]
        subprocess.run(command, check=True, capture_output=True)
        # Without this file, each copy of the folder makes up a server UUID of its own.
        (self.home / "data/auto.cnf").unlink(missing_ok=True)

    def _is_up(self) -> bool:
        assert self.process.poll() is None, (self.home / "log").read_text()
        with suppress(pymysql.OperationalError):
            return bool(self.admin.run("select 1"))
        return False

    def create(self) -> Mysql:
        name = f"db{next(_numbers)}"
        self.admin.run(f"create database {name}")
        return Mysql(self, name)

    def unlogged(self, script: str) -> None:
        """Runs a script that no replica of this server gets."""
        self.admin.run(f"set sql_log_bin = 0; {script}")

    def log_position(self) -> tuple[str, int]:
        """The file and offset at which its binary log ends."""
        status = self.admin.run(f"show {'master' if self.is_mariadb else 'binary log'} status")
        return status[0][0], status[0][1]

    def replica_status(self) -> dict[str, Any]:
        """Empty unless it is a replica. The fields have MySQL's names, on MariaDB too."""
        with closing(self.admin.connect()) as connection:
            cursor = connection.cursor(pymysql.cursors.DictCursor)
            cursor.execute("show replica status")
            fields = (cursor.fetchone() or {}).items()
        return {k.replace("Master", "Source").replace("Slave", "Replica"): v for k, v in fields}

    def replicate(self, primary: "MysqlServer", delay: int = 0, gtids: bool = True) -> None:
        """The primary listens on loopback, and has a binary log.

        With GTIDs, which MySQL must have turned on, it gets all that it lacks. Without, it gets what
        the primary logs from now on.
        """
        primary.unlogged(
            """create user if not exists feed@'127.0.0.1';
            grant replication slave on *.* to feed@'127.0.0.1'"""
        )
        if gtids:
            start = ["use_gtid = slave_pos" if self.is_mariadb else "auto_position = 1"]
        else:
            file, offset = primary.log_position()
            by_file = "use_gtid = no" if self.is_mariadb else "auto_position = 0"
            start = [by_file, f"log_file = '{file}'", f"log_pos = {offset}"]
        address = ["host = '127.0.0.1'", f"port = {primary.port}", "user = 'feed'"]
        self._change_source(*address, *start, f"delay = {delay}")

    def delay(self, seconds: int) -> None:
        """Makes this replica apply each transaction so long after its commit."""
        self._change_source(f"delay = {seconds}")

    def _change_source(self, *settings: str) -> None:
        prefix, name = ("master", "master") if self.is_mariadb else ("source", "replication source")
        listed = ", ".join(f"{prefix}_{each}" for each in settings)
        self.admin.run(f"stop replica; change {name} to {listed}; start replica")
        wait_for(lambda: bool(self.replica_status()["Replica_IO_Running"] == "Yes"))
