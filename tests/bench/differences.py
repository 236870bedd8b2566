"""A first comparison of PostgreSQL tables of which much differs, against binary COPY."""

import json
import tempfile
from collections.abc import Iterable

from bench.measure import Scorecard, run
from bench.orders import Drift, postgres_pair
from bench.scan import COPY, on_both
from harness.databases import Postgres
from harness.programs import BIN

MAX_MEGABYTES = 768
MAX_RATIO = 6


def listed(pair: tuple[Postgres, Postgres], change: str, keys: range) -> tuple[float, int]:
    """Gives the seconds and the peak memory. The report is too large to be held at once."""
    with tempfile.TemporaryFile("w+") as output:
        done = run(BIN / "reckon", "diff", *pair, "--format=jsonl", output=output)
        output.seek(0)
        check_rows(output, change, keys)
    return done.seconds, done.peak_bytes


def check_rows(lines: Iterable[str], change: str, keys: range) -> None:
    rest = iter(lines)
    for key, line in zip(keys, rest):
        assert f'"change":"{change}","key":{{"id":"{key}"}}' in line, (key, line)
    assert json.loads(next(rest))[change] == len(keys)


def summarised(pair: tuple[Postgres, Postgres], change: str, keys: range) -> tuple[float, int]:
    done = run(BIN / "reckon", "diff", *pair, "--format=jsonl", "--summary")
    counts = {name: done.report.summary[name] for name in ("missing", "extra", "changed")}
    assert counts == {name: len(keys) * (name == change) for name in counts}, counts
    return done.seconds, done.peak_bytes


def every_row(card: Scorecard, rows: int) -> None:
    keys = range(1, rows + 1)
    with postgres_pair(rows, Drift([], [], [])) as pair:
        pair[1].run("alter table orders alter amount type numeric(12,2) using amount + 1")
        pair[1].run("vacuum (freeze, analyze) orders")
        pair[1].run("checkpoint")
        floor = sorted(on_both(pair, COPY) for _ in range(3))[1]
        card.note("Binary COPY of both sides", floor, "s")

        def score(name: str, seconds: float, peak_bytes: int) -> None:
            card.note(name, seconds, "s")
            card.at_most("  to COPY", seconds / floor, "x", MAX_RATIO)
            card.at_most("  peak memory", peak_bytes / 1e6, "MB", MAX_MEGABYTES)

        score("Every row differs, --summary", *summarised(pair, "changed", keys))
        score("Every row differs, and is listed", *listed(pair, "changed", keys))
        pair[1].run("truncate orders")
        score("The target is empty, --summary", *summarised(pair, "missing", keys))
