"""A followed publisher and subscriber: a verdict under writes, noticing drift, and catching up."""

import random
import subprocess
import time
from statistics import median

from bench.measure import Scorecard
from bench.orders import Drift, fill_both
from harness.daemons import Daemon, Fleet
from harness.databases import Postgres, PostgresServer
from harness.mysql import Mysql
from harness.programs import wait_for
from harness.replication import subscribe

SETTINGS = "max_slot_wal_keep_size = 20GB"
WRITES_PER_SECOND = 2000
REPEATS = 20
STRAY_ROWS = 10


def start_writes(source: Postgres, rows: int, seconds: int) -> subprocess.Popen[str]:
    """Among them is one row that is updated 1,000 times a second."""
    command = [f"{source.server.programs}/pgbench", "-n", "-Mprepared", "-f-", f"-T{seconds}"]
    writer = subprocess.Popen(
        [*command, f"-R{WRITES_PER_SECOND}", str(source)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert writer.stdin
    with writer.stdin as script:
        script.write(f"\\set id {rows} + 1 + random(0, 1) * random(1, {rows // 10})\n")
        script.write("update orders set amount = amount + 1 where id = :id;\n")
    return writer


def replica_lag(source: Postgres | Mysql, target: Postgres | Mysql) -> float:
    """The seconds that a write takes to show."""
    start = time.monotonic()
    beat = source.value("select n + 1 from heartbeat")
    source.run(f"update heartbeat set n = {beat}")
    wait_for(lambda: target.run("select n from heartbeat") == [(beat,)])
    return time.monotonic() - start


def under_writes(
    card: Scorecard,
    nodes: list[Daemon],
    source: Postgres,
    target: Postgres,
    rows: int,
    drift: Drift,
) -> None:
    scanned = [node.metric("reckon_scanned_rows_total") for node in nodes]
    writer = start_writes(source, rows, seconds=20)
    time.sleep(2)
    times, lags = [], []
    for _ in range(REPEATS):
        lags.append(replica_lag(source, target))
        report = nodes[0].reconcile()
        assert (
            report.rows == drift.expected() and report.summary["confirmed_by"] == "stream"
        ), report
        times.append(report.summary["seconds"])
        time.sleep(0.2)
    assert writer.poll() is None and writer.stdout
    assert [node.metric("reckon_scanned_rows_total") for node in nodes] == scanned
    card.note("Writes", float(writer.stdout.read().split("tps = ")[1].split()[0]), "/s")
    card.note("The replica's lag", median(lags) * 1e3, "ms")
    card.at_most("A verdict, with no table read", median(times) * 1e3, "ms", 250)
    card.note("The slowest verdict", max(times) * 1e3, "ms")


def until_the_metric(card: Scorecard, nodes: list[Daemon], target: Postgres | Mysql) -> None:
    """With a job every second, the time from a write on the replica to its showing in the metric."""
    settings = nodes[0].config.read_text()
    nodes[0].config.write_text(settings + 'interval = "1s"\n')
    nodes[0].restart()
    wait_for(lambda: nodes[0].metric("reckon_comparisons_total") >= 2, seconds=600, pause=0.2)
    before = nodes[0].metric("reckon_differing_rows")
    draw, times = random.Random(1), []
    for stray in range(1, STRAY_ROWS + 1):
        # The write may come at any point of the interval.
        time.sleep(draw.random())
        start = time.monotonic()
        target.run(f"insert into orders(id) values ({-stray})")
        wait_for(lambda: nodes[0].metric("reckon_differing_rows") == before + stray, pause=0.05)
        times.append(time.monotonic() - start)
    card.note("From a write on the replica to the metric", median(times), "s")
    card.at_most("The slowest of those", max(times), "s", 3)
    nodes[0].config.write_text(settings)


def seconds_to_receive(source: Postgres, slot: str, end: str) -> float:
    """The floor: pg_recvlogical takes what a daemon would, and throws it away."""
    publications = source.value("select string_agg(pubname, ',') from pg_publication")
    options = ["proto_version=1", f"publication_names={publications}", "binary=true"]
    command = [f"{source.server.programs}/pg_recvlogical", f"-d{source}", f"-S{slot}", f"-E{end}"]
    command += ["--start", "--no-loop", "-f/dev/null", *(f"-o{option}" for option in options)]
    start = time.monotonic()
    subprocess.run(command, check=True, timeout=600)
    return time.monotonic() - start


def catching_up(card: Scorecard, node: Daemon, source: Postgres, rows: int) -> None:
    node.stop()
    source.run(
        """select pg_copy_logical_replication_slot(slot_name, 'floor')
        from pg_replication_slots where slot_name like 'reckon%'"""
    )
    changes = 0
    for residue in range(0, 1000, 10):
        keys = f"select generate_series({residue + 1}, {rows}, 1000)"
        update = f"update orders set amount = amount + 1 where id = any (array({keys})) returning 1"
        changes += source.value(f"with done as ({update}) select count(*) from done")
    end = source.value("select pg_current_wal_lsn()")
    floor = changes / seconds_to_receive(source, "floor", end)
    card.note("pg_recvlogical", floor, "/s")
    start = time.monotonic()
    node.start()
    while not source.value(f"select '{node.table()['position']}'::pg_lsn >= '{end}'"):
        time.sleep(0.1)
    rate = changes / (time.monotonic() - start)
    card.note("Catching up", rate, "/s")
    card.at_least("  to the rate of pg_recvlogical", rate / floor, "x", 0.5)
    assert node.metric("reckon_scanned_rows_total") == 0


def measure(card: Scorecard, rows: int) -> None:
    # The writers keep to the last tenth, and the drift to the rest.
    steady = rows * 9 // 10
    drift = Drift.plan(steady, 10)
    with PostgresServer(SETTINGS) as first, PostgresServer(SETTINGS) as second, Fleet(
        "a", "b", tls=True
    ) as nodes:
        source, target = first.admin, second.admin
        fill_both(source, target, rows, drift)
        for database in source, target:
            database.run(
                "create table heartbeat(n int primary key); insert into heartbeat values (0)"
            )
        subscribe(source, target, copy=False)
        for node, database in zip(nodes, (source, target)):
            node.configure(database, 'table = "orders"\nfollow = true').start()
        for node in nodes:
            wait_for(lambda: node.table().get("following"), seconds=600)
        under_writes(card, nodes, source, target, steady, drift)
        until_the_metric(card, nodes, target)
        target.run("alter subscription feed disable")
        catching_up(card, nodes[0], source, rows)
