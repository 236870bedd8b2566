"""Runs the client, and reads its reports."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("RECKON_BIN", ROOT / "build/bin"))
# AddressSanitizer needs terabytes of address space, so no limit on memory can be set.
IS_SANITIZED = "ASAN_OPTIONS" in os.environ
STRATEGIES = ["auto", "merkle", "buckets", "iblt", "detail"]

Line = dict[str, Any]
T = TypeVar("T")


@dataclass
class Report:
    status: int
    stdout: str
    stderr: str

    def lines(self, kind: str) -> list[Line]:
        parsed = (json.loads(line) for line in self.stdout.splitlines())
        return [line for line in parsed if line["type"] == kind]

    @property
    def summary(self) -> Line:
        summaries = self.lines("summary")
        assert len(summaries) == 1, self
        return summaries[0]

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        """Each differing row, as its change and then the values of its key."""
        return [(row["change"], *row["key"].values()) for row in self.lines("row")]

    @property
    def skipped(self) -> list[tuple[Any, ...]]:
        """Each row that a repair left, as the reason and then the values of its key."""
        return [(row.get("skipped"), *row["key"].values()) for row in self.lines("row")]

    def refused(self, reason: str) -> str:
        """Checks that the run was incomplete for this reason, and gives the message."""
        assert (self.status, self.summary.get("reason")) == (2, reason), self
        assert self.summary["verdict"] == "incomplete"
        assert self.stderr
        return str(self.summary["message"])


def start(*arguments: object) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [BIN / "reckon", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(client: subprocess.Popen[str], stdin: str = "", timeout: float = 300) -> Report:
    try:
        stdout, stderr = client.communicate(stdin, timeout)
    finally:
        client.kill()
    return Report(client.returncode, stdout, stderr)


def reckon(*arguments: object, stdin: str = "") -> Report:
    return finish(start(*arguments), stdin)


def limited(limits: dict[str, int], *arguments: object) -> Report:
    """Runs the client under resource limits, which have the names of prlimit's options."""
    options = (f"--{name}={value}" for name, value in limits.items())
    command = ["prlimit", *options, str(BIN / "reckon"), *map(str, arguments), "--format=jsonl"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    return Report(done.returncode, done.stdout, done.stderr)


def diff(source: object, target: object, *options: object) -> Report:
    return reckon("diff", source, target, "--format", "jsonl", *options)


def repair(source: object, target: object, *options: object) -> Report:
    return reckon("repair", source, target, "--format", "jsonl", *options)


def wait_for(condition: Callable[[], T], seconds: float = 60, pause: float = 0.01) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause)
    return result


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
