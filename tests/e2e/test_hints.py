"""A hint is an option that, given as it is printed, makes the table the same."""

import shlex

import pytest
from harness.programs import diff

ENDING = " would settle every difference"


def hint_for(postgres, left, right, *options, column="v"):
    """Each side is a list of rows in SQL. A hint that is given is also tried."""
    create = f'create table t as select * from (values {{}}) t(id, "{column}")'
    copies = postgres(create.format(left)), postgres(create.format(right))
    report = diff(*copies, "--key=id", *options)
    assert report.status == 1
    if "hint" not in report.summary:
        return None
    hint = report.summary["hint"].removesuffix(ENDING)
    assert diff(*copies, "--key=id", *options, *shlex.split(hint)).status == 0, hint
    return hint


NOON, TEN = "'2031-07-01 12:00'", "timestamptz '2031-07-01 10:00Z'"


@pytest.mark.parametrize(
    "left, right, options",
    [
        ("(1, timestamptz '2031-07-01 12:00Z')", f"(1, {TEN})", []),
        (f"(1, timestamp {NOON})", "(1, timestamp '2031-07-01 10:00')", []),
        (f"(1, timestamp {NOON}), (2, '2031-07-01 13:00')", f"(1, {TEN}), (2, {TEN})", []),
        (f"(1, timestamp {NOON}), (2, '2031-07-01 10:00')", f"(1, {TEN}), (2, {TEN})", []),
        ("(1, 1.23496)", "(1, 1.24)", ["--number-scale=4"]),
        ("(1.001, 1.004), (1.002, 5)", "(1.001, 1.0), (1.002, 5)", []),
        ("('a ', 'x '), ('a', 'y')", "('a ', 'x'), ('a', 'y')", []),
        ("(1, point '(1,5)')", "(1, point '(1,50)')", []),
        ("(1, '1.5')", "(1, '1.500')", ["--decimal-mark=,"]),
        (f"(1, {NOON})", "(1, '2031-07-01 12:00Z')", ["--zone=Asia/Tokyo"]),
        ("(1, '1.50'), (2, '2030-01-01')", "(1, '1.5'), (2, '2030/1/1')", ["--type=v=date"]),
    ],
)
def test_a_rule_that_would_not_settle_the_table_is_not_hinted(postgres, left, right, options):
    assert hint_for(postgres, left, right, *options) is None


def test_a_zone_is_hinted_by_name(postgres):
    local = "(1, timestamp '2031-01-15 07:00'), (2, '2031-07-15 08:00')"
    instants = "(1, timestamptz '2031-01-15 12:00Z'), (2, '2031-07-15 12:00Z')"
    assert hint_for(postgres, instants, local) == "--zone America/New_York"


def test_a_column_is_quoted_for_the_shell(postgres):
    hint = hint_for(postgres, "(1, '1.50')", "(1, '1.5')", column="it's $net")
    assert shlex.split(hint) == ["--type", "it's $net=number"]
