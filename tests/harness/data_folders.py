"""Empty data folders, made once and then copied, since a server takes seconds to make one."""

import fcntl
import hashlib
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from harness.programs import ROOT

TEMPLATES = ROOT / "build/data-folders"


def fill(folder: Path, program: Path, initialise: Callable[[], None]) -> None:
    """Makes `folder` what `initialise` would make it, for this build of the server `program`.

    Only the first call runs `initialise`. Threads and processes may call at the same time.
    """
    harness = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    identity = f"{program.resolve()} {program.stat().st_mtime}".encode()
    slot = TEMPLATES / f"{program.name}-{hashlib.sha256(identity).hexdigest()[:12]}"
    # The harness holds the options that a folder is made with, so a change to it starts afresh.
    template = slot / hashlib.sha256(harness).hexdigest()[:12]
    TEMPLATES.mkdir(parents=True, exist_ok=True)
    with slot.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if template.exists():
            _copy(template, folder)
            return
        initialise()
        shutil.rmtree(slot, ignore_errors=True)
        slot.mkdir()
        _copy(folder, slot / "partial")
        (slot / "partial").rename(template)


def _copy(original: Path, copy: Path) -> None:
    """Unlike shutil, cp keeps the owner, and leaves holes where a file has only zeros."""
    subprocess.run(["cp", "-a", "--sparse=always", original, copy], check=True)
