"""A followed primary and replica on MySQL and on MariaDB."""

import os
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from bench.follow import replica_lag, until_the_metric
from bench.measure import Scorecard
from bench.orders import Drift, fill_mariadb
from harness.daemons import Daemon, Fleet
from harness.mysql import FOLLOWABLE, MARIADB, Mysql, MysqlServer
from harness.mysql_topology import chain
from harness.programs import ROOT, wait_for

MYSQL = Path(os.environ.get("MYSQLD", ROOT / "build/bench-mysql/bin/mysqld"))
COMMITS_PER_SECOND = 500
WRITERS = 4
LONGEST_LOAD_SECONDS = 300
REPEATS = 20


def start_server(program: Path, rows: int) -> MysqlServer:
    """It has room for the whole table, and syncs once it is told to."""
    sizes = [f"--innodb-buffer-pool-size={128 + rows * 150 // 2**20}M"]
    sizes += ["--loose-innodb-redo-log-capacity=1G", "--loose-innodb-log-file-size=1G"]
    return MysqlServer(
        *FOLLOWABLE, *sizes, "--innodb-flush-method=fsync", on_loopback=True, program=program
    )


@contextmanager
def writes(card: Scorecard, source: Mysql, keys: range, rollback_share: float) -> Iterator[None]:
    """Transactions of one row each, at random moments."""
    ended = threading.Event()
    start = time.monotonic()

    def write(seed: int) -> int:
        draw, commits, due = random.Random(seed), 0, start
        with closing(source.connect()) as connection, connection.cursor() as cursor:
            while due < start + LONGEST_LOAD_SECONDS and not ended.wait(due - time.monotonic()):
                due += draw.expovariate(COMMITS_PER_SECOND / WRITERS)
                update = f"update orders set amount = amount + 1 where id = {draw.choice(keys)}"
                rolls_back = draw.random() < rollback_share
                for statement in ("begin", update, "rollback") if rolls_back else (update,):
                    cursor.execute(statement)
                commits += not rolls_back
        return commits

    with ThreadPoolExecutor(WRITERS) as threads:
        commits = threads.map(write, range(WRITERS))
        try:
            time.sleep(2)
            yield
        finally:
            ended.set()
        rate = sum(commits) / (time.monotonic() - start)
        # The moments are random, and some transactions roll back.
        card.at_least("Commits", rate, "/s", 0.9 * COMMITS_PER_SECOND)


def verdicts(
    card: Scorecard, nodes: list[Daemon], databases: list[Mysql], drift: Drift, *options: str
) -> float:
    """Gives the percentage of them that took no scan."""

    def scanned() -> float:
        return sum(node.metric("reckon_scanned_rows_total") for node in nodes)

    times, lags, without_scan = [], [], 0
    for _ in range(REPEATS):
        lags.append(replica_lag(*databases))
        before = scanned()
        report = nodes[0].reconcile(*options)
        assert report.rows == drift.expected(), report
        without_scan += scanned() == before
        times.append(report.summary["seconds"])
        time.sleep(0.2)
    card.note("The replica's lag", median(lags) * 1e3, "ms")
    card.at_most(
        "The median verdict, less that lag", (median(times) - median(lags)) * 1e3, "ms", 1000
    )
    card.note("The slowest verdict", max(times) * 1e3, "ms")
    return 100 * without_scan / REPEATS


def catching_up(card: Scorecard, node: Daemon, source: Mysql, rows: int) -> None:
    """A tenth of the rows change, in 100 transactions that each range over the whole table."""
    node.stop()
    changes = 0
    for residue in range(0, 1000, 10):
        keys = range(residue + 1, rows + 1, 1000)
        source.run(f"update orders set note = 'late' where id in ({','.join(map(str, keys))})")
        changes += len(keys)
    end = source.server.log_position()

    def has_caught_up() -> bool:
        file, _, place = node.table().get("position", "").partition(":")
        return (file, int(place or 0)) >= end

    start = time.monotonic()
    node.start()
    wait_for(has_caught_up, seconds=600, pause=0.1)
    card.at_least("Catching up", changes / (time.monotonic() - start), "/s", 100_000)
    assert node.metric("reckon_scanned_rows_total") == 0


def measure(card: Scorecard, rows: int, program: Path) -> None:
    # The writers keep to the last tenth, and the drift to the rest.
    steady = rows * 9 // 10
    busy = range(steady + 1, rows + 1)
    drift = Drift.plan(steady, 10)
    with start_server(program, rows) as first, start_server(program, rows) as second, Fleet(
        "a", "b", tls=True
    ) as nodes:
        heartbeat = "create table heartbeat(n int primary key); insert into heartbeat values (0)"
        source, target = databases = chain([first, second], heartbeat, gtids=False)
        with ThreadPoolExecutor() as threads:
            list(threads.map(fill_mariadb, databases, [rows, rows]))
        for database, script in (source, drift.source_sql()), (target, drift.target_sql()):
            database.run(f"set sql_log_bin = 0; {script}")
        for node, database in zip(nodes, databases):
            node.configure(database, 'table = "orders"\nfollow = true').start()
        for node in nodes:
            wait_for(lambda: node.table().get("following"), seconds=600, pause=0.2)

        # A commit that is syncing is an open write, which makes a proof harder to find.
        first.admin.run("set global sync_binlog = 1, innodb_flush_log_at_trx_commit = 1")
        with writes(card, source, busy, rollback_share=0):
            card.at_least("Verdicts with no scan", verdicts(card, nodes, databases, drift), "%", 90)
        with writes(card, source, busy, rollback_share=0.01):
            share = verdicts(card, nodes, databases, drift, "--max-age=1h")
            card.at_least("The same with 1% rollbacks, under --max-age", share, "%", 100)
        until_the_metric(card, nodes, target)
        second.admin.run("stop replica")
        nodes[1].stop()
        catching_up(card, nodes[0], source, rows)


def on_mysql(card: Scorecard, rows: int) -> None:
    measure(card, rows, MYSQL)


def on_mariadb(card: Scorecard, rows: int) -> None:
    measure(card, rows, MARIADB)
