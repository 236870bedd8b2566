"""Runs benchmarks, each beside its baseline, and exits with 1 if a target is missed."""

import argparse

from bench import (
    differences,
    follow,
    follow_mysql,
    gzipped_csv,
    ingest,
    many_tables,
    parts,
    ratios,
    repair,
    repeat,
    scan,
    shapes,
    typed_files,
)
from bench.measure import Scorecard

BENCHMARKS = {
    "postgres": scan.on_postgres,
    "shapes": shapes.measure,
    "mariadb": scan.on_mariadb,
    "sqlite": scan.on_sqlite,
    "csv": scan.on_csv,
    "csv-gzip": gzipped_csv.measure,
    "parquet": typed_files.on_parquet,
    "jsonl": typed_files.on_json_lines,
    "tables": scan.on_many_tables,
    "scale": scan.at_ten_times_the_rows,
    "shares": parts.shares,
    "partitions": parts.partitions,
    "ratios": ratios.measure,
    "every-row": differences.every_row,
    "repeat": repeat.measure,
    "ingest": ingest.measure,
    "follow": follow.measure,
    "followed-tables": many_tables.followed,
    "scanned-tables": many_tables.scanned,
    "follow-mysql": follow_mysql.on_mysql,
    "follow-mariadb": follow_mysql.on_mariadb,
    "repair": repair.measure,
    "repair-wide": repair.of_wide_rows,
}

parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--rows", type=int, default=10_000_000)
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {min(unknown)}")
card = Scorecard()
for name in options.names or BENCHMARKS:
    print(f"== {name}", flush=True)
    BENCHMARKS[name](card, options.rows)
card.exit()
