"""Gzipped CSV files, with 1,000 differences, against DuckDB's full join of the same files."""

from bench.measure import Scorecard
from bench.typed_files import against_the_join


def measure(card: Scorecard, rows: int) -> None:
    """At half of the rows, since compressing them takes longer than the race."""
    against_the_join(card, "csv.gz", rows // 2, limit=1)
