"""Builds each draw's topology, on servers that outlast the draw where they can."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from harness.chains import Chain, MysqlChain, StandbyChain, SubscriberChain
from harness.databases import DEBIAN_POSTGRES, POSTGRES, PostgresServer
from harness.mysql import FOLLOWABLE, MARIADB, MYSQLD
from harness.mysql_topology import MysqlPool
from harness.postgres_topology import unsubscribe
from soak.draw import Draw, Engine, Shape

PROGRAMS = {
    Engine.DEBIAN_POSTGRES: DEBIAN_POSTGRES,
    Engine.NEW_POSTGRES: POSTGRES,
    Engine.MARIADB: MARIADB,
    Engine.MYSQL: MYSQLD,
}
LONGEST_CHAIN = 3


class Servers:
    """Starts servers as they are first needed. Several threads may build chains at once."""

    def __init__(self) -> None:
        self.started = ExitStack()
        self.mysql = {
            engine: self.started.enter_context(closing(MysqlPool(PROGRAMS[engine], FOLLOWABLE)))
            for engine in (Engine.MARIADB, Engine.MYSQL)
        }
        self.postgres: dict[Path, list[PostgresServer]] = {}
        self.starting_postgres = threading.Lock()

    def close(self) -> None:
        self.started.close()

    @contextmanager
    def chain(self, draw: Draw, script: str) -> Iterator[Chain[Any]]:
        with ExitStack() as stack:
            chain = self._build(draw, script, stack)
            if draw.shape is Shape.SWITCHED:
                chain.switch_over()
            yield chain

    def _build(self, draw: Draw, script: str, stack: ExitStack) -> Chain[Any]:
        length = LONGEST_CHAIN if draw.shape is Shape.CHAIN else 2
        programs = PROGRAMS[draw.engine]
        if not draw.engine.is_postgres:
            servers = stack.enter_context(self.mysql[draw.engine].lend(length, draw.gtids))
            return MysqlChain(servers, script, draw.gtids, draw.parallel_apply)
        if draw.standbys:
            return StandbyChain(stack, script, length, programs)

        # A subscription belongs to one database, so draws can share servers.
        databases = [server.create() for server in self._shared_postgres(programs)[:length]]
        for database in databases:
            stack.callback(database.server.admin.run, f"drop database {database.name} with (force)")
        chain = stack.enter_context(
            closing(SubscriberChain(databases, script, draw.parallel_apply))
        )
        for database in databases:
            stack.callback(unsubscribe, database)
        stack.callback(chain.delay, 0)
        return chain

    def _shared_postgres(self, programs: Path) -> list[PostgresServer]:
        with self.starting_postgres:
            servers = self.postgres.setdefault(programs, [])
            while len(servers) < LONGEST_CHAIN:
                servers.append(self.started.enter_context(PostgresServer(programs=programs)))
            return servers
