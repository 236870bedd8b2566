"""The rules of docs/architecture.md on what may depend on what, checked on the source's text."""

import graphlib
import re
from collections import defaultdict
from pathlib import PurePosixPath

from harness.programs import ROOT

SOURCES = {
    PurePosixPath(path.relative_to(ROOT)): path.read_text()
    for top in ("client", "common", "server")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".h", ".cc")
}
INCLUDE = re.compile(r'^#include "((?:client|common|server)/[^"]+)"', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'""")
ENGINE_NAME = re.compile("postgres|mysql|mariadb|sqlite|pgoutput|binlog", re.IGNORECASE)
URL_SCHEME = re.compile(r'"(?:postgres|postgresql|mysql|mariadb|sqlite):?/*"')


def folder_cycle(sources):
    """Folders that include each other, directly or through others. Empty if there are none."""
    uses = defaultdict(set)
    for path, text in sources.items():
        folders = {PurePosixPath(name).parent for name in INCLUDE.findall(text)}
        uses[path.parent] |= folders - {path.parent}
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return sorted({str(folder) for folder in error.args[1]})
    return []


def engines_named(text):
    """Includes of an engine's folder, identifiers with its name, and literals that test a URL.

    Comments and help texts may say which engine a rule is for.
    """
    includes = [name for name in INCLUDE.findall(text) if re.match(r"common/source/\w+/", name)]
    code = COMMENT_OR_LITERAL.sub("", text)
    return includes + ENGINE_NAME.findall(code) + URL_SCHEME.findall(text)


def test_no_two_folders_include_each_other():
    assert folder_cycle(SOURCES) == []


def test_no_file_outside_of_the_engines_names_one():
    outside = (path for path in SOURCES if not path.is_relative_to("common/source"))
    named = {str(path): engines_named(SOURCES[path]) for path in outside}
    assert named
    assert {path: names for path, names in named.items() if names} == {}


def test_a_planted_cycle_is_found():
    planted = {PurePosixPath("common/base/planted.h"): '#include "common/row/value.h"\n'}
    assert "common/base" in folder_cycle(SOURCES | planted)


def test_a_planted_engine_is_found():
    assert engines_named('#include "common/source/csv/header.h"\n')
    assert engines_named("if (IsMysql(url)) return;")
    assert engines_named('if (url.starts_with("sqlite:")) return;')
    assert not engines_named('Help("a URL such as sqlite:PATH");  // MySQL has no schemas.')
