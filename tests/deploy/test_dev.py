"""The script `dev`, on a project of two small files, and on systems where it cannot install."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.programs import ROOT

from deploy.support import run

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(small CXX)
add_compile_options(-Wall)
add_executable(reckon clean.cc)
add_executable(reckond other.cc)
"""


@pytest.fixture
def clone():
    with tempfile.TemporaryDirectory(prefix="reckon dev ") as name:
        folder = Path(name)
        for file in "dev", ".ci/compile", "deploy/packages.txt", "tests/pytest.ini":
            (folder / file).parent.mkdir(exist_ok=True)
            shutil.copy(ROOT / file, folder / file)
        (folder / "CMakeLists.txt").write_text(PROJECT)
        for source in "clean.cc", "other.cc":
            (folder / source).write_text("int main() {}")
        yield folder


def system_with(clone, **scripts):
    """An environment whose PATH has only the shell's basic tools, and these scripts."""
    folder = clone / "bin"
    folder.mkdir()
    for tool in "bash", "dirname", "env", "fold", "grep", "tr":
        (folder / tool).symlink_to(shutil.which(tool))
    for name, script in scripts.items():
        (folder / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
    run("chmod", "-R", "a+rx", clone)
    return {"PATH": folder}


def test_a_warning_fails_the_tests_and_not_the_build(clone):
    def dev(*arguments, status=0):
        settings = {"RECKON_INSTALL": "no", "CCACHE_DISABLE": "1"}
        return run(clone / "dev", *arguments, status=status, env=os.environ | settings)

    (clone / "other.cc").write_text("int main() { int idle; }")
    assert "unused variable" in dev("build")
    for _ in range(2):
        refused = dev("test", "--version", status=2)
        assert "unused variable" in refused and "clean.cc" not in refused

    # The warning of a file that has left the build no longer counts.
    (clone / "CMakeLists.txt").write_text(PROJECT.replace("other.cc", "clean.cc"))
    assert "pytest" in dev("test", "--version")


def test_without_apt_it_lists_what_to_install(clone):
    said = run(clone / "dev", "demo", status=2, env=system_with(clone))
    assert "c++ is not installed" in said
    assert {"librocksdb-dev", "sqlite3"} <= set(said.split()) and "postgresql" not in said


def test_without_apt_a_missing_library_also_gives_the_list(clone):
    programs = dict.fromkeys(["c++", "ninja", "pkg-config"], "")
    system = system_with(clone, cmake="echo Could not find gRPC; exit 1", **programs)
    said = run(clone / "dev", "build", status=1, env=system)
    assert "Could not find gRPC" in said and "libgrpc++-dev" in said


@pytest.mark.parametrize("sudo", [{}, {"sudo": "exit 1"}], ids=["no sudo", "sudo refuses"])
def test_without_rights_it_gives_the_command_for_what_is_missing(clone, sudo):
    all_but_mold = '[ "$3" = mold ] || printf installed'
    system = system_with(clone, apt_get="exit 1", dpkg_query=all_but_mold, **sudo)
    user = "nobody" if os.geteuid() == 0 else None
    said = run(clone / "dev", "demo", status=2, env=system, user=user, cwd="/")
    assert "apt-get install --no-install-recommends mold\n" in said
