"""A database and its replicas in a row, which a test handles alike on every engine."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Generic, TypeVar

from harness import mysql_topology, postgres_topology
from harness.databases import POSTGRES, Postgres, PostgresServer
from harness.mysql import Mysql, MysqlServer
from harness.programs import wait_for
from harness.replication import SlowLink, Writer

PULSE = "create table pulse(id int primary key, beats bigint); insert into pulse values (1, 0)"
BEAT = "update pulse set beats = beats + 1"
HEARTBEAT = "--heartbeat=pulse.beats"

Database = TypeVar("Database", Postgres, Mysql)


def beating(database: Postgres | Mysql) -> Writer:
    """Keeps the table `pulse` growing during a block. So it also keeps the log flushed."""
    return Writer(database, lambda _: BEAT, pause=0.1)


class Chain(ABC, Generic[Database]):
    """Each of `databases` replicates the one before. All have the table `pulse`."""

    databases: list[Database]

    @abstractmethod
    def delay(self, seconds: float) -> None:
        """Makes the first replica lag, and so all that come after it."""

    @abstractmethod
    def errors(self) -> list[str]:
        """What has stopped a replica."""

    @abstractmethod
    def switch_over(self) -> None:
        """Makes the two databases of a pair change places. Nothing may be writing."""

    @abstractmethod
    def limited_user(self, database: Database) -> str:
        """The URL of a user who may read and write the tables, and do nothing else."""

    def catch_up(self) -> None:
        """Waits until every replica has all that the first database has committed."""
        first, replicas = self.databases[0], self.databases[1:]
        first.run(BEAT)
        beats = first.value("select beats from pulse")

        def has_arrived() -> bool:
            assert not (errors := self.errors()), errors
            # A standby passes on what it has not replayed yet.
            return all(each.run(f"select 1 from pulse where beats >= {beats}") for each in replicas)

        wait_for(has_arrived, pause=0.1)


class MysqlChain(Chain[Mysql]):
    def __init__(
        self, servers: Sequence[MysqlServer], script: str, gtids: bool, parallel: bool = False
    ) -> None:
        self.gtids = gtids
        if parallel:
            for server in servers:
                mysql_topology.apply_in_parallel(server)
        self.databases = mysql_topology.chain(servers, f"{PULSE}; {script}", gtids)

    def delay(self, seconds: float) -> None:
        self.databases[1].server.delay(math.ceil(seconds))

    def catch_up(self) -> None:
        """By log position, since a parallel worker can let a beat overtake earlier writes."""
        mysql_topology.catch_up(*(database.server for database in self.databases))

    def errors(self) -> list[str]:
        found = (mysql_topology.replication_error(each.server) for each in self.databases[1:])
        return [error for error in found if error]

    def switch_over(self) -> None:
        old, new = self.databases
        mysql_topology.switch_over(old.server, new.server, self.gtids)
        self.databases.reverse()

    def limited_user(self, database: Mysql) -> str:
        return mysql_topology.limited_user(database, "select, insert, update, delete, trigger")


class SubscriberChain(Chain[Postgres]):
    """PostgreSQL's logical replication, between empty databases on different servers."""

    def __init__(self, databases: Sequence[Postgres], script: str, parallel: bool = False) -> None:
        self.databases = list(databases)
        self.parallel = parallel
        self.links = ExitStack()
        for database in databases:
            database.run(f"{PULSE}; {script}")
        self._subscribe()

    def close(self) -> None:
        """Cuts the first hop. It leaves the subscriptions, which end with their servers."""
        self.links.close()

    def _subscribe(self) -> None:
        first = self.databases[0]
        self.first_hop = self.links.enter_context(closing(SlowLink(first.server.home)))
        for source, target in itertools.pairwise(self.databases):
            via = self.first_hop.folder if source is first else None
            postgres_topology.link(source, target, via, parallel=self.parallel)

    def delay(self, seconds: float) -> None:
        self.first_hop.delay = seconds

    def errors(self) -> list[str]:
        counts = map(postgres_topology.apply_errors, self.databases[1:])
        return [f"a subscription failed {count} times" for count in counts if count]

    def switch_over(self) -> None:
        self.catch_up()
        postgres_topology.unsubscribe(self.databases[1])
        self.databases.reverse()
        self._subscribe()

    def limited_user(self, database: Postgres) -> str:
        return postgres_topology.limited_user(database, "select, insert, update, delete")


class StandbyChain(Chain[Postgres]):
    """PostgreSQL's physical replication, between servers that end with `stack`."""

    def __init__(
        self, stack: ExitStack, script: str, length: int = 2, programs: Path = POSTGRES
    ) -> None:
        servers = [stack.enter_context(PostgresServer(programs=programs))]
        while len(servers) < length:
            servers.append(stack.enter_context(PostgresServer(standby_of=servers[-1])))
        self.databases = [server.admin for server in servers]
        first, last = self.databases[0], self.databases[-1]
        first.run(f"{PULSE}; {script}")
        # A standby cannot make a role of its own.
        postgres_topology.limited_user(first, "select, insert, update, delete")
        wait_for(lambda: last.run("select 1 from pg_class where relname = 'pulse'"))

    def delay(self, seconds: float) -> None:
        standby = self.databases[1]
        standby.run(f"alter system set recovery_min_apply_delay = '{seconds}s'")
        standby.run("select pg_reload_conf()")

    def errors(self) -> list[str]:
        """A standby that cannot replay its log shuts down, and the next query of it fails."""
        return []

    def switch_over(self) -> None:
        old, new = self.databases
        postgres_topology.switch_over(old.server, new.server)
        self.databases.reverse()

    def limited_user(self, database: Postgres) -> str:
        return postgres_topology.limited_user(database)
