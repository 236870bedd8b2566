"""The application's writes, and the drift. Both keep a model of the rows that they leave."""

import random

from soak.draw import Draw, Traffic

# The value of each key of the table `t`.
Table = dict[int, int]
# What a replica holds in place of its source's row. None stands for no row.
Drift = dict[int, int | None]

STEADY = range(1, 200)
STRAY = range(200, 300)
HOT = range(300, 303)
FLIPPING = range(400, 430)
QUEUE = range(500, 510)
# The row on which a draw stops replication.
BLOCKING = 600
CROWD = range(1000, 11_000)
CROWD_FLIPS_AT_ONCE = 1000
FIRST_APPENDED = 20_000


class Workload:
    """Draws the statements of one writer. `committed` is the table once all of them have run."""

    def __init__(self, draw: Draw) -> None:
        self.draw = draw
        self.dice = random.Random(f"workload {draw.seed}")
        self.committed: Table = dict.fromkeys([*STEADY, *HOT, *FLIPPING], 0)
        if Traffic.CROWD in draw.traffic:
            self.committed.update(dict.fromkeys(CROWD, 0))
        self.statements = 0

    def schema(self) -> str:
        values = ", ".join(map(str, self.committed.items()))
        return f"create table t(id int primary key, v int); insert into t values {values}"

    def next_statement(self) -> str:
        self.statements += 1
        statement = self._write()
        if self.draw.asynchronous_commits and self.dice.random() < 0.8:
            return f"set local synchronous_commit = off; {statement}"
        return statement

    def _write(self) -> str:
        match self.dice.choice([None, *self.draw.traffic, *self.draw.traffic]):
            case Traffic.HOT:
                return self.set(self.dice.choice(HOT), self.statements)
            case Traffic.FLIPPING:
                return self._flip([self.dice.choice(FLIPPING)])
            case Traffic.CROWD:
                return self._flip(self.dice.sample(CROWD, CROWD_FLIPS_AT_ONCE))
            case Traffic.QUEUE:
                key = self.dice.choice(QUEUE)
                return self.set(key, None if key in self.committed else 0)
        # Every workload appends rows. A repair that takes lag for drift loses one of them, or stops
        # replication by inserting it early.
        return self.set(FIRST_APPENDED + self.statements, 0)

    def _flip(self, keys: list[int]) -> str:
        for key in keys:
            self.committed[key] ^= 1
        return f"update t set v = 1 - v where id in ({', '.join(map(str, keys))})"

    def set(self, key: int, value: int | None) -> str:
        statement = write(key, value, exists=key in self.committed)
        if value is None:
            del self.committed[key]
        else:
            self.committed[key] = value
        return statement


def write(key: int, value: int | None, exists: bool) -> str:
    if value is None:
        return f"delete from t where id = {key}"
    if exists:
        return f"update t set v = {value} where id = {key}"
    return f"insert into t values ({key}, {value})"


def draw_drift(draw: Draw) -> Drift:
    """Differences that no write of the workload heals, and on which replication does not stop."""
    dice = random.Random(f"drift {draw.seed}")
    drift: Drift = {}
    for _ in range(draw.drifted_rows):
        kinds = [(STEADY, -1), (STEADY, None), (STRAY, -1)]
        if draw.engine.is_postgres:
            # A subscriber skips the updates of a row that it lacks, where MySQL would stop.
            kinds.append((FLIPPING, None))
        keys, value = dice.choice(kinds)
        drift[dice.choice(keys)] = value
    return drift
