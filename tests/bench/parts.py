"""How evenly one large table's work is spread, and what a few rows in many partitions cost.

Shares of CPU time show how far a run could scale, on a machine with too few cores to show that it does.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bench.measure import Scorecard, run
from bench.orders import Drift, make_sqlite_pair, mariadb_pair, postgres_pair
from harness.databases import Postgres, PostgresServer
from harness.programs import BIN, Report, wait_for

DIFFERENCES = 1000
PARTITIONS = 1000
# A thread's time since its last sample is lost when it ends, so this bounds the error.
SAMPLE_SECONDS = 0.005


def thread_seconds(process: int) -> dict[int, float]:
    """The CPU time so far of each thread of a process and of its children."""
    seconds = {}
    with suppress(OSError):
        for task in Path(f"/proc/{process}/task").iterdir():
            with suppress(OSError):
                seconds[int(task.name)] = int((task / "schedstat").read_text().split()[0]) / 1e9
        for child in Path(f"/proc/{process}/task/{process}/children").read_text().split():
            seconds |= thread_seconds(int(child))
    return seconds


def profile(
    source: object, target: object, drift: Drift, servers: Sequence[int], jobs: int
) -> tuple[float, float, float]:
    """The CPU seconds of a run in all, of its busiest thread, and of its busiest backend."""
    before = {thread: used for pid in servers for thread, used in thread_seconds(pid).items()}
    threads: dict[int, float] = {}
    backends: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as output:
        command = BIN / "reckon", "diff", source, target, "--format=jsonl", f"--jobs={jobs}"
        client = subprocess.Popen(list(map(str, command)), stdout=output)
        while not (ended := os.wait4(client.pid, os.WNOHANG))[0]:
            threads |= thread_seconds(client.pid)
            for pid in servers:
                backends |= thread_seconds(pid)
            time.sleep(SAMPLE_SECONDS)
        client.returncode = os.waitstatus_to_exitcode(ended[1])
        output.seek(0)
        assert Report(client.returncode, output.read(), "").rows == drift.expected()
    served = [used - before.get(thread, 0) for thread, used in backends.items()]
    total = ended[2].ru_utime + ended[2].ru_stime + sum(served)
    return total, max(threads.values()), max(served, default=0)


def note_shares(
    card: Scorecard, engine: str, pair: Sequence[object], drift: Drift, servers: Sequence[int]
) -> None:
    source, target = pair
    alone = min(profile(source, target, drift, servers, jobs=1)[0] for _ in range(2))
    total, thread, backend = min(profile(source, target, drift, servers, jobs=8) for _ in range(2))
    card.note(f"{engine}: CPU time under --jobs 8", total, "s")
    card.note("  to that under --jobs 1", total / alone, "x")
    card.at_most("  the busiest thread's share", 100 * thread / total, "%", 15)
    if servers:
        card.at_most("  the busiest backend's share", 100 * backend / total, "%", 15)


def postmaster(database: Postgres) -> int:
    return int((database.server.data / "postmaster.pid").read_text().split()[0])


def shares(card: Scorecard, rows: int) -> None:
    """At half of the rows, and on MariaDB at a fifth, since filling them takes most of the time."""
    drift = Drift.plan(rows // 2, DIFFERENCES)
    with postgres_pair(rows // 2, drift) as pair:
        note_shares(card, "PostgreSQL", pair, drift, [postmaster(each) for each in pair])
    with tempfile.TemporaryDirectory() as folder:
        note_shares(card, "SQLite", make_sqlite_pair(Path(folder), rows // 2, drift), drift, [])

    drift = Drift.plan(rows // 5, DIFFERENCES)
    with mariadb_pair(rows // 5, drift) as databases:
        note_shares(
            card, "MariaDB", databases, drift, [each.server.process.pid for each in databases]
        )


def rows_read(database: Postgres) -> int:
    """From tables and from indexes, once Reckon's sessions have ended and so reported them."""
    sessions = "select count(*) from pg_stat_activity where application_name = 'reckon'"
    wait_for(lambda: bool(database.value(sessions) == 0))
    return int(
        database.value(
            """select (select sum(seq_tup_read) from pg_stat_user_tables) +
            (select sum(idx_tup_read) from pg_stat_user_indexes)"""
        )
    )


def partitions(card: Scorecard, rows: int) -> None:
    """A tenth of the rows, of which ten differ."""
    rows //= 10
    drift = Drift.plan(rows, 10)
    with PostgresServer() as first, PostgresServer() as second:
        source, target = first.admin, second.admin
        for database, script in (source, drift.source_sql()), (target, drift.target_sql()):
            database.run(
                "create table orders(id int primary key, amount int) partition by hash (id)"
            )
            database.run(
                ";".join(
                    f"""create table p{n} partition of orders
                    for values with (modulus {PARTITIONS}, remainder {n})"""
                    for n in range(PARTITIONS)
                )
            )
            database.run(f"insert into orders select i, i from generate_series(1, {rows}) i")
            database.run(f"{script} analyze")
        before = rows_read(source)
        done = run(BIN / "reckon", "diff", source, target, "--format=jsonl")
        assert done.report.rows == drift.expected()
        beyond = rows_read(source) - before - done.report.summary["source_rows"]
        card.note(f"Ten differing rows in {PARTITIONS:,} partitions", done.seconds, "s")
        card.at_most("  rows that the source read, beside its scan", beyond, "", 100)
