"""Parquet and JSON Lines, with 1,000 differences, against DuckDB's full join of the same files."""

import tempfile
from pathlib import Path

from bench.measure import Scorecard, run
from bench.orders import Drift
from bench.scan import DIFFERENCES, DUCKDB, diff, race
from harness.duckdb import OFFLINE

ORDERS = """select i as id, (i * 7919 % 1000003)::int as customer_id,
    ['new','paid','packed','sent','done'][i % 5 + 1] as status,
    (i * 31 % 100000 / 100)::decimal(12,2) as amount,
    timestamptz '2024-01-01 00:00:00Z' + to_microseconds(i * 3000017) as created_at,
    case when i % 10 > 0 then md5(i::text) end as note"""


def make_pair(folder: Path, ending: str, rows: int, drift: Drift) -> tuple[Path, Path]:
    """The target's rows are shuffled."""
    source, target = folder / f"source.{ending}", folder / f"target.{ending}"
    script = f"""{OFFLINE} create table orders as {ORDERS} from range(1, {rows + 1}) t(i);
        begin; {drift.source_sql()} copy orders to '{source}'; rollback;
        {drift.target_sql()} copy (from orders order by hash(id)) to '{target}'"""
    assert run(DUCKDB, "-c", script).report.status == 0
    return source, target


def against_the_join(card: Scorecard, ending: str, rows: int, limit: float) -> None:
    drift = Drift.plan(rows, DIFFERENCES)
    with tempfile.TemporaryDirectory() as folder:
        source, target = make_pair(Path(folder), ending, rows, drift)

        def join() -> float:
            query = f"""{OFFLINE} select coalesce(a.id, b.id) from '{source}' a
                full join '{target}' b on a.id = b.id where a is distinct from b"""
            done = run(DUCKDB, "-csv", "-noheader", "-c", query)
            assert len(done.report.stdout.split()) == DIFFERENCES
            return done.seconds

        rivals = {"DuckDB's full join": (join, limit)}
        race(card, lambda: diff(source, target, drift, "--key=id"), rivals)


def on_parquet(card: Scorecard, rows: int) -> None:
    against_the_join(card, "parquet", rows, limit=1)


def on_json_lines(card: Scorecard, rows: int) -> None:
    """At a fifth of the rows. Reckon reads each file three times, and DuckDB once."""
    against_the_join(card, "jsonl", rows // 5, limit=3)
