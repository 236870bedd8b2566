"""CSV files, as people save them."""

import csv as writing
import io
import random

import pytest
from harness.programs import diff

CLEAN = 'id,name,note\n1,Zoë,"a,b;c"\n2,"say ""hi""",\n3,Bo,"two\nlines"\n'
SAVED = {
    "semicolons": 'id;name;note\n1;Zoë;"a,b;c"\n2;"say ""hi""";\n3;Bo;"two\nlines"\n',
    "tabs": 'id\tname\tnote\n1\tZoë\ta,b;c\n2\tsay "hi"\t\n3\tBo\t"two\nlines"\n',
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n,,\n  \n2") + ",,\n\n",
    "title": "Export, 4 March\nid\n\n" + CLEAN,
    "separator line": "sep=,\n" + CLEAN,
    "header spelling": CLEAN.replace("id,name,note", ' ID , Name,"NOTE "'),
    "unnamed column": 'id,name,note,\n1,Zoë,"a,b;c",\n2,"say ""hi""",,\n3,Bo,"two\nlines",\n',
    "all quoted": '"id","name","note"\n"1","Zoë","a,b;c"\n"2","say ""hi""",""\n3,Bo,"two\nlines"\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_result_of_a_clean_file(csv, form):
    assert diff(csv(CLEAN), csv(SAVED[form]), "--key=id").status == 0
    report = diff(csv(CLEAN.replace("Bo", "Bob")), csv(SAVED[form]), "--key=id")
    assert report.rows == [("changed", "3")]


@pytest.mark.parametrize(
    "content, message",
    [
        (CLEAN + '4,Al,"cut', "line 6: a quote is never closed"),
        (CLEAN + "4,Al\n", "line 6: it has 2 cells, and the header has 3"),
        (CLEAN + "4,Al,x,y\n", "line 6: it has 4 cells"),
        (CLEAN + '4,"Al"x,y\n', "line 6: text follows a closing quote"),
        (CLEAN.encode("cp1252"), "line 2: it is not UTF-8"),
        ("id,v,V,v\n", "twice"),
        ("key,name\n", 'header with "id"'),
        ("", "header"),
    ],
)
def test_a_broken_file_names_its_line(csv, content, message):
    assert message in diff(csv(CLEAN), csv(content), "--key=id").refused("bad_input")


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_the_same_cells_are_equal_whichever_way_the_rows_end(csv, line_end):
    rows = ["id,v", f'"k{line_end}",a', f'2,"two{line_end}lines"']
    files = csv("\n".join(rows)), csv(line_end.join(rows))
    assert diff(*files, "--key=id").status == diff(*reversed(files), "--key=id").status == 0


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_against_a_file_with_cr_a_crlf_in_a_cell_is_one_line_end(csv, line_end):
    ours = line_end.join(["id,v", '1,"a\r\nb"', '2,"a\r\nb"', '3,"a\rb"'])
    theirs = "\r".join(["id,v", '1,"a\n\nb"', '2,"a\r\nb"', '3,"a\rb"'])
    assert diff(csv(ours), csv(theirs), "--key=id").rows == [("changed", "1")]


def test_between_two_files_with_lf_a_cr_in_a_cell_counts(csv):
    files = csv('id,v\n1,"a\r\nb"\n'), csv('id,v\n1,"a\nb"\n')
    assert diff(*files, "--key=id").rows == [("changed", "1")]


def test_an_encoding_is_named_and_never_guessed(csv):
    copies = csv(CLEAN), csv(CLEAN.encode("cp1252"))
    assert diff(*copies, "--key=id", "--target-encoding=windows-1252").status == 0
    assert "iconv -l" in diff(*copies, "--key=id", "--encoding=klingon").refused("bad_input")


def test_a_file_of_many_chunks_loses_no_row_and_counts_its_lines(csv, sqlite):
    draw = random.Random(1)
    rows = [(i, "".join(draw.choices('ab,"\n\r é', k=draw.randrange(1, 90)))) for i in range(40000)]
    text = io.StringIO(newline="")
    writing.writer(text).writerows([("id", "v"), *rows])
    table = sqlite("create table t(id integer primary key, v text)")
    with table.connect() as connection:
        connection.execute("begin")
        connection.executemany("insert into t values (?, ?)", rows[1:])
    assert diff(csv(text.getvalue()), table).rows == [("missing", "0")]
    line = len(text.getvalue().splitlines()) + 1
    assert f"line {line}:" in diff(csv(text.getvalue() + "1\n"), table).refused("bad_input")


def test_a_file_compares_with_each_engine(engine, csv):
    table = engine(
        "create table t(id int primary key, v text); insert into t values (1,'a'),(2,'')"
    )
    assert diff(table, csv('id,v\n1,a\n2,""\n')).status == 0
    assert diff(csv("id,v\n1,a\n2,\n"), table).rows == [("changed", "2")]
    assert diff(csv("id,v\n1,a\n2,\n"), table, r"--null=\N").status == 0


@pytest.mark.parametrize(
    "column, literal, cell, options",
    [
        ("numeric", "1234567.5", '"1,234,567.50"', []),
        ("numeric", "1234.5", '"1.234,50"', []),
        ("numeric", "-12.5", '" (12,5)"', []),
        ("numeric", "1234", "1 234", []),
        ("numeric", "1234", '"1,234"', ["--decimal-mark=."]),
        ("numeric", "1.234", '"1,234"', ["--decimal-mark=,"]),
        ("numeric", "1234", "1.234", ["--decimal-mark=,"]),
        ("bool", "true", "Yes", []),
        ("date", "'2030-03-24'", "24.03.2030", []),
        ("date", "'2030-03-24'", "3/24/2030", []),
        ("date", "'2030-03-04'", "4-Mar-2030", []),
        ("date", "'2030-03-04'", '"March 4, 2030"', []),
        ("date", "'2030-03-04'", "2030/3/4 00:00:00", []),
        ("date", "'2030-03-04'", "04/03/2030", ["--date-order=dmy"]),
        ("timestamp", "'2030-04-03 13:05'", "04/03/2030 1:05 PM", ["--date-order=mdy"]),
    ],
)
def test_ordinary_spellings_are_read(postgres, csv, column, literal, cell, options):
    table = postgres(
        f"create table t(id int primary key, v {column}); insert into t values (1, {literal})"
    )
    assert diff(table, csv(f"id,v\n1,{cell}\n"), *options).status == 0


@pytest.mark.parametrize(
    "kind, cell, option",
    [("number", '"1,234"', "--decimal-mark"), ("date", "03/04/2030", "--date-order")],
)
def test_an_ambiguous_spelling_names_the_column_and_the_option(csv, kind, cell, option):
    file = csv(f"id,due\n1,{cell}\n")
    message = diff(file, file, "--key=id", f"--type=due={kind}").refused("ambiguous_value")
    assert '"due"' in message and option in message


def test_untyped_text_is_not_guessed_at(csv):
    assert diff(csv("id,zip\n1,01234\n"), csv("id,zip\n1,1234\n"), "--key=id").status == 1


def test_files_without_a_key_count_their_rows(csv):
    assert diff(csv("a,b\n1,2\n1,2\n"), csv("b,a\n2,1\n")).rows == [("missing", "1", "2")]


def test_an_empty_row_that_may_be_nulls_is_not_passed_over(csv, sqlite):
    table = sqlite("create table t(v text); insert into t values ('a'), (null)")
    assert "line 3" in diff(table, csv("v\na\n\n")).refused("ambiguous_value")
    assert diff(table, csv("v\na\n\nNULL\n"), "--null=NULL").status == 0


def test_a_row_is_not_taken_for_the_header(csv):
    report = diff(csv("tag\nred\ntag;x\n"), csv("tag\nblue\ntag;x\n"), "--key=tag")
    assert report.rows == [("extra", "blue"), ("missing", "red")]


def test_a_title_needs_a_key(csv):
    report = diff(csv("Orders export\nid,n\n1,2\n"), csv("id,n\n1,2\n"))
    assert "line 1 looks like a title" in report.refused("ambiguous_value")


def test_a_point_between_semicolons_may_mark_thousands(csv, postgres):
    table = postgres("create table t(id int primary key, v numeric); insert into t values (1, 2.5)")
    assert "--decimal-mark" in diff(table, csv("id;v\n1;2.500\n")).refused("ambiguous_value")
    assert diff(table, csv("id;v\n1;2.500\n"), "--decimal-mark=.").status == 0
    assert diff(table, csv("id;v\n1;2.500\n"), "--decimal-mark=,").status == 1
    assert diff(table, csv("id;v\n1;2.50\n")).status == 0
