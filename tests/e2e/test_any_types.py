"""Drawn column types and values, on each pair of engines, judged by the engines themselves.

RECKON_TRIALS is the number of tables for each pair, and RECKON_SEED picks them.
"""

import itertools
import os
import random
from dataclasses import dataclass

import pytest
from e2e.holders import FAMILIES, POSTGRES_SETUP, Family, Holder
from e2e.repairs import apply, by_script
from harness.programs import diff

TRIALS = int(os.environ.get("RECKON_TRIALS", 4))
SEED = os.environ.get("RECKON_SEED", "1")
ENGINES = ["postgres", "mysql", "sqlite"]
VALUE_COLUMNS = 7
# What becomes of each row, by its number. The first stays, to show how the target spells its values.
RIGHT, CHANGED, MISSING, EXTRA, MISFIT = range(0, 6), range(6, 13), [13, 14], [15], [16]


@dataclass
class Column:
    name: str
    family: Family
    source: Holder
    target: Holder

    def draw(self, rng, wanted=lambda value: True, in_target=True):
        """A value that the source can hold, and the target can or cannot. None if there is none."""
        drawn = (self.family.draw(rng) for _ in range(200))
        fits = lambda value: self.source.holds(value) and self.target.holds(value) == in_target
        return next((value for value in drawn if fits(value) and wanted(value)), None)

    def options(self):
        roles = {self.source.role, self.target.role}
        # Between two SQLite files, a blob is not the text that it spells.
        by_class = self.source.engine == self.target.engine == "sqlite"
        is_stated = "stated" in roles or "own" not in roles or (by_class and len(roles) > 1)
        return [f"--type={self.name}={self.family.type}"] * is_stated


def draw_column(rng, name, engines):
    while True:
        family = FAMILIES[rng.choice(sorted(FAMILIES))]
        choices = [
            [
                each
                for each in family.holders
                if each.engine == engine and (each.is_key or name != "k")
            ]
            for engine in engines
        ]
        if all(choices):
            return Column(name, family, *map(rng.choice, choices))


class Table:
    """Its key is a row's number, by which the test knows it, and a drawn column."""

    def __init__(self, database, name, columns, side):
        self.database, self.name = database, name
        self.holders = {column.name: getattr(column, side) for column in columns}
        listed = ", ".join(f"{name} {holder.type}" for name, holder in self.holders.items())
        database.run(f"create table {self.name}(n int, {listed}, primary key (k, n))")

    def become(self, rows):
        values = ", ".join(
            f"({n}, {', '.join(holder.literal(row[name]) for name, holder in self.holders.items())})"
            for n, row in rows.items()
        )
        self.database.run(f"delete from {self.name}; insert into {self.name} values {values}")

    def stored(self):
        """Each row as the engine's own client gives it."""
        postgres = self.holders["k"].engine == "postgres"
        rows = self.database.query(
            f"select n, {'t::text' if postgres else 't.*'} from {self.name} t"
        )
        return {row[0]: repr(row) for row in rows}

    def unequal_columns(self, n, row):
        tests = ", ".join(holder.has(name, row[name]) for name, holder in self.holders.items())
        [verdicts] = self.database.query(f"select {tests} from {self.name} where n = {n}")
        return [name for name, verdict in zip(self.holders, verdicts) if not verdict]


def found(report):
    return {int(row["key"]["n"]): row["change"] for row in report.lines("row")}


def try_table(rng, name, databases, columns):
    source, target = (
        Table(database, name, columns, side)
        for database, side in zip(databases, ["source", "target"])
    )
    arguments = [*databases, "--table", name, "--settle=0s"]
    arguments += [option for column in columns for option in column.options()]
    rows = {
        n: {
            c.name: None if n and c.name != "k" and rng.random() < 0.1 else c.draw(rng)
            for c in columns
        }
        for n in range(MISFIT[0] + 1)
    }
    source.become(rows)
    target.become(rows)
    report = diff(*arguments)
    assert report.status == 0, report

    damaged = {n: dict(row) for n, row in rows.items() if n not in MISSING}
    for n, column in zip(CHANGED, columns[1:]):
        right = rows[n][column.name]
        damaged[n][column.name] = column.draw(rng, lambda value: repr(value) != repr(right))
    wanted = dict.fromkeys(CHANGED, "changed") | dict.fromkeys(MISSING, "missing")
    wanted[EXTRA[0]] = "extra"
    del rows[EXTRA[0]]
    misfits = [(c.name, c.draw(rng, in_target=False)) for c in columns[1:]]
    if misfits := [(name, value) for name, value in misfits if value is not None]:
        rows[MISFIT[0]].update([rng.choice(misfits)])
        wanted[MISFIT[0]] = "changed"
    source.become(rows)
    target.become(damaged)
    report = diff(*arguments)
    assert (report.status, found(report)) == (1, wanted), report

    before = target.stored()
    deletes = ["--delete"] * rng.randint(0, 1)
    left = {n for n in wanted if n in MISFIT or (n in EXTRA and not deletes)}
    # A script stops at a value that the database refuses, where --apply skips the row.
    if not misfits and rng.random() < 0.5:
        by_script(*arguments, *deletes)
    else:
        report = apply(*arguments, *deletes)
        skipped = {int(row["key"]["n"]) for row in report.lines("row") if row.get("skipped")}
        assert (report.status, skipped) == (int(bool(left)), left), report.lines("row")
    after = target.stored()
    assert set(after) == set(rows) | left
    for n in after:
        if n in wanted and n not in left:
            assert target.unequal_columns(n, rows[n]) == [], (rows[n], after[n])
        else:
            assert after[n] == before[n]


@pytest.mark.parametrize("ours, theirs", itertools.product(ENGINES, repeat=2))
def test_diff_and_repair_agree_with_the_engines(request, ours, theirs):
    engines = [ours, theirs]
    databases = [
        request.getfixturevalue(engine)(POSTGRES_SETUP if engine == "postgres" else "select 1")
        for engine in engines
    ]
    for trial in range(TRIALS):
        rng = random.Random(f"{SEED} {engines} {trial}")
        names = ["k", *(f"c{i}" for i in range(VALUE_COLUMNS))]
        columns = [draw_column(rng, name, engines) for name in names]
        print(f"seed {SEED}, t{trial}:", [(c.name, c.source.type, c.target.type) for c in columns])
        try_table(rng, f"t{trial}", databases, columns)
