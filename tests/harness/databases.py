"""SQLite files, and PostgreSQL servers that listen on a unix socket only."""

import itertools
import os
import re
import secrets
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2
from harness import data_folders

Rows = list[tuple[Any, ...]]
_numbers = itertools.count(1)


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.run("pragma user_version = 1")

    def __str__(self) -> str:
        return f"sqlite:{self.path}"

    def run(self, script: str) -> None:
        with closing(sqlite3.connect(self.path, timeout=30)) as connection:
            connection.executescript(script)

    def connect(self) -> Any:
        return sqlite3.connect(self.path, timeout=30, isolation_level=None)

    def query(self, query: str) -> Rows:
        with closing(self.connect()) as connection:
            return list(connection.execute(query))

    def value(self, query: str) -> Any:
        return self.query(query)[0][0]

    def shell(self) -> list[str]:
        return ["sqlite3", "-bail", str(self.path)]

    def kill_writer(self, script: str) -> None:
        """Runs the script in a process that dies without closing the database."""
        lines = f"{script};\n.system kill -9 $PPID\n"
        assert subprocess.run(self.shell(), input=lines, text=True).returncode == -signal.SIGKILL


class Postgres:
    """One database of a server. As text, it is its URL."""

    def __init__(self, server: "PostgresServer", name: str) -> None:
        self.server = server
        self.name = name

    def __str__(self) -> str:
        return self.url("postgres")

    def url(self, login: str) -> str:
        return f"postgresql://{login}@/{self.name}?host={self.server.home}"

    def connect(self) -> Any:
        connection = psycopg2.connect(str(self))
        connection.autocommit = True
        return connection

    def run(self, script: str) -> Rows:
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            return list(cursor.fetchall()) if cursor.description else []

    def value(self, query: str) -> Any:
        return self.run(query)[0][0]

    def query(self, query: str) -> Rows:
        return self.run(query)

    def shell(self) -> list[str]:
        """The engine's own client, which reads a script and stops at an error."""
        return ["psql", "-qX", "-vON_ERROR_STOP=1", str(self)]

    def rot(self, table: str, old: bytes, new: bytes) -> None:
        """Changes a table's file behind the server's back, as a failing disk would.

        It shows once the page has left the server's buffers.
        """
        file = self.server.data / self.value(f"select pg_relation_filepath('{table}')")
        self.run("checkpoint")
        with file.open("r+b") as heap:
            heap.write(file.read_bytes().replace(old, new))


DEBIAN_POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"))
POSTGRES = Path(os.environ.get("PG_BIN", DEBIAN_POSTGRES))


def postgres_version(programs: Path = POSTGRES) -> int:
    """The major version of the server in this folder."""
    said = subprocess.check_output([programs / "postgres", "--version"], text=True)
    return int(re.findall(r"\d+", said)[0])


class PostgresServer:
    """`programs` is the folder of the server's programs: PG_BIN, or else Debian's newest."""

    SETTINGS = """
        listen_addresses = ''
        fsync = off
        wal_level = logical
        max_wal_size = 4GB
        max_replication_slots = 40
        max_wal_senders = 40
        max_worker_processes = 40
        max_logical_replication_workers = 30
        wal_retrieve_retry_interval = 100ms
        autovacuum = off
        ignore_checksum_failure = on
    """

    def __init__(
        self,
        settings: str = "",
        standby_of: "PostgresServer | None" = None,
        programs: Path = POSTGRES,
    ) -> None:
        self.programs: Path = standby_of.programs if standby_of else programs
        # The server refuses to run as root.
        self.owner = "postgres" if os.geteuid() == 0 else None
        self.home = Path(tempfile.mkdtemp(prefix="reckon-pg-"))
        self.data = self.home / "data"
        if self.owner:
            shutil.chown(self.home, self.owner)
        if standby_of:
            self.call("pg_basebackup", "-R", "-N", "-cfast", "-Upostgres", f"-h{standby_of.home}")
        else:
            data_folders.fill(self.data, self.programs / "postgres", self._initialise)
            self._renew_system_identifier()
        (self.data / "pg_hba.conf").write_text(
            "local all guarded scram-sha-256\nlocal all all trust\nlocal replication all trust\n"
        )
        with (self.data / "postgresql.conf").open("a") as config:
            config.write(f"{self.SETTINGS}\nunix_socket_directories = '{self.home}'\n{settings}\n")
        self.admin = Postgres(self, "postgres")
        self.start()

    def __enter__(self) -> "PostgresServer":
        return self

    def __exit__(self, *_: object) -> None:
        if (self.data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.home)

    def _initialise(self) -> None:
        self.call("initdb", "-N", "-EUTF8", "--locale=C.UTF-8", "-Upostgres")

    def _renew_system_identifier(self) -> None:
        """Servers that share an identifier would pass for a primary and its standby.

        It is the first field of the control file. pg_resetwal then mends that file's checksum, and
        starts a log that bears the new identifier.
        """
        with (self.data / "global/pg_control").open("r+b") as control:
            control.write(secrets.randbits(63).to_bytes(8, sys.byteorder))
        self.call("pg_resetwal", "--force")

    def call(self, program: str, *arguments: str) -> None:
        command = [str(self.programs / program), "-D", str(self.data), *arguments]
        done = subprocess.run(command, user=self.owner, cwd="/", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def start(self) -> None:
        self.call("pg_ctl", "-w", "-l", str(self.home / "log"), "start")

    def stop(self, mode: str = "immediate") -> None:
        self.call("pg_ctl", "-w", "-m", mode, "stop")

    def cpu_seconds(self) -> float:
        """What the sessions that have ended have used."""
        pid = (self.data / "postmaster.pid").read_text().split()[0]
        children = Path(f"/proc/{pid}/stat").read_text().split()[15:17]
        return sum(map(int, children)) / os.sysconf("SC_CLK_TCK")

    def create(self, options: str = "") -> Postgres:
        name = f"db{next(_numbers)}"
        self.admin.run(f"create database {name} {options}")
        return Postgres(self, name)
