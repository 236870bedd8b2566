"""Judges Reckon's reports, and the rows that it leaves, by the workload's model alone."""

from dataclasses import dataclass, field

from harness.programs import Report
from soak.workload import BLOCKING, FLIPPING, STRAY, Drift, Table

# The reasons for which a repair declines to write, where others say that it could not decide.
REFUSALS = {"bad_input", "access_denied", "lag_unknown"}


@dataclass
class Oracle:
    """Collects what went wrong in one draw, and which of its runs gave no answer."""

    drift: Drift
    faults: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    runs: int = 0
    claims_to_be_repaired: bool = False

    def judge_diff(self, name: str, report: Report, reversed_sides: bool = False) -> None:
        self._count(name, report, answered=report.status in (0, 1))
        expected = self._differences(reversed_sides)
        reported = {row for row in report.rows if row[0] != "unsettled"}
        if false := reported - expected:
            self.faults.append(f"{name} took lag for drift: {sorted(false)}")
        if report.status in (0, 1) and (missed := expected - reported):
            self.faults.append(f"{name} missed drift: {sorted(missed)}")
        if report.status in (0, 1) and report.status != bool(expected):
            self.faults.append(f"{name} gave the wrong verdict, with status {report.status}")

    def judge_stopped(self, name: str, report: Report, blocking: tuple[str, str]) -> None:
        """Of a comparison while the applier is stopped on this row."""
        self._count(name, report, answered=True)
        lines = report.lines("row")
        named = [row for row, line in zip(report.rows, lines) if line.get("blocks_replication")]
        if (_reason(report), named) != ("replication_stopped", [blocking]):
            self.faults.append(f"{name} named {named}, and not {blocking}: {report.stderr}")
        expected = self._differences(reversed_sides=False)
        if false := {row for row in report.rows if row[0] != "unsettled"} - expected - {blocking}:
            self.faults.append(f"{name} took lag for drift: {sorted(false)}")
        # A drifted row that the backlog changes counts as lagging.
        listed = {row[1] for row in report.rows}
        if missed := {
            row for row in expected if row[1] not in listed and int(row[1]) not in FLIPPING
        }:
            self.faults.append(f"{name} missed drift: {sorted(missed)}")

    def judge_unblocking(self, report: Report) -> None:
        """Drift that it has put right as well is gone from then on."""
        self._count("unblocking", report, answered=True)
        written = _written(report)
        if written - self.drift.keys() != {BLOCKING}:
            self.faults.append(f"unblocking wrote {sorted(written)}: {report.stderr}")
        self.drift = {key: value for key, value in self.drift.items() if key not in written}

    def judge_forbidden_repair(self, name: str, report: Report) -> None:
        """Of one that cannot be safe, such as of a primary from its replica. It has to refuse."""
        refused = report.status == 2 and _reason(report) in REFUSALS
        self._count(name, report, answered=refused or report.status == 0)
        if written := _written(report):
            self.faults.append(f"{name} wrote {sorted(written)}")
        if report.status == 1 or (report.status == 0 and self.drift):
            self.faults.append(f"{name} did not refuse, and ended with status {report.status}")

    def judge_repair(self, report: Report) -> None:
        self._count("repair", report, answered=report.status in (0, 1))
        if lagging := _written(report) - self.drift.keys():
            self.faults.append(f"repair wrote rows that had not drifted: {sorted(lagging)}")
        left = {int(row[1]) for row in report.rows if row[0] != "unsettled"}
        if false := left - self.drift.keys():
            self.faults.append(f"repair took lag for drift: {sorted(false)}")
        self.claims_to_be_repaired = report.status == 0

    def judge_rows(self, committed: Table, tables: list[Table]) -> None:
        """`tables` are those of the whole chain, once it has caught up. The last had the drift."""
        for place, table in enumerate(tables, start=1):
            wrong = {key for key, _ in table.items() ^ committed.items()}
            if place == len(tables) and not self.claims_to_be_repaired:
                wrong -= {key for key, value in self.drift.items() if table.get(key) == value}
            if wrong:
                self.faults.append(f"server {place} has lost or wrong rows: {sorted(wrong)}")

    def _differences(self, reversed_sides: bool) -> set[tuple[str, ...]]:
        lost, stray = ("extra", "missing") if reversed_sides else ("missing", "extra")
        return {
            (lost if value is None else stray if key in STRAY else "changed", str(key))
            for key, value in self.drift.items()
        }

    def _count(self, name: str, report: Report, answered: bool) -> None:
        self.runs += 1
        if report.status not in (0, 1, 2) or _reason(report) == "internal":
            self.faults.append(f"{name} broke, with status {report.status}: {report.stderr}")
        if not answered:
            self.undecided.append(f"{name}: {_reason(report)}: {report.stderr.strip()}")


def _reason(report: Report) -> str | None:
    reasons = (line["reason"] for line in report.lines("summary") if "reason" in line)
    return next(reasons, None)


def _written(report: Report) -> set[int]:
    return {int(line["key"]["id"]) for line in report.lines("written")}
