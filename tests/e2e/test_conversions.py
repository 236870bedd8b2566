"""Values between unlike columns: what is equal, what is refused, and what a repair writes."""

import subprocess
from tempfile import TemporaryDirectory

import pytest
from e2e.repairs import apply, by_script, contents, undo
from harness.programs import diff, wait_for

UUID = "3d5e0c1a-9b7f-4e62-8a04-c1d2e3f4a5b6"
BLOB = f"x'{UUID.replace('-', '')}'"


@pytest.fixture
def column(request):
    """Makes a table from "ENGINE TYPE: VALUE; VALUE". Its rows are numbered from 1."""

    def make(description):
        head, _, values = description.partition(": ")
        engine, _, kind = head.partition(" ")
        rows = list(enumerate(values.split("; ") if values else [], 1))
        if engine == "csv":
            return request.getfixturevalue("csv")(
                "id,v\n" + "".join(f'{n},"{v}"\n' for n, v in rows)
            )
        inserts = "".join(f"; insert into t values ({n}, {v})" for n, v in rows)
        lenient = "set sql_mode = ''; " * (engine == "mysql")
        return request.getfixturevalue(engine)(
            f"{lenient}create table t(id int primary key, v {kind}){inserts}"
        )

    return make


def cases(table):
    """The test is marked as one of MySQL's by the engines that its parameters name."""
    return pytest.mark.parametrize("case", table.values(), ids=table)


# In each, the first rows are equal, and all others differ.
PAIRS = {
    "bits": ("postgres bit(5): '00110'; '00010'", "mysql bit(5): 6; 10"),
    "long bits": (f"postgres varbit: '1{'0' * 70}'; ''", f"mysql decimal(30): {2**70}; 0"),
    "bits and sqlite": ("postgres bit(3): '110'; '110'", "sqlite int: 6; 110"),
    "bits in a file": ("csv: 00000110; 00001010", "mysql bit(8): 6; 2"),
    "a float's own digits": ("csv: 5.0331648e+07; 50331649", "mysql float: 50331648; 50331648"),
    "a double's": ("csv: 9.999999999999999e+22; 9.9e22", "mysql double: 1e23; 1e23"),
    "a float's neighbour": ("sqlite : -50331648; 50331652", "postgres real: -50331648; 50331648"),
    "a rounded float": ("csv: 50331648; 1", "postgres real: 50331648; 2", "--number-scale=0"),
    "no float": ("csv: 50331648; 50331648", "postgres numeric: 50331648; 50331650"),
    "bytes": (r"postgres text: 'Größe'; '\x41'", "mysql varbinary(9): 'Größe'; 'A'"),
    "bytes in a file": (r"csv: \x41; 41", "postgres bytea: 'A'; 'A'"),
    "bytes as text": ("mysql blob: 'é'; x'ff'", r"postgres text: 'é'; '\xff'", "--type=v=text"),
    "blob and text": ("sqlite : x'41'; x'41'", r"postgres text: 'A'; '\x41'"),
    "storage classes": ("sqlite : 'a'; x'41'; 1", "sqlite text: 'a'; 'A'; '1'"),
    "set": ("mysql set('a','b'): 'a,b'; ''; 'a'", "postgres text[]: '{a,b}'; '{\"\"}'; '{a,a}'"),
    "duration": (
        "mysql time: '-99:00'; '24:00'",
        "postgres interval: '-99:00'; '1 day'",
        "--type=v=time",
    ),
    "point": (
        "mysql geometry: point(0.1, 1e30); st_geomfromtext('point(1 2)', 3857)",
        "postgres point: '(0.1,1e30)'; '(1,2)'",
    ),
    "midnight": (
        "postgres timestamptz: '2031-07-01 00:00+02'; '2031-07-01 00:00Z'",
        "postgres date: '2031-07-01'; '2031-07-01'",
        "--type=v=date",
        "--zone=Europe/Berlin",
    ),
    "identifiers": (
        "mysql char(9): '0.50'; '007'; '+49'; ' 01'",
        "postgres numeric: 0.5; 7; 49; 1",
    ),
    "stated number": ("postgres text: '007'; '8'", "postgres int: 7; 7", "--type=v=number"),
    "zeros in a file": ("csv: 007; 8", "postgres int: 7; 7"),
    "padding": ("postgres char(4): 'a'; 'a'", "csv: a   ;  a"),
    "padded array": ("postgres char(2)[]: '{a}'; '{a}'", 'csv: {""a ""}; {"" a""}'),
    "money": ("postgres money: -1234; 5; 5; 5; 5", "csv: -$1,234.00; 5k; 5M$; 5万; -$5.00"),
    "other currencies": ("postgres money: 5; 5; 5; 1234", "csv: $5.00; €5.00; 5 MIO; $1.234"),
    "identifiers and bits": ("postgres text: '7'; '0171'", "mysql bit(16): 7; 171"),
    "identifiers in arrays": (
        "postgres text: '{0,10}'; '{0171}'",
        "postgres int[]: '{0,10}'; '{171}'",
    ),
    "brackets": ("postgres int[]: '{1,2}'; '{12}'; '{1234}'", "csv: [ 1 , 2 ]; [1 2]; [1 234]"),
    "zones in arrays": (
        "postgres timestamp[]: '{2031-01-01}'; '{2031-01-01}'",
        "postgres timestamptz[]: '{2031-01-01 00:00+01}'; '{2031-01-01 00:00Z}'",
        "--zone=Europe/Berlin",
    ),
    "many to one": (
        "mysql char(1) charset cp932: x'8790'; x'8790'",
        "mysql char(1) charset cp932: x'8790'; x'81e0'",
    ),
    "one character": ("mysql char(1) charset cp932: x'8790'; x'8790'", "postgres text: '≒'; '?'"),
}


@cases(PAIRS)
def test_a_conversion_forgets_no_information(column, case):
    one, other = map(column, case[:2])
    differing = [("changed", str(n)) for n in range(2, case[0].count("; ") + 2)]
    assert diff(one, other, *case[2:]).rows == differing
    assert diff(other, one, *case[2:]).rows == differing


@cases(
    {
        "dates": ("mysql datetime", "postgres date", "--type v=timestamp"),
        "durations": ("mysql time", "postgres interval", "--type v=interval"),
        "uuids": ("mysql binary(16)", "postgres uuid", "--type v=uuid"),
        "printed": ("postgres inet", "mysql varbinary(16)", "--type v=text"),
        "set": ("mysql set('1')", "postgres int", "--type v=number"),
        "stated": ("postgres int", "postgres uuid", "cannot be read as uuid", "--type=v=uuid"),
    }
)
def test_a_pair_with_no_certain_conversion_names_the_way_out(column, case):
    message = diff(column(case[0]), column(case[1]), *case[3:]).refused("incompatible")
    assert '"v"' in message and case[2] in message


def test_digits_that_may_be_binary_or_decimal_are_not_guessed(column):
    source, target = column("csv: 110"), column("mysql bit(8): 110")
    assert "--type" in apply(source, target).refused("ambiguous_value")
    assert diff(source, target, "--type=v=number").status == 0


@pytest.mark.parametrize("repair", [apply, by_script])
@cases(
    {
        "bits": ("mysql bit(16): 1; 6", "postgres bit(4): '0001'", "0110"),
        "bits as text": ("mysql bit(4): 1; 10", "postgres text: '0001'", "1010"),
        "bytes": ("postgres bytea: 'a'; 'Größe'", "mysql text: 'a'", "Größe"),
        "words": ("postgres bool: true; false", "mysql char(5): 'True'", "False"),
        "decimals": ("postgres float8: 1; 2.5", "sqlite text: '1,00'", "2,50"),
        "uuid": (f"postgres uuid: '{UUID}'", "mysql char(32)", UUID.replace("-", "")),
        "error value": ("mysql enum('a'): 'a'; 'no'", "mysql enum('a'): 'a'", ""),
        "blob as text": ("mysql blob: 'a'; 'b'", "sqlite text: 'a'", "b"),
        "boxes": (
            "postgres box[]: '{(1,1),(0,0);(2,2),(0,0)}'",
            "postgres box[]",
            "{(1,1),(0,0);(2,2),(0,0)}",
        ),
    }
)
def test_a_repair_writes_in_the_form_of_the_target(column, case, repair):
    source, target = map(column, case[:2])
    repair(source, target)
    assert target.value("select v from t order by id desc") == case[2]
    assert diff(source, target).status == 0


@cases(
    {
        "bits": ("mysql bit(8): 16", "postgres bit(4)"),
        "bytes": ("mysql blob: x'ff'", "postgres text"),
        "identifier": ("postgres text: '007'", "mysql int"),
        "order of members": ("postgres text[]: '{b,a}'; '{a,a}'; '{c}'", "mysql set('a','b')"),
        "no member": ("postgres text: '1'; 'A'; ''", "mysql enum('a','it''s')"),
        "year": ("postgres int: 5", "mysql year"),
        "code": ("mysql char(1) charset cp1251: x'98'", "mysql char(1) charset cp1250"),
    }
)
def test_what_the_target_would_alter_is_not_written(column, case):
    source, target = map(column, case)
    by_script(source, target)
    assert {why for why, _ in apply(source, target).skipped} == {"inexact"}
    assert target.query("select id from t") == []


def test_a_code_that_unicode_does_not_keep_is_copied_and_restored(column):
    source = column("mysql char(1) charset cp932: x'8790'; x'81e0'")
    target = column("mysql char(1) charset cp932: x'81e0'; x'8790'")
    codes = "(select id, hex(v) from t) codes"
    before = contents(target, codes)
    report = apply(source, target)
    assert (report.status, contents(target, codes)) == (0, contents(source, codes))
    assert (undo(target, report).status, contents(target, codes)) == (0, before)


def test_text_that_outgrows_a_packet_in_utf8_is_read(mysql, postgres):
    source = mysql("create table t(id int primary key, v longtext charset koi8r)")
    length = source.value("select @@max_allowed_packet") // 2 + 9
    source.run(f"insert into t values (1, repeat(_koi8r x'c1', {length}))")
    target = postgres("create table t(id int primary key, v text); insert into t values (1, null)")
    assert diff(source, target, "--summary").status == 1
    target.run(f"update t set v = repeat('а', {length})")
    assert diff(source, target).status == 0


@pytest.mark.mysql84
def test_a_date_within_json_is_not_taken_for_its_text(column):
    source = column("mysql json: json_array(date '2031-01-02'); json_array(1.5, 'é')")
    target = column("""mysql json: '["2031-01-02"]'""")
    assert apply(source, target).skipped == [("inexact", "1")]
    assert diff(source, source).status == 0
    assert diff(source, column("""postgres jsonb: '["2031-01-02"]'; '[1.5, "é"]'""")).status == 0


def test_null_in_an_array_is_written_whatever_the_database_makes_of_the_word(column):
    source, target = column("postgres text[]: array['NULL', null]"), column("postgres text[]")
    target.run(f"alter database {target.name} set array_nulls = off")
    assert (apply(source, target).status, target.value("select v from t")) == (0, ["NULL", None])


def test_money_has_the_decimals_of_its_locale(own_server, csv, monkeypatch, stack):
    locales = stack.enter_context(TemporaryDirectory())
    subprocess.run(["localedef", "-i", "ko_KR", "-f", "UTF-8", f"{locales}/won"], check=True)
    subprocess.run(["chmod", "-R", "a+rX", locales], check=True)
    with monkeypatch.context() as environment:
        environment.setenv("LOCPATH", f"{locales}:/usr/lib/locale")
        target = own_server("lc_monetary = 'won'").admin
    target.run(
        """create table t(id int primary key, v money, a money[]);
        insert into t values (1, 1500, '{7}'), (2, 9, null)"""
    )
    source = csv('id,v,a\n1,"₩1,500",{7}\n2,300,{25}\n3,0.5,\n')
    assert diff(source, target).rows == [("changed", "2"), ("missing", "3")]
    report = apply(source, target)
    amounts = "select v::numeric, a::numeric[] from t order by id"
    assert (report.skipped, target.query(amounts)) == (
        [("inexact", "3")],
        [(1500, [7]), (300, [25])],
    )
    assert (undo(target, report).status, target.query(amounts)) == (0, [(1500, [7]), (9, None)])


@cases(
    {
        "identifier": ("postgres text: '007'; '7'", "mysql int: 7"),
        "bytes": ("mysql varbinary(9): 'a'; 'b'", "postgres text: 'a'"),
        "bits": ("postgres bit(3): '110'; '010'", "mysql bit(3): 6"),
        "blob": (f"postgres uuid: '{UUID}'; '{'0' * 32}'", f"sqlite blob: {BLOB}"),
    }
)
def test_a_converted_key_is_found_again_from_a_report(column, case, tmp_path):
    source, target = map(column, case)
    options = ["--key=v", "--exclude=id"]
    first = diff(source, target, *options)
    (tmp_path / "report").write_text(first.stdout)
    assert [change for change, _ in first.rows] == ["missing"]
    assert diff(source, target, *options, "--from", tmp_path / "report").rows == first.rows


def test_the_summary_lists_what_was_converted(column):
    source, target = column("postgres bit(3): '110'"), column("mysql int: 6")
    [converted] = diff(source, target).summary["converted"]
    assert converted == {"column": "v", "side": "source", "from": "bit string", "to": "number"}
    assert not diff(source, source).summary.get("converted")


def test_daemons_convert_as_diff_does(column, fleet):
    source, target = column("mysql bit(4): 6; 10"), column("postgres bit(4): '0110'; '0010'")
    primary, replica = fleet("primary", "replica")
    primary.configure(source, 'table = "t"').start()
    replica.configure(target, 'table = "t"').start()
    assert 'target, add: types = { "v" = "number" }' in primary.reconcile().refused("incompatible")
    replica.stop()
    replica.configure(target, 'table = "t"\ntypes = { v = "number" }').start()
    report = wait_for(lambda: (each := primary.reconcile()).status != 2 and each)
    assert report.rows == [("changed", "2")]
    assert [(one["side"], one["from"]) for one in report.summary["converted"]] == [
        ("target", "bit string")
    ]


@cases(
    {
        "name": (f"postgres text: '{'a' * 64}'", "postgres name"),
        "printed": ("postgres text: '10.0.0.1/32'; 'no address'", "postgres inet"),
        "elements": ("postgres numeric[]: '{1.555}'", "postgres numeric(5,2)[]"),
        "floats": ("postgres float8[]: '{0.123456789012}'", "postgres float4[]"),
        "fields": ("postgres interval: '1 day 2 hours'", "postgres interval day"),
        "tiny": ("postgres float8: 1e-320", "mysql float"),
    }
)
def test_a_script_writes_nothing_that_the_column_would_alter(column, case):
    source, target = map(column, case)
    by_script(source, target)
    assert target.value("select count(*) from t") == 0


def test_a_script_writes_what_a_parsing_column_keeps(column):
    source, target = column("csv: 10.0.0.0/8"), column("postgres inet")
    by_script(source, target)
    assert diff(source, target).status == 0


@pytest.mark.mysql84
def test_a_script_writes_no_number_that_mysqls_json_would_round(column):
    source = column(
        """postgres jsonb: '{"a": [0.1, 18446744073709551615]}'; '[1.00000000000000000001]'"""
    )
    target = column("mysql json")
    by_script(source, target)
    assert diff(source, target).rows == [("missing", "2")]


def test_an_amount_shows_the_decimal_mark_of_its_column(column):
    source, target = column("csv: 1.234,50 €; 1.230"), column("postgres money: 1234.5; 1230")
    assert "--decimal-mark" in apply(source, target).refused("ambiguous_value")


def test_copies_that_are_spelled_in_several_ways_are_left_alone(postgres, sqlite):
    source = postgres("create table t(a int); insert into t values (1)")
    target = sqlite("create table t(a); insert into t values (1), ('1'), ('1.0')")
    assert apply(source, target, "--delete").skipped == [("inexact", "1")]
    assert target.value("select count(*) from t") == 3
