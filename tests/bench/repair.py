"""Repairs of a PostgreSQL table, and their undos: 1% of many rows, and all of few wide ones."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.measure import Run, Scorecard, run
from bench.orders import Drift, postgres_pair
from bench.scan import diff, on_both
from harness.daemons import Daemon, Fleet
from harness.databases import Postgres, PostgresServer
from harness.programs import BIN

Pair = tuple[Postgres, Postgres]

MAX_MEGABYTES = 768
WIDE_ROW_BYTES = 100_000
# With the default of 10 million rows, each side of the wide table has 1 GB.
ROWS_PER_WIDE_ROW = 1000
WIDE_TABLE = """create table t(id int primary key, v text); alter table t alter v set storage external;
    insert into t select i, repeat(md5(i || '{}'), {}) from generate_series(1, {}) i"""


def reckon(*arguments: object) -> Run:
    return run(BIN / "reckon", *arguments, "--format=jsonl")


def check_written(done: Run, rows: int) -> Run:
    assert done.report.status == 0, done.report.stdout[-1000:]
    assert sum(done.report.summary["written"].values()) == rows
    return done


@contextmanager
def repairable(pair: Pair, table: str) -> Iterator[list[Daemon]]:
    """Two daemons, of which the second may be repaired from the first."""
    with Fleet("primary", "replica", tls=True) as nodes:
        both = f'table = "{table}"\nsource = "primary"'
        nodes[0].configure(pair[0], f"{both}\nshare_values = true").start()
        nodes[1].configure(pair[1], f'{both}\nrepair_url = "{pair[1]}"').start()
        yield nodes


def job_of(done: Run) -> str:
    return str(done.report.lines("job")[0]["id"])


def measure(card: Scorecard, rows: int) -> None:
    differences = rows // 100
    drift = Drift.plan(rows, differences)

    def score(name: str, *command: object) -> tuple[Run, float]:
        """Gives the run, and the share of its time that went to writing."""
        done = check_written(reckon(*command, "--apply", "--delete"), differences)
        diff(*pair, Drift([], [], []))
        writing = done.report.lines("run")[0]["writing_seconds"]
        card.at_least(f"Repair, {name}: writing", differences / writing, "rows/s", 20_000)
        card.note("  the whole command", differences / done.seconds, "rows/s")
        return done, writing / done.seconds

    def undo(*command: object) -> None:
        done = check_written(reckon(*command), differences)
        card.note("  undo", differences / done.seconds, "rows/s")

    with postgres_pair(rows, drift) as pair, tempfile.TemporaryDirectory() as folder:
        # The tests' servers do not sync, and a repair's commits should pay for that.
        pair[1].run("alter system set fsync = on")
        pair[1].run("select pg_reload_conf()")
        pair[1].run("checkpoint")
        found = diff(*pair, drift)
        card.note("reckon diff", found.seconds, "s")
        (report := Path(folder, "report")).write_text(found.report.stdout)

        ways: dict[str, list[object]] = {"scanning": [], "from a report": ["--from", report]}
        for name, options in ways.items():
            log = Path(folder, name)
            done, share = score(name, "repair", *pair, "--undo-log", log, *options)
            if options:
                card.at_least("  to the rate of its writing", share, "x", 0.7)
            card.at_most("  peak memory", done.peak_bytes / 1e6, "MB", MAX_MEGABYTES)
            undo("undo", pair[1], log)

        with repairable(pair, "orders") as (_, node):
            call = "--endpoint", node.endpoint
            plan = reckon(*call, "repair", "--dataset=main", "--delete")
            assert sorted(plan.report.rows) == sorted(drift.expected())
            card.note("A plan through daemons", plan.seconds, "s")
            job = "--dataset=main", "--job", job_of(plan)
            done, share = score("through daemons, from the plan", *call, "repair", *job)
            card.note("  to the rate of its writing", share, "x")
            undo(*call, "undo", "--job", job_of(done))
        diff(*pair, drift)


def of_wide_rows(card: Scorecard, rows: int) -> None:
    count = max(rows // ROWS_PER_WIDE_ROW, 1)

    def contents(database: Postgres) -> object:
        return database.value("select sum(hashtextextended(v, id)) from t")

    def score(name: str, done: Run, peak_bytes: int = 0) -> None:
        card.note(name, done.seconds, "s", f"{done.seconds / floor:.1f} times COPY")
        peak = max(peak_bytes, done.peak_bytes)
        card.at_most("  peak memory", peak / 1e6, "MB", MAX_MEGABYTES)

    with PostgresServer() as one, PostgresServer() as other, tempfile.TemporaryDirectory() as folder:
        pair = source, target = one.admin, other.admin
        for database, salt in zip(pair, "ab"):
            database.run(WIDE_TABLE.format(salt, WIDE_ROW_BYTES // 32, count))
        right, drifted = contents(source), contents(target)
        floor = on_both(pair, "copy t to stdout (format binary)")
        card.note(f"Binary COPY of {count * WIDE_ROW_BYTES / 1e6:,.0f} MB a side", floor, "s")

        done = reckon("diff", *pair)
        assert done.report.rows == [("changed", str(id)) for id in range(1, count + 1)]
        score("reckon diff", done)
        script, log = Path(folder, "script"), Path(folder, "log")
        done = reckon("repair", *pair, f"--sql={script}")
        assert done.report.summary["planned"]["updates"] == count
        assert script.stat().st_size > 2 * count * WIDE_ROW_BYTES
        script.unlink()
        score("reckon repair --sql", done)
        done = check_written(reckon("repair", *pair, "--apply", "--undo-log", log), count)
        assert contents(target) == right
        score("reckon repair --apply", done)
        score("reckon undo", check_written(reckon("undo", target, log), count))
        assert contents(target) == drifted
        log.unlink()

        with repairable(pair, "t") as nodes:
            done = reckon("--endpoint", nodes[1].endpoint, "repair", "--dataset=main", "--apply")
            check_written(done, count)
            assert contents(target) == right
            score("Repair through daemons", done, max(node.memory("VmHWM") for node in nodes))
