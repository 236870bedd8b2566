"""What one seed stands for."""

import random
from dataclasses import dataclass
from enum import Enum


class Engine(Enum):
    DEBIAN_POSTGRES = "postgres15"
    NEW_POSTGRES = "postgres18"
    MARIADB = "mariadb"
    MYSQL = "mysql8.4"

    @property
    def is_postgres(self) -> bool:
        return self in (Engine.DEBIAN_POSTGRES, Engine.NEW_POSTGRES)


class Shape(Enum):
    PAIR = "pair"
    # Three servers, of which the two ends are compared.
    CHAIN = "chain"
    # A pair whose primary was once the replica.
    SWITCHED = "switched"


class Traffic(Enum):
    # A few rows that never hold one value twice.
    HOT = "hot"
    FLIPPING = "flipping"
    # Rows that come, and soon go.
    QUEUE = "queue"
    # Thousands of rows that flip, which is more than Confirm samples at once.
    CROWD = "crowd"


class Stoppage(Enum):
    """The row on which the last replica's applier stops."""

    STRAY_ROW = "stray"
    # A stray row that equals the one which the primary inserts.
    EQUAL_ROW = "equal"
    MISSING_ROW = "missing"


@dataclass(frozen=True)
class Draw:
    seed: int
    engine: Engine
    shape: Shape
    # PostgreSQL's physical replication, in place of its logical.
    standbys: bool
    gtids: bool
    delay_seconds: float
    parallel_apply: bool
    # Reckon's user may read and write the tables, and do nothing else.
    little_privilege: bool
    traffic: tuple[Traffic, ...]
    # The writes come just before each run, and the source is quiet during it.
    bursts: bool
    asynchronous_commits: bool
    drifted_rows: int
    # The replicas log writes of their own, and so have GTIDs that the primary lacks.
    errant_writes: bool
    stoppage: Stoppage | None
    # Daemons follow both ends, and compare them too.
    followed: bool

    @property
    def needs_heartbeat(self) -> bool:
        """Whether the two sides share no position, as far as their user knows."""
        return self.shape is Shape.CHAIN and not self.gtids and not self.standbys

    @property
    def heartbeat_may_overtake(self) -> bool:
        """Only MySQL's parallel workers commit out of order."""
        return self.needs_heartbeat and self.parallel_apply and self.engine is Engine.MYSQL

    def __str__(self) -> str:
        traits = [name for name, value in vars(self).items() if value is True]
        return " ".join(
            [
                f"seed {self.seed}: {self.engine.value} {self.shape.value}",
                *traits,
                *(each.value for each in self.traffic),
                *([f"stopped={self.stoppage.value}"] if self.stoppage else []),
                f"delay={self.delay_seconds}s drift={self.drifted_rows}",
            ]
        )


def draw(seed: int) -> Draw:
    """Any twelve seeds in a row give each engine a plain draw, a stopped one and a followed one."""
    dice = random.Random(seed)
    engine = list(Engine)[seed % len(Engine)]
    theme = ["plain", "stopped", "followed"][seed // len(Engine) % 3]
    # The others need to read the log, which takes privileges and logical replication.
    is_plain = theme == "plain"

    def chance(probability: float, applies: bool = True) -> bool:
        return dice.random() < probability and applies

    standbys = chance(0.45, engine.is_postgres and is_plain)
    stoppages = [Stoppage.STRAY_ROW, Stoppage.EQUAL_ROW]
    # A subscriber does not stop on a missing row. Elsewhere it is half of the stops.
    if not engine.is_postgres:
        stoppages += [Stoppage.MISSING_ROW] * 2
    is_stopped = theme == "stopped" or chance(0.5, not is_plain)
    # Only damage to its files makes a standby drift.
    drifted_rows = 0 if standbys else dice.choice([0, 1, 3, 8])
    return Draw(
        seed=seed,
        engine=engine,
        shape=dice.choice(list(Shape)),
        standbys=standbys,
        gtids=chance(0.5, not engine.is_postgres),
        # MySQL and MariaDB count a delay in whole seconds.
        delay_seconds=dice.choice([0, 0.2, 1] if engine.is_postgres else [0, 1, 1]),
        parallel_apply=chance(0.4, engine is not Engine.DEBIAN_POSTGRES and not standbys),
        little_privilege=chance(0.45, is_plain),
        # A crowd is costly, and is hard only where rows have no versions.
        traffic=tuple(
            each
            for each in Traffic
            if (chance(0.12, not engine.is_postgres) if each is Traffic.CROWD else chance(0.6))
        ),
        bursts=chance(0.35),
        asynchronous_commits=chance(0.4, engine.is_postgres),
        drifted_rows=drifted_rows,
        errant_writes=chance(0.4, not engine.is_postgres),
        stoppage=dice.choice(stoppages) if is_stopped else None,
        followed=theme == "followed",
    )
