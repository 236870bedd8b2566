"""What people see."""

import os
import pty
import subprocess

import pytest
from harness.programs import BIN, diff, reckon

TABLE = "create table t(id int primary key, note text, price real); insert into t values "


def test_rows_show_the_columns_that_differ_and_both_values(sqlite):
    source = sqlite(TABLE + "(1,'same',2.5),(2,'gone',1)")
    report = reckon("diff", source, sqlite(TABLE + "(1,'same',null)"))
    assert report.stdout.startswith(
        "t\n"
        "  changed   id=1\n"
        "              price: 2.5 in the source, NULL in the target\n"
        "  missing   id=2\n"
        "t: different (1 changed, 1 missing), 2 rows against 1, "
    )
    assert (report.status, report.stderr) == (1, "")


def test_control_characters_stay_inert(sqlite):
    hostile = "char(27) || '[2J' || char(10, 155, 8238) || cast(x'ff' as text)"
    create = 'create table "t\x1b"(k text primary key);'
    copies = sqlite(f'{create} insert into "t\x1b" values ({hostile})'), sqlite(create)
    for report in reckon("diff", *copies), diff(*copies):
        assert report.status == 1
        assert report.stdout.replace("\n", "").isprintable()


def test_a_terminal_gets_a_progress_bar(postgres):
    slow = "create view t as select i, repeat('x', 9999) || pg_sleep(0.002) from generate_series(1, 300) i"
    screen, terminal = pty.openpty()
    command = [BIN / "reckon", "diff", str(postgres(slow)), str(postgres(slow)), "--table=t"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env={"TERM": "xterm"})
    shown = os.read(screen, 65536)
    assert b"scanning" in shown and shown.endswith(b"\r\x1b[K")
    assert done.stdout.startswith(b"t: same, 300 rows")


def test_output_that_cannot_be_written_is_an_error(sqlite):
    copy = str(sqlite(TABLE + "(1,'a',1)"))
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BIN / "reckon", "diff", copy, copy], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2 and b"No space" in done.stderr


@pytest.mark.parametrize(
    "plain, twin, shown",
    [
        ("a b", "a\u00a0b", r"a\u{a0}b"),
        ("a b", "a\u2009b", r"a\u{2009}b"),
        ("ab", "a\u200bb", r"a\u{200b}b"),
        ("ab", "a\ufe0fb", r"a\u{fe0f}b"),
        ("Zoë", "Zoe\u0308", r"Zoe\u{308}"),
        ("Å", "\u212b", r"\u{212b}"),
        ("한", "\u1112\u1161\u11ab", r"\u{1112}\u{1161}\u{11ab}"),
        ("हिन्दी ไม้ Việt", "हिन्दी ไม้\u3000Việt", r"हिन्दी ไม้\u{3000}Việt"),
    ],
)
def test_values_and_keys_that_look_alike_are_printed_apart(csv, plain, twin, shown):
    files = (csv(f"k,v\nrow,{text}\n{text},x\n") for text in (plain, twin))
    command = "diff", *files, "--key=k"
    for output in "text", "csv":
        printed = reckon(*command, "--format", output).stdout.replace("\\\\", "\\")
        assert (printed.count(f'"{plain}"'), printed.count(f'"{shown}"')) == (2, 2), printed


def test_an_escape_in_csv_is_told_from_the_same_characters(csv):
    report = reckon(
        "diff", csv('k,v\n1,"a\nb"\n'), csv("k,v\n1,a\\nb\n"), "--key=k", "--format=csv"
    )
    assert report.stdout.endswith(r'"a\nb","a\\nb"' + "\n")


def test_the_summary_lists_the_converted_columns(csv, postgres):
    table = postgres("create table t(id int primary key, n numeric, due date, note text)")
    copies = table, csv("id,n,due,note\n")
    line = "\n  converted in the target: due (text to date); id, n (text to number)\n"
    assert line in reckon("diff", *copies).stdout
    due = {"column": "due", "side": "target", "from": "text", "to": "date"}
    assert due in diff(*copies).summary["converted"]
