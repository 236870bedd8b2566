"""Times programs, and holds figures against their targets."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, NoReturn

from harness.programs import Report


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    report: Report


def run(*command: object, output: IO[str] | None = None) -> Run:
    """What it prints is in the report, unless it goes to `output`."""
    with tempfile.TemporaryFile("w+") as printed, tempfile.NamedTemporaryFile("r") as kilobytes:
        # A child of this process would count this one's peak as its own.
        meter = ["time", "--quiet", "--format=%M", f"--output={kilobytes.name}"]
        start = time.monotonic()
        status = subprocess.call([*meter, *map(str, command)], stdout=output or printed)
        seconds = time.monotonic() - start
        printed.seek(0)
        return Run(seconds, int(kilobytes.read()) * 1024, Report(status, printed.read(), ""))


def run_together(commands: Sequence[Sequence[str]]) -> float:
    """The seconds until all have ended. Their output goes nowhere."""
    start = time.monotonic()
    for process in [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]:
        assert process.wait() == 0
    return time.monotonic() - start


class Scorecard:
    def __init__(self) -> None:
        self.missed = False

    def note(self, name: str, value: float, unit: str, verdict: str = "") -> None:
        print(f"{name:<62}{value:>12,.2f} {unit:<8}{verdict}", flush=True)

    def at_most(self, name: str, value: float, unit: str, limit: float) -> None:
        self._judge(name, value, unit, value <= limit, f"at most {limit:,g}")

    def at_least(self, name: str, value: float, unit: str, limit: float) -> None:
        self._judge(name, value, unit, value >= limit, f"at least {limit:,g}")

    def _judge(self, name: str, value: float, unit: str, met: bool, target: str) -> None:
        self.missed |= not met
        self.note(name, value, unit, f"{target}: {'met' if met else 'MISSED'}")

    def exit(self) -> NoReturn:
        sys.exit(1 if self.missed else 0)
