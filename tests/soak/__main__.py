"""Runs draws side by side, and prints a line for each."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing

from harness.databases import postgres_version
from harness.mysql import MARIADB, MYSQLD
from soak.draw import Draw, Engine, draw
from soak.oracle import Oracle
from soak.servers import Servers
from soak.trial import run_trial

# A draw spends most of its time waiting for a replica, so two cores can carry many.
DRAWS_AT_ONCE_PER_ENGINE = 3
LEAST_SHARE_OF_VERDICTS = 0.95


def show(drawn: Draw, oracle: Oracle) -> None:
    print("FAIL" if oracle.faults else "ok  ", drawn)
    for fault in oracle.faults:
        print(f"       {fault}")
    if not drawn.little_privilege:
        for run in oracle.undecided:
            print(f"       no verdict from {run}")
    if oracle.faults:
        print(f"       replay it with: ./dev soak 1 {drawn.seed}")
    sys.stdout.flush()


def run_all(draws: list[Draw]) -> dict[Draw, Oracle]:
    results = {}
    with closing(Servers()) as servers, ExitStack() as stack:
        lanes = {engine: ThreadPoolExecutor(DRAWS_AT_ONCE_PER_ENGINE) for engine in Engine}
        # After Ctrl-C, no draw may begin while the running ones are waited for.
        for wait in True, False:
            for lane in lanes.values():
                stack.callback(lane.shutdown, wait, cancel_futures=True)
        trials = {lanes[each.engine].submit(run_trial, each, servers): each for each in draws}
        for trial in as_completed(trials):
            results[trials[trial]] = trial.result()
            show(trials[trial], trial.result())
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak")
    parser.add_argument("count", type=int, help="the number of draws")
    parser.add_argument("seed", type=int, nargs="?", default=1, help="that of the first draw")
    arguments = parser.parse_args()
    if arguments.count < 1:
        parser.error("the number of draws must be at least 1")
    if MYSQLD == MARIADB or postgres_version() < 18:
        parser.error("MYSQLD must name MySQL's server, and PG_BIN the folder of PostgreSQL 18")

    began = time.monotonic()
    results = run_all([draw(arguments.seed + offset) for offset in range(arguments.count)])
    failed = sorted(drawn.seed for drawn, oracle in results.items() if oracle.faults)
    privileged = [oracle for drawn, oracle in results.items() if not drawn.little_privilege]
    runs = sum(oracle.runs for oracle in privileged)
    answered = runs - sum(len(oracle.undecided) for oracle in privileged)
    print(f"{len(results)} draws in {time.monotonic() - began:.0f} s; failed: {failed or 'none'}")
    print(
        f"{answered} of {runs} runs with the privileges reached a verdict;"
        f" {LEAST_SHARE_OF_VERDICTS:.0%} must"
    )
    return int(bool(failed) or answered < LEAST_SHARE_OF_VERDICTS * runs)


sys.exit(main())
