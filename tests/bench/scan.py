"""A comparison from scratch, with 1,000 differences, against each engine's floor and usual tool."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bench.measure import Run, Scorecard, run, run_together
from bench.orders import Drift, make_csv_pair, make_sqlite_pair, mariadb_pair, postgres_pair
from harness.daemons import Fleet
from harness.databases import Postgres, PostgresServer
from harness.programs import BIN, ROOT, Line

REPEATS = 5
DIFFERENCES = 1000
DUCKDB = ROOT / "build/bench-tools/bin/duckdb"
COPY = "copy orders to stdout (format binary)"
EVERY_VALUE = """select count(customer_id), count(status), count(amount), count(created_at), max(note)
    from orders"""
SQL_BUCKETS = """select hashint8(id) & 1023, count(*), sum(hash_record_extended(orders, 0))
    from orders group by 1"""


def diff(source: object, target: object, drift: Drift, *options: object) -> Run:
    done = run(BIN / "reckon", "diff", source, target, "--format=jsonl", *options)
    # The keys of files are text, and come in that order.
    assert sorted(done.report.rows) == sorted(drift.expected())
    return done


def on_both(databases: tuple[Postgres, Postgres], query: str) -> float:
    return run_together([[*database.shell(), "-c", query] for database in databases])


def race(
    card: Scorecard,
    ours: Callable[[], Run],
    rivals: dict[str, tuple[Callable[[], float], float]],
    repeats: int = REPEATS,
) -> int:
    """Each rival has the most that our time may be of its own. Returns our peak memory."""
    turns = [([rival() for rival, _ in rivals.values()], ours()) for _ in range(repeats)]
    card.note("reckon diff", median(done.seconds for _, done in turns), "s")
    for i, (name, (_, limit)) in enumerate(rivals.items()):
        card.note(name, median(seconds[i] for seconds, _ in turns), "s")
        card.at_most("  ratio", median(done.seconds / each[i] for each, done in turns), "x", limit)
    peak = max(done.peak_bytes for _, done in turns)
    card.at_most("Peak memory", peak / 1e6, "MB", 768)
    return peak


def on_postgres(card: Scorecard, rows: int) -> None:
    drift = Drift.plan(rows, DIFFERENCES)
    with postgres_pair(rows, drift) as pair:
        rivals = {
            "Binary COPY of both sides": (lambda: on_both(pair, COPY), 1.2),
            "Buckets over hash_record_extended": (lambda: on_both(pair, SQL_BUCKETS), 1),
        }
        race(card, lambda: diff(*pair, drift), rivals)
        turns = [(on_both(pair, COPY), first_check(pair, drift)) for _ in range(3)]
    seconds = median(summary["seconds"] for _, summary in turns)
    card.note("Two daemons' first check, over mutual TLS", seconds, "s")
    ratio = median(summary["seconds"] / copy for copy, summary in turns)
    card.at_most("  ratio to binary COPY", ratio, "x", 1.7)
    card.at_most("  exchanged", median(summary["bytes"] for _, summary in turns) / 1e3, "KB", 400)


def first_check(pair: tuple[Postgres, Postgres], drift: Drift) -> Line:
    """Gives the summary of new daemons, which have to scan and to store their state."""
    with Fleet("primary", "replica", tls=True) as nodes:
        for node, database in zip(nodes, pair):
            node.configure(database, 'table = "orders"').start()
        report = nodes[0].reconcile()
    assert report.rows == drift.expected()
    # In a small table the same differences are dense, and other steps are cheaper.
    if report.summary["source_rows"] > 1000 * DIFFERENCES:
        assert report.summary["steps"] == ["header", "merkle", "iblt"], report.summary
    return report.summary


def on_mariadb(card: Scorecard, rows: int) -> None:
    """At a fifth of the rows, since pt-table-sync is slow."""
    drift = Drift.plan(rows // 5, DIFFERENCES)
    with mariadb_pair(rows // 5, drift) as pair:
        stream = [
            [*each.shell(), "--quick", "--raw", "-e", "select * from orders"] for each in pair
        ]
        places = [f"S={each.server.socket},u=root,D={each.name},t=orders" for each in pair]

        def table_sync() -> float:
            done = run("pt-table-sync", "--no-version-check", "--print", *places)
            assert "orders" in done.report.stdout
            return done.seconds

        rivals = {
            "Streaming SELECT of both sides": (lambda: run_together(stream), 1.5),
            "pt-table-sync": (table_sync, 0.2),
        }
        race(card, lambda: diff(*pair, drift), rivals)


def on_sqlite(card: Scorecard, rows: int) -> None:
    drift = Drift.plan(rows, DIFFERENCES)
    with tempfile.TemporaryDirectory() as folder:
        source, target = make_sqlite_pair(Path(folder), rows, drift)
        sqldiff = [["sqldiff", str(source.path), str(target.path)]]
        rivals = {"sqldiff": (lambda: run_together(sqldiff), 1 / 2.2)}
        race(card, lambda: diff(source, target, drift), rivals)


def on_csv(card: Scorecard, rows: int) -> None:
    drift = Drift.plan(rows, DIFFERENCES)
    with tempfile.TemporaryDirectory() as folder:
        source, target = make_csv_pair(Path(folder), rows, drift)
        joins = []

        def join(options: str) -> float:
            query = f"""set autoinstall_known_extensions = false; select coalesce(a.id, b.id)
                from read_csv('{source}'{options}) a full join read_csv('{target}'{options}) b
                on a.id = b.id where a is distinct from b"""
            joins.append(run(DUCKDB, "-csv", "-noheader", "-c", query))
            assert len(joins[-1].report.stdout.split()) == DIFFERENCES
            return joins[-1].seconds

        rivals = {
            "DuckDB's full join": (lambda: join(""), 1 / 2.5),
            "The same with all_varchar": (lambda: join(", all_varchar = true"), 1 / 2.5),
        }
        peak = race(card, lambda: diff(source, target, drift, "--key=id"), rivals)
        theirs = min(each.peak_bytes for each in joins)
        card.note("DuckDB's peak memory", theirs / 1e6, "MB")
        card.at_most("  ratio", peak / theirs, "x", 0.5)


def on_many_tables(card: Scorecard, _rows: int) -> None:
    """Each of 200 tables has 100 rows, and every tenth has drifted."""
    with PostgresServer() as first, PostgresServer() as second:
        for drifts, server in enumerate((first, second)):
            for i in range(200):
                server.admin.run(
                    f"""create table t{i}(id int primary key, v text);
                    insert into t{i} select i, md5(i::text)
                    from generate_series({1 + (drifts and i % 10 == 0)}, 100) i"""
                )
        command = BIN / "reckon", "diff", first.admin, second.admin, "--format=jsonl"
        runs = [run(*command) for _ in range(REPEATS)]
        assert all(done.report.rows == [("missing", "1")] * 20 for done in runs)
        card.at_most("200 tables", median(done.seconds for done in runs), "s", 3)


def at_ten_times_the_rows(card: Scorecard, rows: int) -> None:
    """On SQLite, which is the quickest to fill."""
    seconds = []
    floors = []
    for size in rows, 10 * rows:
        drift = Drift.plan(size, DIFFERENCES)
        with tempfile.TemporaryDirectory() as folder:
            pair = make_sqlite_pair(Path(folder), size, drift)
            runs = [diff(*pair, drift) for _ in range(3)]
            floors.append(run_together([["sqlite3", str(each.path), EVERY_VALUE] for each in pair]))
        seconds.append(median(done.seconds for done in runs))
        card.note(f"{size:,} rows", seconds[-1], "s")
        card.at_most("  peak memory", max(done.peak_bytes for done in runs) / 1e6, "MB", 768)
        card.note("  SQLite's own pass over both", floors[-1], "s")
    card.note("The ratio of those passes", floors[1] / floors[0], "x")
    card.at_most("Ratio", seconds[1] / seconds[0], "x", 11)
