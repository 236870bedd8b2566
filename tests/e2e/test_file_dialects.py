"""Files that can be read in two ways: their escapes, their first line, and their spellings."""

import random
import subprocess

import pytest
from e2e.repairs import apply, contents
from harness.programs import diff

TABLE = "create table t(id int primary key, v text)"
AWKWARD = ["C:\\temp", "a\tb", "two\nlines\r", '"hi"', '"open', "", None, "\\N", "é\\", "\b\f\v"]


def filled(database, values):
    with database.connect() as connection:
        connection.cursor().executemany("insert into t values (%s, %s)", list(enumerate(values)))
    return database


def exported(database, query, *options):
    """What the engine's own client prints."""
    command = [*database.shell(), *options]
    return subprocess.run(command, input=query.encode(), capture_output=True, check=True).stdout


def check_export(table, file, *options):
    """It equals its table, and repairs it to what it was."""
    assert diff(file, table, "--escape=backslash", *options).status == 0
    before = contents(table)
    table.run("delete from t where id < 3; update t set v = 'wrong'")
    assert apply(file, table, "--source-escape=backslash", *options).status == 0
    assert contents(table) == before


def test_the_text_format_of_copy_is_read(postgres, csv):
    table = filled(postgres(TABLE), AWKWARD)
    file = csv(exported(table, "copy t to stdout"))
    assert "--escape backslash" in diff(file, table, "--columns=id,v").summary["message"]
    check_export(table, file, "--columns=id,v")


def test_the_batch_output_of_mysql_is_read(mysql, csv):
    table = filled(mysql(TABLE), [*AWKWARD, "a\0b"])
    file = csv(exported(table, "select * from t", "--batch", "--default-character-set=utf8mb4"))
    assert "--escape backslash" in diff(file, table).summary["message"]
    assert "--null NULL" in diff(file, table, "--escape=backslash").refused("ambiguous_value")
    check_export(table, file, "--null=NULL")


def test_an_outfile_of_many_chunks_loses_no_row(mysql, csv):
    draw = random.Random(1)
    values = ["".join(draw.choices('a\\\n\t\r"', k=draw.randrange(150))) for _ in range(12000)]
    table = filled(mysql(TABLE), values)
    # INTO OUTFILE puts a backslash before a tab or LF, and leaves those as they are.
    escapes = str.maketrans({c: "\\" + c for c in "\\\n\t"})
    file = csv("".join(f"{i}\t{value.translate(escapes)}\n" for i, value in enumerate(values)))
    report = diff(file, table, "--escape=backslash", "--columns=id,v")
    assert (report.status, report.summary["source_rows"]) == (0, 12000)


@pytest.mark.parametrize(
    "cell, by_quote, by_backslash",
    [
        (r"C:\\temp", r"C:\\temp", r"C:\temp"),
        (r"C:\temp", r"C:\temp", "C:\temp"),
        (r"\N", r"\N", None),
        ('"hi"', "hi", '"hi"'),
        ('"a""b"', 'a"b', '"a""b"'),
        ("", None, ""),
    ],
)
def test_a_repair_writes_a_cell_with_two_readings_only_as_told(
    sqlite, csv, cell, by_quote, by_backslash
):
    file, table = csv(f"id\tv\n1\t{cell}\n"), sqlite(f"{TABLE}; insert into t values (1, 'old')")
    message = apply(file, table).refused("ambiguous_value")
    assert "line 2" in message and "--escape backslash" in message and "--escape quote" in message
    assert table.value("select v from t") == "old"
    for escape, value in ("quote", by_quote), ("backslash", by_backslash):
        assert apply(file, table, "--escape", escape).status == 0
        assert table.value("select v from t") == value


@pytest.mark.parametrize(
    "content, options",
    [
        ("id,v\n1,C:\\temp\n2,\n", []),
        ('"id"\t"v"\n1\t"C:\\temp"\n2\t\n', []),
        ("id\tv\tw\n1\tC:\\temp\tC:\\data\n2\t\t\n", ["--exclude=w"]),
    ],
)
def test_a_file_that_backslashes_cannot_have_written_needs_no_option(sqlite, csv, content, options):
    table = sqlite(TABLE)
    assert apply(csv(content), table, *options).status == 0
    assert table.query("select v from t") == [("C:\\temp",), (None,)]


def test_a_backslash_that_is_no_escape_is_refused(csv):
    file = csv("id\tv\n1\tC:\\data\n")
    assert "line 2: a backslash" in diff(file, file, "--escape=backslash").refused("bad_input")


def test_each_side_has_its_own_dialect(csv):
    files = csv("1\ta\\\\b\r\n"), csv("v|id\na\\b|1\n")
    options = "--source-escape=backslash", "--source-columns=id,v", "--target-escape=quote"
    assert diff(*files, "--key=id", *options).status == 0


def test_a_dataset_has_these_settings_too(fleet, csv):
    first, second = fleet("primary", "replica")
    settings = 'table = "t"\nkey = "id"\ncolumns = ["id", "v"]\n'
    file = csv("1\ta\\\\b\n")
    second.configure(csv("1,a\\b\n"), settings).start()
    first.configure(file, settings).start()
    assert "escape in a config" in first.reconcile().refused("ambiguous_value")
    first.configure(file, settings + 'escape = "backslash"').restart()
    assert first.reconcile().status == 0


@pytest.mark.parametrize(
    "first, second",
    [
        ("7,ann", "8,bo"),
        ("2031-05-01T09:30:00Z,ann", "x,bo"),
        ("ann@example.org,ann", "x,bo"),
        ("A-17,ann", "A-203,bo"),
        ("oslo,ann", "oslo,bo"),
    ],
)
def test_a_first_line_that_looks_like_data_is_not_the_header(csv, first, second):
    files = csv(f"{first}\n{second}\n"), csv(f"{first.replace(',ann', ',ANN')}\n{second}\n")
    message = diff(*files).refused("ambiguous_value")
    assert "header" in message and "--columns" in message
    report = diff(*files, "--columns=k,name")
    assert [(row[0], row[2]) for row in report.rows] == [("extra", "ANN"), ("missing", "ann")]


def test_a_key_that_is_a_number_does_not_make_a_header(csv):
    diff(csv("1,ann\n"), csv("1,ANN\n"), "--key=1").refused("ambiguous_value")


def test_years_are_names_beside_a_key_or_against_a_table(csv, sqlite):
    file = csv("land,2030,2031\nno,1,2\n")
    assert diff(file, file, "--key=land").status == 0
    table = sqlite(
        """create table t(land, "2030" int, "2031" int); insert into t values ('no',1,2)"""
    )
    assert diff(file, table).status == 0


def test_columns_name_those_of_a_file_with_no_header(csv, sqlite):
    table = sqlite(f"{TABLE}; insert into t values (1, 'a,b'), (2, 'c')")
    file = csv("1;a,b\n2;c\n")
    assert "--columns" in diff(file, table).refused("bad_input")
    assert diff(file, table, "--columns", "id, v").status == 0
    assert len(diff(csv(""), table, "--columns=id,v").rows) == 2
    for content, columns, cause in [
        ("1;a,b\n", "id,v", "--delimiter"),
        ("V,id\na,1\n", "id,v", "--source-columns"),
        ("1,a\n", "id,v,w", "3 columns"),
        ("1,a\n", "id,id", "twice"),
    ]:
        assert cause in diff(csv(content), table, "--columns", columns).summary["message"]


@pytest.mark.parametrize(
    "kind, cells, options, way_out",
    [
        ("number", ["1.234,50", "1.234"], [], "--decimal-mark"),
        ("number", ["1.234", *["7"] * 80000, "0,5"], [], "--decimal-mark"),
        ("number", ["1.234.567", "-12.345"], [], "--decimal-mark"),
        ("number", ["1,5", "2.5"], [], "--decimal-mark"),
        ("number", ["2.5", "1.234"], ["--decimal-mark=,"], "--decimal-mark"),
        ("date", ["24/03/2030", "3/24/2030"], [], "--date-order"),
        ("timestamp", ["3.24.2030 10:00", "24.3.2030 10:00"], [], "--date-order"),
        ("number", ["1,234.50", "1.234", "n/a, see 1"], [], None),
        ("number", ["1.234,50", "1.234", "2.5"], ["--decimal-mark=,"], None),
        ("date", ["24/03/2030", "2030-03-24", "4 Mar 2030", "3/44/x"], [], None),
    ],
)
def test_a_column_is_read_in_one_way_throughout(csv, kind, cells, options, way_out):
    file = csv("id\tv\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)))
    report = diff(file, file, "--key=id", f"--type=v={kind}", *options)
    if way_out is None:
        assert report.status == 0
    else:
        message = report.refused("ambiguous_value")
        assert way_out in message and '"v"' in message and "line 2" in message


def test_a_zone_is_read_however_it_is_attached(csv):
    def instants(cells):
        return csv("id;v\n" + "".join(f"{i};2031-05-01{cell}\n" for i, cell in enumerate(cells)))

    options = "--key=id", "--type=v=timestamp", "--zone=Asia/Tokyo"
    read = [
        " 13:05:00.000 Z",
        "t13:05z",
        " 13:05UTC",
        " 13:05 GMT",
        " 13:05:00,0 utc",
        " 18:35+5:30",
    ]
    read += [" 15:05:00 +0200 CEST", "T15:05+02:00[Europe/Paris]", " 14:05 +1", " 22:05"]
    assert diff(instants(read), instants(["T13:05Z"] * len(read)), *options).status == 0
    unsure = [" 13:05 CST", " 14:05 UTC+1", " 13:05 Z Z", " 13:05[Europe/Paris]"]
    report = diff(instants(unsure), instants(["T13:05Z"] * len(unsure)), *options)
    assert len(report.rows) == len(unsure)
