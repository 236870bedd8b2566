"""A repair moves a sequence only past the keys that it wrote, and along its own stride."""

import pytest
from e2e.repairs import apply, by_script, run_script
from harness.programs import diff, reckon

TABLE = "create table t(id int primary key {}, v int);"


@pytest.fixture(params=["postgres", pytest.param("mysql", marks=pytest.mark.mariadb)])
def counted(request):
    """Makes a database whose keys come from a sequence with these options, and adds these keys."""
    default = {"postgres": "default nextval('q')", "mysql": "default nextval(q)"}[request.param]

    def make(options, *keys):
        rows = "".join(f"insert into t values ({key}, 0);" for key in keys)
        script = f"create sequence q {options} cache 1; {TABLE.format(default)} {rows}"
        return request.getfixturevalue(request.param)(script)

    return make


def next_key(database):
    database.run("insert into t(v) values (-1)")
    return database.value("select id from t where v = -1")


@pytest.mark.parametrize("carry_out", [apply, by_script])
@pytest.mark.parametrize(
    "options, keys, expected",
    [
        ("", [3, 7], 8),
        ("increment 2 start 2", [1, 5], 6),
        ("increment 10 start 3", [23], 33),
        ("increment -3 start -1", [-2, -8], -10),
        ("start 50", [7], 50),
        ("maxvalue 1000", [4, 1000], 5),
    ],
)
def test_it_moves_past_what_was_inserted(counted, carry_out, options, keys, expected):
    target = counted(options)
    carry_out(counted("", *keys), target)
    assert next_key(target) == expected


def test_it_says_which_it_has_moved(counted):
    source = counted("", 7)
    assert [line["past"] for line in apply(source, counted("")).lines("moved_sequence")] == ["7"]
    assert apply(source, counted("start 9")).lines("moved_sequence") == []
    assert "past 7" in reckon("repair", source, counted(""), "--apply").stdout


def test_keys_that_were_there_move_nothing_and_are_listed(counted):
    source, target = counted("", 2, 900), counted("", 900)
    target.run("update t set v = 1")
    assert apply(source, target).status == 0
    lagging = diff(source, target, "--sequences").lines("sequence")
    assert [(line["next"], line["used"]) for line in lagging] == [("3", "900")]


def test_a_script_finds_the_sequence_under_any_search_path(postgres):
    table = "create table t(id serial primary key, v int);"
    source, target = postgres(table + "insert into t values (50, 0)"), postgres(table)
    script = reckon("repair", source, target, "--sql").stdout
    run_script(target, "set search_path = elsewhere;\n" + script)
    assert next_key(target) == 51


def test_auto_increment_follows_by_itself(mysql):
    table = TABLE.format("auto_increment")
    source, target = mysql(table + "insert into t values (2, 0)"), mysql(table)
    assert apply(source, target).lines("moved_sequence") == []
    assert next_key(target) == 3


@pytest.mark.parametrize(
    "column, source_rows, target_rows, expected",
    [
        ("id int primary key default nextval('q'), n int", "(3, 0), (2147483647, 0)", "(3, 0)", 1),
        ("id int primary key default nextval('q') * 1000, n int", "(1, 0), (5000, 0)", "(1, 0)", 1),
        ("id int primary key, n int default nextval('q')", "(1, 900)", "(1, 0)", 1),
        ("id int primary key, n int unique default nextval('q')", "(1, 900)", "(1, 0)", 901),
        ("id numeric primary key default nextval('q'), n int", "(0, 0), (50.0, 0)", "(0, 0)", 51),
    ],
)
def test_only_a_key_that_the_sequence_could_give_moves_it(
    postgres, column, source_rows, target_rows, expected
):
    source, target = (
        postgres(f"create sequence q; create table t({column}); insert into t values {rows}")
        for rows in (source_rows, target_rows)
    )
    assert apply(source, target).status == 0
    assert target.value("select nextval('q')") == expected
