"""Tables of other shapes than `orders`, on PostgreSQL, against binary COPY."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench.measure import Run, Scorecard, run
from bench.orders import Drift
from bench.scan import COPY, DIFFERENCES, diff, on_both, race
from harness.databases import Postgres, PostgresServer
from harness.programs import BIN

REPEATS = 3
TARGET = 1.5

Pair = tuple[Postgres, Postgres]


@dataclass
class Shape:
    # The SQL of its columns beside `id` and `amount`, in terms of the row's number `i`.
    columns: str
    # It has this many times fewer rows than `orders`, so that all shapes take about as long.
    fewer: int
    has_key: bool = True


SHAPES = {
    "jsonb": Shape(
        """jsonb_build_object('customer', i * 7919 % 1000003, 'note', md5(i::text), 'paid', i % 2 = 0,
        'address', jsonb_build_object('city', 'Town ' || i % 977, 'zip', i % 99991),
        'items', jsonb_build_array(jsonb_build_object('sku', i % 5003, 'price', i % 9973 * 0.01),
                                   jsonb_build_object('sku', i % 4001, 'price', 2.50))) as document""",
        fewer=20,
    ),
    "20 floats": Shape(", ".join(f"sin(i * 20 + {n}) as f{n}" for n in range(20)), fewer=10),
    "float4[384]": Shape(
        "array(select sin(i * 384 + n)::float4 from generate_series(1, 384) n) as embedding",
        fewer=100,
    ),
    "1 KB of text": Shape("repeat(md5(i::text), 32) as body", fewer=10),
    "No key": Shape(
        """(i * 7919 % 1000003)::int as customer_id, md5(i::text) as note,
        timestamptz '2024-01-01Z' + i * interval '3.000017 s' as created_at""",
        fewer=2,
        has_key=False,
    ),
}


def fill(database: Postgres, shape: Shape, rows: int) -> None:
    database.run(
        f"""drop table if exists orders;
        create unlogged table orders as select i as id, (i % 1000)::int as amount, {shape.columns}
        from generate_series(1::bigint, {rows}) i;
        {"alter table orders add primary key (id);" if shape.has_key else ""}"""
    )
    database.run("vacuum (freeze, analyze) orders")


def measure(card: Scorecard, rows: int) -> None:
    with PostgresServer() as first, PostgresServer() as second:
        for name, shape in SHAPES.items():
            print(f"-- {name}", flush=True)
            measure_shape(card, (first.admin, second.admin), shape, rows // shape.fewer)


def measure_shape(card: Scorecard, pair: Pair, shape: Shape, rows: int) -> None:
    drift = Drift.plan(rows, min(DIFFERENCES, rows // 1000))
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda database: fill(database, shape, rows), pair))
    rivals = {"Binary COPY of both sides": (lambda: on_both(pair, COPY), TARGET)}
    if not shape.has_key:
        print("While the tables are the same", flush=True)
        race(card, lambda: diff(*pair, Drift([], [], [])), rivals, REPEATS)
        print("With differences, whose values take a second scan", flush=True)
    for database, script in zip(pair, (drift.source_sql(), drift.target_sql())):
        database.run(script)
    if shape.has_key:
        race(card, lambda: diff(*pair, drift), rivals, REPEATS)
    else:
        race(card, lambda: diff_without_key(*pair, drift), rivals, REPEATS)


def diff_without_key(source: object, target: object, drift: Drift) -> Run:
    """A changed row is then one that is missing and one that is extra."""
    done = run(BIN / "reckon", "diff", source, target, "--format=jsonl")
    assert Counter(change for change, *_ in done.report.rows) == {
        "missing": len(drift.missing + drift.changed),
        "extra": len(drift.extra + drift.changed),
    }
    return done
