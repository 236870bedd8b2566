"""Every release opens what each earlier stored format left, whole."""

import shutil
import signal
import subprocess

import pytest
from e2e.repairs import apply
from fixtures import stored
from harness.programs import BIN, reckon

FORMATS = sorted(folder.name for folder in stored.FOLDER.glob("format-*"))
UNDO_LOGS = sorted(log.name for log in stored.FOLDER.glob("undo-*"))


def test_the_format_that_is_written_has_its_fixture(fleet):
    (node,) = fleet("alone")
    assert f"format-{int((node.start().folder / 'state/format').read_text())}" in FORMATS


@pytest.fixture
def restore(fleet, postgres, monkeypatch):
    """Gives two daemons that have not started, of which the first has a format's state."""

    def make(name):
        for variable, value in stored.environment(postgres(stored.TABLE)).items():
            monkeypatch.setenv(variable, value)
        node, peer = map(stored.configure, fleet("primary", "replica"))
        shutil.copytree(stored.FOLDER / name, node.folder / "state")
        return node, peer

    return make


@pytest.mark.parametrize("name", FORMATS)
def test_state_jobs_and_results_are_all_there(restore, name):
    node, peer = restore(name)
    assert_whole(node.start(), peer.start())


def test_an_upgrade_that_finds_the_disk_full_loses_nothing(restore):
    node, peer = restore("format-1")
    pushed = contents(node.folder / "state/pushed")
    # Each of these runs out at a later write: the format's number, the new store, and the table.
    for room in 0, 100, 12_000:
        limit = ["prlimit", f"--fsize={room}", BIN / "reckond", "--config", node.config]
        failed = subprocess.run(limit, capture_output=True, text=True, timeout=60)
        assert failed.returncode == 2 and "File too large" in failed.stderr, failed
        assert contents(node.folder / "state/pushed") == pushed
    assert_whole(node.start(), peer.start())


def test_an_upgrade_that_is_killed_is_carried_on(restore):
    node, peer = restore("format-1")
    state = node.folder / "state"
    # Each start is killed as soon as it has come one step further.
    for sign in (
        "databases/*",
        "databases/*/current",
        "databases/*/*/CURRENT",
        "databases/*/*/REACHED",
    ):
        process = node.launch()
        while not any(state.glob(sign)):
            assert process.poll() is None
        node.stop(signal.SIGKILL)
        assert (state / "format").read_text() == "2\n"
    node.start().stop(signal.SIGKILL)
    # As if it was killed between copying a table and removing the original.
    shutil.copytree(stored.FOLDER / "format-1/scanned", state / "scanned")
    assert_whole(node.start(), peer.start())
    assert not (state / "scanned").exists()


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_whole(node, peer):
    tables = node.call("status", "--format=jsonl").lines("table")
    assert [(table["state"], table["rows"]) for table in tables] == [("READY", 100)] * 2
    assert node.series("reckon_differing_rows", "peer") == {"replica": 2}
    report = node.reconcile("--request-id=first")
    assert (report.status, report.rows) == (1, [("missing", "1"), ("extra", "101")])

    stored.push(peer, range(1, 51), 1)
    stored.push(peer, range(51, 101), 2)
    for dataset, option in ("main", "--at=1"), ("main", "--at=2"), ("scanned", "--max-age=876000h"):
        report = node.call("reconcile", dataset, option, "--strategy=detail", "--format=jsonl")
        assert (report.status, report.summary["confirmed_by"]) == (0, "snapshot"), report.stderr
    assert node.metric("reckon_scanned_rows_total") == 0
    stored.push(node, range(101, 102), 3)


def test_the_undo_log_that_is_written_has_its_fixture(sqlite, tmp_path):
    table = "create table t(id int primary key);"
    apply(
        sqlite(f"{table} insert into t values (1)"), sqlite(table), "--undo-log", tmp_path / "log"
    )
    assert stored.undo_format(tmp_path / "log") in UNDO_LOGS


@pytest.mark.parametrize("name", UNDO_LOGS)
def test_an_undo_log_restores_every_row(postgres, name):
    target, drifted = postgres(stored.REPAIRED), postgres(f"{stored.REPAIRED}; {stored.DRIFT}")
    assert reckon("undo", target, stored.FOLDER / name, "--any-target").status == 0
    rows = "select t::text from t union all select u::text from u order by 1"
    assert target.run(rows) == drifted.run(rows)
