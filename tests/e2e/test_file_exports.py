"""One table of awkward values, as each real program exports it."""

import subprocess
import sys

import pytest
from e2e.repairs import apply
from harness.duckdb import duckdb
from harness.programs import diff

COLUMNS = "id,note,amount,seen,data"
NOTES = ["C:\\temp", '"hi"', 'a "b', "two\nlines", "a\tb", "a,b;c|d", "", None, "Zoë", "\\N", " x "]
AMOUNTS = ["1234.50", "-0.25", None]
INSTANTS = ["2031-05-01 13:05:00.250000+02:00", None]
ZONELESS = ["2031-05-01 13:05:00.25", None]
BLOBS = [b"\x00\xff\\\n", b"\t\"'", None, b"\x80"]


def fill(table, placeholder="%s", instants=INSTANTS):
    others = AMOUNTS, instants, BLOBS
    rows = [(i, note, *(each[i % len(each)] for each in others)) for i, note in enumerate(NOTES)]
    with table.connect() as connection:
        insert = f"insert into t values ({', '.join([placeholder] * 5)})"
        connection.cursor().executemany(insert, rows)
    return table


def create(instant, blob):
    return f"""create table t(id int primary key, note text, amount decimal(8, 2),
        seen {instant}, data {blob})"""


@pytest.fixture
def on_postgres(postgres):
    return fill(postgres(create("timestamptz", "bytea")))


@pytest.fixture
def on_mysql(mysql):
    return fill(mysql(create("datetime(6)", "blob")), instants=ZONELESS)


def output_of(*command, stdin=""):
    done = subprocess.run(list(map(str, command)), input=stdin.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copied(table, options=""):
    script = f"set timezone = 'Asia/Kolkata';\n\\copy t to pstdout {options}"
    return output_of(*table.shell(), stdin=script)


def contents(table):
    rows = table.query("select * from t order by id")
    return [(*others, data if data is None else bytes(data)) for *others, data in rows]


def check_export(file, table, *options):
    """It is the same as its table, shows a change, and repairs just that."""
    before = contents(table)
    report = diff(file, table, *options)
    assert report.status == 0, report
    table.run("update t set note = 'wrong' where id = 0; delete from t where id in (1, 3, 6, 7)")
    changes = [("changed", "0"), *(("missing", key) for key in "1367")]
    assert diff(file, table, *options).rows == changes
    assert apply(file, table, *options).status == 0
    assert contents(table) == before


def test_psql_text(on_postgres, csv):
    file = csv(copied(on_postgres))
    assert "--escape backslash" in diff(file, on_postgres, "--columns", COLUMNS).summary["message"]
    check_export(file, on_postgres, "--columns", COLUMNS, "--escape=backslash")


@pytest.mark.parametrize("more", ["", "delimiter '|' force quote *"])
def test_psql_csv(on_postgres, csv, more):
    options = ["--escape=quote"] if more else []
    check_export(csv(copied(on_postgres, f"csv header {more}")), on_postgres, *options)


def test_large_floats_equal_their_own_export(postgres, csv, tmp_path):
    table = postgres(
        """select setseed(0.5); create table t(id int primary key, f real, d float8, a real[]);
        insert into t select i, f, d, array[-f, null] from generate_series(1, 4000) i,
        lateral (select (2 ^ (20 + i / 200.0) * (1 + random()))::real,
                        2 ^ (50 + i / 200.0) * (1 + random())) as floats(f, d)"""
    )
    lines = tmp_path / "t.jsonl"
    lines.write_text("\n".join(row[0] for row in table.run("select to_json(t)::text from t")))
    files = csv(copied(table, "csv header")), lines
    assert [diff(file, table).status for file in files] == [0, 0]
    table.run("update t set f = f::float8 * (1 + 2 ^ -23) where id % 2 = 0")
    table.run("update t set d = d * (1 + 2 ^ -52) where id % 2 = 1")
    assert [diff(file, table).summary["changed"] for file in files] == [4000, 4000]


def test_psql_csv_with_no_header(on_postgres, csv):
    assert diff(csv(copied(on_postgres, "csv")), on_postgres, "--columns", COLUMNS).status == 0


def test_mysql_batch(on_mysql, csv):
    client = *on_mysql.shell(), "--batch", "--default-character-set=utf8mb4"
    file = csv(output_of(*client, stdin="select * from t"))
    assert "--escape backslash" in diff(file, on_mysql).summary["message"]
    check_export(file, on_mysql, "--escape=backslash", "--null=NULL")


def test_mysql_outfile(own_mysql):
    server = own_mysql("--secure-file-priv=")
    table = server.create()
    table.run(create("datetime(6)", "blob"))
    fill(table, instants=ZONELESS)
    file = server.home / "t.txt"
    table.run(f"select * from t into outfile '{file}'")
    check_export(file, table, "--escape=backslash", "--columns", COLUMNS)
    for name, enclosed in ("commas", ""), ("quotes", """optionally enclosed by '"'"""):
        file = server.home / f"{name}.csv"
        rows = "select id, note from t where id = 0"
        table.run(f"{rows} into outfile '{file}' fields terminated by ',' {enclosed}")
        options = "--columns=id,note", "--exclude=amount,seen,data"
        assert "--escape backslash" in apply(file, table, *options).refused("ambiguous_value")


def test_sqlite3(sqlite, csv):
    table = fill(sqlite(create("text", "blob")), "?")
    # Its shell cuts a blob off at the first zero byte.
    query = "select id, note, amount, seen, iif(data is null, null, '\\x' || hex(data)) data from t"
    file = csv(output_of("sqlite3", "-csv", "-header", table.path, query))
    check_export(file, table)
    listed = csv(output_of("sqlite3", table.path, query))
    assert "--escape none" in apply(listed, table, "--columns", COLUMNS).refused("bad_input")
    assert "-csv" in apply(listed, table, "--columns", COLUMNS, "--escape=none").refused(
        "bad_input"
    )
    table.run("update t set note = 'one' || char(13) || 'line' where id in (3, 5)")
    listed = csv(output_of("sqlite3", "-nullvalue", "NA", table.path, query))
    check_export(listed, table, "--columns", COLUMNS, "--escape=none", "--null=NA")


def test_an_sqlite_blob_is_read_in_each_spelling(sqlite, csv):
    table = sqlite(
        """create table t(id int primary key, v blob); insert into t values
        (1, x'ff00'), (2, x'00ff'), (3, x'6100ff'), (4, x'616263'), (5, 'Zoë'), (6, 7), (7, x'01')"""
    )
    cells = r"\xff00", r"\x00FF", r"a\x00\xFF", "abc", "Zoë", "7", r"\x02", r"\x03"
    file = csv("id,v\n" + "".join(f"{i + 1},{cell}\n" for i, cell in enumerate(cells)))
    before = table.query("select v from t where id < 7")
    assert diff(file, table).rows == [("changed", "7"), ("missing", "8")]
    assert apply(file, table).status == 0
    assert table.query("select v from t") == [*before, (b"\2",), (b"\3",)]


def test_the_plain_output_of_sqlite3(sqlite, csv):
    table = sqlite("create table t(id int primary key, v); insert into t values (1,'a,b'),(2,null)")

    def listed():
        return csv(output_of("sqlite3", table.path, "select * from t")), table, "--columns=id,v"

    files = listed()
    assert diff(*files).status == 0
    table.run("update t set v = 'wrong' where id = 1")
    assert apply(*files).status == 0
    table.run("""insert into t values (3, '"hi"')""")
    assert "--escape none" in diff(*listed()).refused("ambiguous_value")
    table.run(r"""insert into t values (4, '"open'), (5, 'C:\temp'), (6, '\N'), (7, 'a\')""")
    assert diff(*listed(), "--escape=none").status == 0


@pytest.mark.duckdb
def test_duckdb(on_postgres, csv, tmp_path):
    given = csv(copied(on_postgres, "csv header"))
    load = f"""create table t as select * replace (unhex(data[3:]) as data) from read_csv(
        '{given}', allow_quoted_nulls = false, types = {{amount: 'decimal(8, 2)'}});"""
    duckdb(f"{load} copy t to '{tmp_path}/t.csv.gz'; copy t to '{tmp_path}/t' (partition_by id)")
    check_export(tmp_path / "t.csv.gz", on_postgres)
    check_export(tmp_path / "t", on_postgres)


def test_pandas(on_postgres, tmp_path):
    script = f"""
import pandas, psycopg2
query = "select id, note, amount, seen, data::text from t"
frame = pandas.read_sql(query, psycopg2.connect({str(on_postgres)!r}))
frame.to_csv("{tmp_path}/plain.csv")
frame.to_csv("{tmp_path}/nulls.csv", na_rep="NA")"""
    output_of(sys.executable, "-", stdin=script)
    # By default it writes NULL and empty text alike, so the empty text must not become NULL.
    before = contents(on_postgres)
    assert "--null" in apply(tmp_path / "plain.csv", on_postgres).refused("ambiguous_value")
    assert contents(on_postgres) == before
    check_export(tmp_path / "nulls.csv", on_postgres, "--null=NA")


def test_a_spreadsheet(on_postgres, csv, tmp_path):
    given = csv(copied(on_postgres, "csv header null 'NA' force quote note"))
    output_of("ssconvert", given, tmp_path / "book.xlsx")
    output_of("ssconvert", tmp_path / "book.xlsx", tmp_path / "saved.csv")
    check_export(tmp_path / "saved.csv", on_postgres, "--null=NA")


@pytest.mark.parametrize(
    "content, held, options",
    [
        ("id,v\n1,\n", "", []),
        ("id\tv\n1\t\n", "", ["--escape=quote"]),
        ('"id","v"\n"1",""\n', None, []),
        # From pandas and sqlite3, an empty cell replaces no value at all.
        (",id,v\n0,1,\n", "old", []),
        ("id|v\n1|\n", "old", []),
    ],
)
def test_a_repair_does_not_guess_what_an_empty_cell_is(sqlite, csv, content, held, options):
    file, table = csv(content), sqlite("create table t(id int primary key, v text)")
    with table.connect() as connection:
        connection.execute("insert into t values (1, ?)", [held])
    message = apply(file, table, *options).refused("ambiguous_value")
    assert '"v"' in message and "--null ''" in message and "--empty-as-null" in message
    assert table.value("select v from t") == held
    assert apply(file, table, *options, "--empty-as-null").status == 0
    assert table.value("select v from t") == (held if not held else None)
    assert apply(file, table, *options, "--null", "").status == 0
    assert table.value("select v from t") == ("" if '""' in content else None)


@pytest.mark.parametrize("word", ["\\N", "NULL"])
def test_a_repair_does_not_put_a_word_for_null_in_its_place(sqlite, csv, word):
    table = sqlite("create table t(id int primary key, v text); insert into t values (1, null)")
    file = csv(f"id,v\n1,{word}\n")
    assert f"--null '{word}'" in apply(file, table).refused("ambiguous_value")
    assert diff(file, table, "--null", word).status == 0
    assert (apply(file, table, "--null", "").status, table.value("select v from t")) == (0, word)


def test_a_table_that_is_drawn_for_people_is_not_read_with_its_padding(postgres, sqlite, csv):
    rows = "create table t(id int primary key, v text); insert into t values (1, 'a'), (2, 'bcd')"
    table, other = sqlite(rows), postgres(rows)
    markdown = csv(output_of("sqlite3", "-markdown", table.path, "select * from t"))
    aligned = csv(output_of(*other.shell(), "-P", "format=aligned", "-t", stdin="table t"))
    assert "padded" in apply(markdown, table).refused("ambiguous_value")
    assert "padded" in apply(aligned, table, "--columns=id,v").refused("ambiguous_value")
    assert diff(aligned, table, "--columns=id,v", "--delimiter=|").status == 1


@pytest.mark.parametrize("escape, delimiter", [("backslash", "\t"), ("none", "|")])
def test_a_comma_in_every_row_does_not_hide_the_usual_delimiter(sqlite, csv, escape, delimiter):
    table = sqlite("create table t(id int primary key, v text); insert into t values (1, 'a,b')")
    assert diff(csv(f"1{delimiter}a,b\n"), table, "--columns=id,v", "--escape", escape).status == 0


def test_a_file_that_tells_null_from_empty_text_repairs_both(sqlite, csv):
    table = sqlite(
        "create table t(id int primary key, v text); insert into t values (1,''),(2,null)"
    )
    assert apply(csv('id,v\n1,\n2,""\n'), table).status == 0
    assert table.query("select v from t") == [(None,), ("",)]


def test_a_row_with_no_key_is_not_replaced_for_an_empty_cell(sqlite, csv):
    table = sqlite("create table t(n int, v text); insert into t values (1, '')")
    assert "--null ''" in apply(csv("n,v\n1,\n"), table, "--delete").refused("ambiguous_value")
    assert table.query("select * from t") == [(1, "")]


def test_only_row_numbers_are_passed_over(csv):
    plain = csv("v,w\na,1\nb,2\n")
    assert diff(csv(",v,w\n0,a,1\n1,b,2\n"), plain).status == 0
    assert diff(csv(",v,w\n7,a,1\n3,b,2\n"), plain, "--key=v").status == 0
    for labels in ("7", "8"), ("0", "5"), ("x", "y"):
        assert diff(csv(",v,w\n{},a,1\n{},b,2\n".format(*labels)), plain).status == 2


@pytest.mark.parametrize("first", ["ANN,oslo", "ann ,oslo", "a nn,oslo"])
def test_first_rows_do_not_pair_as_headers(csv, first):
    files = csv("ann,oslo\nbo,rome\n"), csv(f"{first}\nbo,rome\n")
    assert "--columns" in diff(*files).refused("ambiguous_value")
    assert diff(*files, "--columns=name,city").status == 1


def test_headers_that_show_themselves_pair_in_any_case(csv):
    assert diff(csv("name,age\nbo,7\n"), csv("Name, Age\nbo,7\n")).status == 0
    words = csv("name,city\nbo,rome\n"), csv("Name,City\nbo,rome\n")
    assert diff(*words, "--type=name=text").status == 0


def test_first_rows_do_not_pair_as_headers_between_daemons(fleet, csv):
    first, second = fleet("primary", "replica")
    first.configure(csv("ann,oslo\nbo,rome\n")).start()
    second.configure(csv("ANN,oslo\nbo,rome\n")).start()
    assert "`columns`" in first.reconcile().refused("ambiguous_value")
