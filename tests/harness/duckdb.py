"""The programs that `./dev test-duckdb` installs. A test that uses them is marked `duckdb`."""

import os
import subprocess

from harness.programs import ROOT

TOOLS = ROOT / "build/duckdb-tools/bin"
CLIENT = TOOLS / "duckdb"
LIBRARY_PREFIX = ROOT / "build/duckdb"
OFFLINE = "set autoinstall_known_extensions = false;"

# Only the programs in build/bin find it by themselves.
if "RECKON_BIN" in os.environ:
    os.environ.setdefault("RECKON_DUCKDB", str(LIBRARY_PREFIX / "lib/libduckdb.so"))


def _run(command: list[object], stdin: str) -> str:
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def duckdb(sql: str) -> str:
    """Runs the statements in an empty database, and gives what the client prints."""
    return _run([CLIENT, "-init", os.devnull, "-batch", "-bail", "-list"], OFFLINE + sql)


def python_with_arrow(script: str) -> str:
    """Runs the script in a Python that has pandas and pyarrow."""
    return _run([TOOLS / "python", "-I", "-"], script)
