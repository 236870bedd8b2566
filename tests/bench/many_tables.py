"""Daemons on thousands of small tables, followed and scanned."""

import os
import random
import resource
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.measure import Scorecard
from harness.daemons import Daemon, Fleet
from harness.databases import Postgres, PostgresServer
from harness.programs import Report, diff, wait_for
from harness.replication import Writer, subscribe

SETTINGS = "max_slot_wal_keep_size = 20GB\nmax_locks_per_transaction = 256"
ROWS = 100
REPEATS = 5
IDLE_SECONDS = 20


def count_tables(rows: int) -> int:
    """2,000 at the default size."""
    return max(rows // 5000, 20)


def fill(database: Postgres, tables: int) -> None:
    """Columns are named after their table, so that no two tables have the same definition."""
    for first in range(0, tables, 200):
        database.run(
            ";".join(
                f"""create table t{i}(id int primary key, v{i} text);
                insert into t{i} select i, md5((i + {i})::text) from generate_series(1, {ROWS}) i"""
                for i in range(first, min(first + 200, tables))
            )
        )
    database.run("analyze pg_class, pg_attribute, pg_index")


@contextmanager
def two_sides(tables: int) -> Iterator[tuple[Postgres, Postgres, list[Daemon]]]:
    """A source and a target with the same tables, and a daemon for each that is yet to start."""
    with PostgresServer(SETTINGS) as first, PostgresServer(SETTINGS) as second:
        for server in first, second:
            fill(server.admin, tables)
        with Fleet("a", "b", tls=True) as nodes:
            yield first.admin, second.admin, nodes


def add_drift(target: Postgres, tables: int) -> set[str]:
    """Five tables lose their first row."""
    drifted = {f"t{i * tables // 5}" for i in range(5)}
    target.run(";".join(f"delete from {table} where id = 1" for table in drifted))
    return drifted


def check(report: Report, tables: int, drifted: set[str]) -> None:
    verdicts = {line["table"]: line["verdict"] for line in report.lines("summary")}
    names = (f"t{i}" for i in range(tables))
    assert verdicts == {name: "different" if name in drifted else "same" for name in names}, (
        report.stderr or verdicts
    )
    assert report.rows == [("missing", "1")] * len(drifted), report.rows


def verdict_seconds(node: Daemon, tables: int, drifted: set[str]) -> float:
    """From the client's start to its end."""
    times = []
    for _ in range(REPEATS):
        start = time.monotonic()
        report = node.reconcile()
        times.append(time.monotonic() - start)
        check(report, tables, drifted)
    return median(times)


def process_of(node: Daemon) -> Path:
    assert node.process
    return Path(f"/proc/{node.process.pid}")


def cpu_seconds(node: Daemon) -> float:
    ticks = (process_of(node) / "stat").read_text().split()[13:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def written_bytes(node: Daemon) -> int:
    return int((process_of(node) / "io").read_text().split("\nwrite_bytes: ")[1].split()[0])


def megabytes_a_minute(nodes: list[Daemon]) -> float:
    """Of the node that writes more."""
    before = [written_bytes(node) for node in nodes]
    time.sleep(IDLE_SECONDS)
    most = max(written_bytes(node) - earlier for node, earlier in zip(nodes, before))
    return most / 1e6 * 60 / IDLE_SECONDS


def await_following(nodes: list[Daemon], tables: int) -> None:
    for node in nodes:
        wait_for(lambda: node.metric("reckon_following") == tables, seconds=900, pause=1)


def an_update(tables: int) -> Callable[[random.Random], str]:
    def draw(dice: random.Random) -> str:
        i = dice.randrange(tables)
        return f"update t{i} set v{i} = '{dice.random()}' where id = {dice.randint(2, ROWS)}"

    return draw


def followed(card: Scorecard, rows: int) -> None:
    tables = count_tables(rows)
    with two_sides(tables) as (source, target, nodes):
        subscribe(source, target, copy=False)
        start = time.monotonic()
        for node, database in zip(nodes, (source, target)):
            node.configure(database, 'tables = ["*"]\nfollow = true').start()
        await_following(nodes, tables)
        card.note(f"Until {tables:,} tables are followed", time.monotonic() - start, "s")

        scanned = [node.metric("reckon_scanned_rows_total") for node in nodes]
        card.at_most("A verdict on all", verdict_seconds(nodes[0], tables, set()), "s", 1)
        drifted = add_drift(target, tables)
        card.at_most("  of which five differ", verdict_seconds(nodes[0], tables, drifted), "s", 1)
        with Writer(source, an_update(tables), pause=0.005):
            seconds = verdict_seconds(nodes[0], tables, drifted)
        card.at_most("  and under 200 changes a second", seconds, "s", 1)
        assert [node.metric("reckon_scanned_rows_total") for node in nodes] == scanned

        with Writer(source, an_update(tables), pause=0.5):
            card.at_most("Writes at 2 changes a second", megabytes_a_minute(nodes), "MB/min", 2)
            descriptors = max(len(os.listdir(process_of(node) / "fd")) for node in nodes)
            card.at_most("Descriptors", descriptors, "", 200)
            card.at_most("Memory", max(node.memory() for node in nodes) / 1e6, "MB", 256)
        before = written_bytes(nodes[0])
        check(nodes[0].reconcile(), tables, drifted)
        card.note("Written by one job", (written_bytes(nodes[0]) - before) / 1e6, "MB")


def client_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scanned(card: Scorecard, rows: int) -> None:
    tables = count_tables(rows)
    with two_sides(tables) as (source, target, nodes):
        for node, database in zip(nodes, (source, target)):
            node.configure(database, 'tables = ["*"]').start()
        drifted = add_drift(target, tables)

        def reckon_seconds(compare: Callable[[], Report]) -> float:
            """The CPU time of the client and of both daemons."""
            before = client_cpu_seconds() + sum(map(cpu_seconds, nodes))
            check(compare(), tables, drifted)
            return client_cpu_seconds() + sum(map(cpu_seconds, nodes)) - before

        start = time.monotonic()
        of_diff = reckon_seconds(lambda: diff(source, target))
        card.note(f"reckon diff of {tables:,} tables", time.monotonic() - start, "s")
        card.note("  its CPU time", of_diff, "s")
        card.note("CPU time of a first job", reckon_seconds(nodes[0].reconcile), "s")
        of_job = reckon_seconds(nodes[0].reconcile)
        card.note("CPU time of a second job", of_job, "s")
        card.at_most("  to that of reckon diff", of_job / of_diff, "x", 2)
