"""Where a table's text comes from: archives, pipes, and folders of parts."""

import gzip
import os
import random
import stat
import subprocess
from pathlib import Path

import pytest
from e2e.repairs import apply
from harness.programs import BIN, Report, diff, wait_for

TABLE = "create table t(id int primary key, v text); insert into t values (1,'a'),(2,'b'),(3,'c')"
TEXT = b"id,v\n1,a\n2,b\n3,c\n"


def zstd(data):
    return subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout


COMPRESSIONS = {"gz": gzip.compress, "zst": zstd}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def in_shell(script, *arguments, stdin=b""):
    """Runs a script in which $0 is the client."""
    command = ["bash", "-c", f"{script} --format=jsonl", BIN / "reckon", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120)
    return Report(done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_an_archive_of_several_members_loses_no_row(csv, tmp_path, ending):
    draw = random.Random(1)
    text = ("id,v\n" + "".join(f"{i},{draw.randbytes(30).hex()}\n" for i in range(12000))).encode()
    members = text[:2], b"", text[2:600_001], text[600_001:]
    archive = tmp_path / f"t.csv.{ending}"
    archive.write_bytes(b"".join(map(COMPRESSIONS[ending], members)))
    report = diff(archive, csv(text + b"x,y\n"), "--key=id")
    assert (report.rows, report.summary["source_rows"]) == ([("extra", "x")], 12000)


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_a_damaged_archive_is_named(csv, tmp_path, ending):
    whole = COMPRESSIONS[ending](TEXT)
    bad_checksum = whole[:-5] + bytes([whole[-5] ^ 1]) + whole[-4:]
    archive = tmp_path / f"t.csv.{ending}"
    for content in b"", whole[:5], whole[:-9], whole[:-1], bad_checksum, whole + b"4,d\n":
        archive.write_bytes(content)
        assert archive.name in diff(archive, csv(TEXT), "--key=id").refused("bad_input")


def test_pipes_are_compared_and_repair(sqlite, csv):
    table = sqlite(TABLE)
    changed = TEXT.replace(b"b", b"B")
    report = in_shell('"$0" diff - "$1"', table, stdin=gzip.compress(changed))
    assert report.rows == [("changed", "2")]
    report = in_shell('"$0" diff <(cat "$1") <(cat "$2") --key=id', csv(TEXT), csv(changed))
    assert report.rows == [("changed", "2")]
    assert in_shell('"$0" repair /dev/stdin "$1" --apply', table, stdin=changed).status == 0
    assert table.value("select v from t where id = 2") == "B"


def test_an_empty_pipe_is_no_empty_table(sqlite):
    table = sqlite(TABLE)
    report = in_shell('"$0" repair - "$1" --columns=id,v --apply --delete', table)
    assert report.status == 2 and "standard input: it is empty" in report.stdout + report.stderr
    assert table.value("select count(*) from t") == 3


def test_the_copy_of_a_pipe_is_private_and_has_no_name(csv, tmp_path):
    folder = tmp_path / "spool"
    folder.mkdir()
    command = [BIN / "reckon", "diff", "-", csv(TEXT)]
    environment = {**os.environ, "TMPDIR": str(folder)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write(TEXT)
        process.stdin.flush()

        def filled_copies():
            links = Path(f"/proc/{process.pid}/fd").iterdir()
            try:
                return [n for n in links if n.resolve().parent == folder and n.stat().st_size]
            except FileNotFoundError:
                return []

        assert stat.S_IMODE(wait_for(filled_copies)[0].stat().st_mode) == 0o600
        process.kill()
    assert not list(folder.iterdir())


def test_a_folder_or_glob_is_one_table(sqlite, tmp_path):
    parts = {
        "part-0.csv": b"",
        "part-1.csv.gz": gzip.compress(b"id,v\n1,a\n"),
        "part-2.txt": b"id,v\n",
        "more/part-3": b"id,v\n2,b\n3,C",
        "_SUCCESS": b"{}",
        ".part-0.csv.crc": b"\xff",
    }
    folder, table = write(tmp_path / "out", parts), sqlite(TABLE)
    for path in folder, f"{folder}/*", f"{folder}/**/part-*", f"{tmp_path}/o?t/":
        assert diff(path, table).rows == [("changed", "3")]
    assert diff(f"{folder}/*.gz", table).rows == [("extra", "2"), ("extra", "3")]
    assert apply(folder, table).status == 0
    assert table.value("select v from t where id = 3") == "C"


def test_folders_supply_columns(sqlite, tmp_path):
    parts = {
        "id=1/v=a%2Fb/0.csv": b"w\nx\n",
        "id=2/v=__HIVE_DEFAULT_PARTITION__/0.csv": b"w\ny\n",
        "id=3/v=/0.csv": b"w\nz\n",
    }
    folder = write(tmp_path / "out", parts)
    table = sqlite("create table t(id int primary key, v text, w text)")
    assert apply(folder, table).status == 0
    rows = [(1, "a/b", "x"), (2, None, "y"), (3, "", "z")]
    assert table.query("select * from t order by id") == rows


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("b.csv", b"id,w\n4,d\n", "b.csv: its columns are not those of"),
        ("b.csv", b"4,d\n", "b.csv: none of its first"),
        ("b.csv", b"id,v\n4\n", "b.csv: line 2"),
        ("b.csv", b'id,v\n4,"1,5"\n', "b.csv: together with the parts before it"),
        ("notes.md", b"id,v\n", "notes.md ends in none of"),
        ("day=1/b.csv", b"id,v\n", "b.csv is in folders that name other columns"),
        ("_temporary/0/b.csv", b"id,v\n", "still writing"),
        ("_delta_log/0.json", b"{}", "Delta Lake"),
    ],
)
def test_a_part_that_does_not_fit_is_named(csv, tmp_path, name, content, cause):
    text = b"id,v\n1,1.234\n"
    folder = write(tmp_path / "out", {"a.csv": text, name: content})
    report = diff(folder, csv(text), "--key=id", "--type=v=number")
    assert report.status == 2 and cause in report.stdout + report.stderr


def test_a_path_that_is_no_source_is_named(csv, tmp_path):
    write(tmp_path, {"book.xlsx": b"PK\3\4", "empty/_SUCCESS": b""})
    for name, cause in [
        ("ordres", "No such file"),
        ("book.xlsx", "ends in none of"),
        ("empty", "no file with data"),
        ("*.tsv", "no file matches"),
    ]:
        report = diff(tmp_path / name, csv(TEXT))
        said = report.stdout + report.stderr
        assert report.status == 2 and f"{tmp_path}/{name}" in said and cause in said
    report = diff("ann:secret@host/db", csv(TEXT))
    assert report.status == 2 and "secret" not in report.stdout + report.stderr


def test_a_bare_sqlite_file_is_read_and_repaired(sqlite, csv):
    table = sqlite(TABLE)
    assert apply(csv(TEXT + b"4,d\n"), table.path).status == 0
    assert diff(table.path, csv(TEXT)).rows == [("missing", "4")]


def test_a_daemon_sees_parts_come_and_change(fleet, csv, tmp_path):
    first, second = fleet("primary", "replica")
    folder = write(tmp_path / "out", {"a.csv.zst": zstd(b"id,v\n1,a\n2,b\n")})
    settings = 'table = "t"\nkey = "id"\n'
    second.configure(csv(TEXT), settings).start()
    first.configure(folder, settings).start()
    assert first.reconcile().status == 1
    write(folder, {"b.csv": b"id,v\n3,c\n"})
    assert first.reconcile().status == 0
    before = (folder / "b.csv").stat()
    write(folder, {"b.csv": b"id,v\n3,C\n"})
    os.utime(folder / "b.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first.reconcile().status == 1


def test_a_daemon_refuses_a_pipe(fleet):
    first, _ = fleet("primary", "replica")
    command = [BIN / "reckond", "--config", first.configure("-").config]
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert done.returncode != 0 and b"can be read only once" in done.stderr
