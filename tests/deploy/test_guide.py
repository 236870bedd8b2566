"""Runs the commands of docs/guide.md as a reader would, and checks the output that the page shows."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from harness.programs import BIN, ROOT, free_port

GUIDE = (ROOT / "docs/guide.md").read_text()
NEXT_STEP = "=== the next step ==="
# The status 1 of a comparison says that rows differ. Any other failure ends the script.
STOP_AT_FAILURE = r"""
set -E
trap '[[ "$? $BASH_COMMAND" == "1 reckon "* ]] || { echo "Failed: $BASH_COMMAND"; exit 2; }' ERR
"""


def steps():
    """Each block of commands after the section Install, and the output shown for it, if any."""
    page = GUIDE.split("\n## Install\n")[1].split("\n## ", 1)[1]
    # The page's fixed ports may be taken.
    for port in set(re.findall(r"127\.0\.0\.1:\d+", page)):
        page = page.replace(port, f"127.0.0.1:{free_port()}")
    found = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", page, re.M | re.S)
    assert sum(1 + bool(shown) for _, shown in found) * 2 == page.count("```")
    return found


def without_times(output):
    return re.sub(r"[\d.]+ m?s\b|@\[[\d.]+\]|[\d-]+T[\d:.]+Z", "TIME", output)


@pytest.fixture
def clone():
    """What the guide uses of a built clone, in a folder that another user can enter."""
    with tempfile.TemporaryDirectory(prefix="reckon-") as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(ROOT / "deploy/monitoring", folder / "deploy/monitoring")
        (folder / "build/bin").mkdir(parents=True)
        for program in "reckon", "reckond":
            shutil.copy(BIN / program, folder / "build/bin")
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder
        for server in folder.glob("*/*/postmaster.pid"):
            os.kill(int(server.read_text().split()[0]), signal.SIGQUIT)


def run_as_a_reader(script, clone):
    output = clone / "output"
    with output.open("w") as file:
        shell = subprocess.Popen(
            ["bash", "-c", STOP_AT_FAILURE + script],
            cwd=clone,
            env={"PATH": os.environ["PATH"], "HOME": clone, "TMPDIR": clone, "LANG": "C.UTF-8"},
            user="postgres" if os.geteuid() == 0 else None,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    with suppress(subprocess.TimeoutExpired):
        shell.wait(300)
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    assert shell.wait() == 0, output.read_text()
    return output.read_text()


def test_the_guide_does_what_it_shows(clone):
    commands, shown = zip(*steps())
    printed = run_as_a_reader(f"echo {NEXT_STEP}\n".join(commands), clone).split(NEXT_STEP)
    assert "firing" in "".join(shown)
    for expected, output in zip(shown, printed, strict=True):
        assert without_times(expected) in without_times(output), output
    assert not list(clone.glob("tmp.*"))
