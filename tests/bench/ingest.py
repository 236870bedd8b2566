"""Ingest against bare RocksDB and under each setting of the filters; the size of state; restarts."""

import random
import shutil
import signal
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.measure import Scorecard, run
from bench.pushed import DATASET, ingest, upserts, write_snapshot
from harness.daemons import Daemon, Fleet
from harness.programs import BIN

BATCH_ROWS = 1000
REPEATS = 3
FILTERS = {"by level": "[0.001, 0.005, 0.01, 0.01, 0.02]", "1% throughout": "[0.01]", "none": "[]"}


def write_batches(path: Path, keys: range, changes: int, first_watermark: int) -> None:
    draw = random.Random(first_watermark)
    with path.open("w") as file:
        for watermark in range(first_watermark, first_watermark + changes // BATCH_ROWS):
            file.write(upserts(draw.sample(keys, BATCH_ROWS), watermark))
            file.write(f'{{"watermark":{watermark}}}\n')


def state_of(node: Daemon) -> Path:
    return node.folder / "state/pushed/main"


def rate(node: Daemon, batches: Path, changes: int) -> float:
    start = time.monotonic()
    ingest(node, batches)
    return changes / (time.monotonic() - start)


def floor(node: Daemon, scratch: Path, changes: int) -> float:
    node.stop()
    shutil.copytree(state_of(node), scratch)
    measured = run(BIN / "store_floor", scratch, changes, BATCH_ROWS)
    shutil.rmtree(scratch)
    node.start()
    return float(measured.report.stdout)


def at_rest(card: Scorecard, node: Daemon) -> None:
    time.sleep(2)
    card.at_most("Idle daemon after ingest", node.memory() / 1e6, "MB", 256)
    node.stop(signal.SIGKILL)
    start = time.monotonic()
    table = node.start().table()
    assert table["state"] == "READY"
    card.at_most("Ready after a kill and a restart", time.monotonic() - start, "s", 2)
    node.stop()
    assert run(BIN / "store_floor", state_of(node), 0, 0).report.status == 0
    size = sum(path.stat().st_size for path in state_of(node).glob("*/*"))
    card.at_most("Compacted state", size / table["rows"], "B/row", 48)


def measure(card: Scorecard, rows: int) -> None:
    changes = rows // 20
    with tempfile.TemporaryDirectory() as name, Fleet(*"abc") as nodes:
        folder = Path(name)
        write_snapshot(folder / "orders", rows)
        for node, rates in zip(nodes, FILTERS.values()):
            node.configure("push:", DATASET, f"filters.false_positive_rates = {rates}").start()
            ingest(node, folder / "orders", "--snapshot", "--watermark=0")
        floors = []
        updates: list[list[float]] = []
        inserts: list[list[float]] = []
        for turn in range(REPEATS):
            floors.append(floor(nodes[0], folder / "floor", changes))
            for step, (keys, measured) in enumerate(
                [(range(1, rows), updates), (range(rows, 99 * rows), inserts)]
            ):
                write_batches(folder / "batches", keys, changes, 1 + (2 * turn + step) * changes)
                measured.append([rate(node, folder / "batches", changes) for node in nodes])

        card.note("Bare RocksDB", median(floors), "rows/s")
        card.at_least(
            "Ingest, to that", median(u[0] / f for u, f in zip(updates, floors)), "x", 0.7
        )
        for i, (node, setting) in enumerate(zip(nodes, FILTERS)):
            card.note(f"Filters {setting}: updates", median(run[i] for run in updates), "rows/s")
            card.note(f"Filters {setting}: inserts", median(run[i] for run in inserts), "rows/s")
            card.note(f"Filters {setting}: size", node.metric("reckon_filter_bytes") / 1e6, "MB")
            card.note(
                f"Filters {setting}: cache hit rate", 100 * node.table()["cache_hit_rate"], "%"
            )
            for level in node.call("status", "--format=jsonl").lines("level"):
                if level["false_positive_rate"] is not None:
                    card.note(
                        f"  level {level['level']}: false positives",
                        100 * level["false_positive_rate"],
                        "%",
                    )
        at_rest(card, nodes[0])
