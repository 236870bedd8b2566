"""A subscription that has stopped is reported at once, with the row that blocks it."""

import pytest
from e2e.stops import DRIFT, DRIFTED, INSERT, LATER_WRITES, NO_TIMEOUT, STRAY, TABLE
from e2e.stops import blocking, commit_each, others
from harness import postgres_topology
from harness.databases import PostgresServer
from harness.programs import diff, finish, start, wait_for
from harness.replication import subscribe

pytestmark = pytest.mark.postgres_replication


@pytest.fixture(scope="module")
def servers():
    with PostgresServer() as publisher, PostgresServer() as subscriber:
        yield publisher, subscriber


@pytest.fixture
def subscribed(servers, stack):
    """Makes a publisher and a subscriber that both have run a script."""

    def make(script=TABLE, options=""):
        source, target = (server.create() for server in servers)
        for database in source, target:
            database.run(script)
        subscribe(source, target, copy=False, name=target.name, options=options)
        stack.callback(postgres_topology.unsubscribe, target)
        return source, target

    return make


def stop(source, target, *statements):
    """Commits statements of which one fails on the subscriber."""
    commit_each(source, statements)
    wait_for(lambda: postgres_topology.apply_errors(target))


def user(database, *grants):
    url = postgres_topology.limited_user(database)
    commit_each(database, (grant.format(f"limited_{database.name}") for grant in grants))
    return url


def test_a_stray_row_is_named_and_drift_is_told_from_lag(subscribed, compare):
    source, target = subscribed()
    target.run(f"{STRAY}; {DRIFT}; delete from t where id = 5")
    stop(source, target, "insert into t values (9, 0, null)", INSERT, *LATER_WRITES)
    report = compare(source, target, NO_TIMEOUT)
    assert blocking(report) == [("extra", "10")]
    assert others(report) == [*DRIFTED, ("missing", "5")]
    assert f'subscription "{target.name}" keeps failing' in report.summary["message"]
    assert report.summary["confirmed_by"] == "log"


def test_the_slot_is_left_alone_and_replication_can_resume(subscribed):
    source, target = subscribed()
    target.run(STRAY)
    stop(source, target, INSERT, *LATER_WRITES)
    assert blocking(diff(source, target, NO_TIMEOUT))
    slots = "select slot_name from pg_replication_slots where database = current_database()"
    assert source.query(slots) == [(target.name,)]
    target.run("delete from t where id = 10")
    wait_for(lambda: target.query("select 1 from t where id = 20"))
    assert diff(source, target, NO_TIMEOUT).status == 0


def test_a_stray_row_may_equal_the_sources(subscribed, compare):
    source, target = subscribed(options="disable_on_error")
    target.run(INSERT)
    stop(source, target, INSERT)
    report = compare(source, target, NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("extra", "10")], [])
    assert "disabled" in report.summary["message"]


def test_a_stray_row_may_collide_on_a_unique_index(subscribed, daemons):
    source, target = subscribed()
    target.run("insert into t values (77, 0, 'secret')")
    stop(source, target, "insert into t values (10, 0, 'secret')")
    assert blocking(diff(source, target, NO_TIMEOUT)) == [("extra", "77")]
    sharing, _ = daemons(source, target, 'table = "t"\nshare_values = true')
    assert blocking(sharing.reconcile(NO_TIMEOUT)) == [("extra", "77")]
    report = daemons(source, target)[0].reconcile(NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], [("extra", "77")])
    assert "share_values" in report.summary["message"] and "secret" not in report.stdout


def test_the_stopped_transaction_is_replayed_in_order(subscribed):
    source, target = subscribed()
    target.run(f"{STRAY}; insert into t values (11, 0, null); delete from t where id = 4")
    passed_over = "update t set v = 1 where id = 4"
    stopped = f"delete from t where id = 2; insert into t values (2, 7, 'b'); {INSERT}"
    stop(source, target, passed_over, stopped, "insert into t values (11, 1, null)")
    report = diff(source, target, NO_TIMEOUT)
    assert blocking(report) == [("extra", "10")]
    assert ("changed", "2") not in others(report)


def test_no_row_blocks_for_sure_behind_a_change_of_another_table(subscribed):
    source, target = subscribed(
        f"{TABLE}; create table u(id int primary key); insert into u values (1)"
    )
    target.run(f"{STRAY}; alter table u add check (id < 5)")
    stop(source, target, "update u set id = 9", INSERT)
    report = diff(source, target, "--table=t", NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], [])
    assert "either on the row (id=10)" in report.summary["message"]


def test_no_row_is_stray_where_the_source_may_hold_its_key_twice(subscribed):
    source, target = subscribed(TABLE, options="disable_on_error")
    source.run(
        """alter table t drop constraint t_pkey, add primary key (id) deferrable,
        replica identity full"""
    )
    stop(source, target, "update t set id = id + 1")
    report = diff(source, target, NO_TIMEOUT)
    assert blocking(report) == [] and "deferrable" in report.summary["message"]


def test_keys_of_any_type_and_partitions_are_read_from_the_log(subscribed):
    source, target = subscribed(
        """create table t(at timestamptz, host inet, price numeric, v int, primary key (at, host, price))
        partition by hash (at); create table part(v int, price numeric not null, host inet not null,
        at timestamptz not null); alter table t attach partition part for values with (modulus 1, remainder 0)"""
    )
    row = "insert into t values ('2024-05-06 07:08:09+02', '10.0.0.{}', 2.50, 0)".format
    target.run(f"{row(1)}; {row(3)}")
    stop(source, target, row(1), row(2))
    report = diff(source, target, NO_TIMEOUT)
    assert [(row[0], row[2]) for row in blocking(report)] == [("extra", "10.0.0.1")]
    assert [(row[0], row[2]) for row in others(report)] == [("extra", "10.0.0.3")]


def test_a_truncate_in_the_backlog_leaves_the_other_rows_unsettled(subscribed):
    source, target = subscribed()
    target.run(STRAY)
    stop(source, target, INSERT, "truncate t")
    report = diff(source, target, NO_TIMEOUT)
    assert blocking(report) == [("extra", "10")]
    assert others(report) == [("unsettled", str(key)) for key in range(1, 6)]
    assert "TRUNCATE" in report.summary["message"]


def test_a_commit_that_is_not_flushed_yet_lags(subscribed):
    source, target = subscribed()
    target.run(STRAY)
    stop(source, target, INSERT)
    source.run("set synchronous_commit = off; update t set v = 1 where id = 2")
    assert others(diff(source, target, NO_TIMEOUT)) == []


def test_each_table_has_its_own_result(subscribed):
    names = ["a_lags", "b_same", "c_keyless"]
    script = "; ".join(
        f"create table {name}(id int {'primary key' * (name != 'c_keyless')})" for name in names
    )
    source, target = subscribed(f"{TABLE}; {script}")
    target.run(f"{STRAY}; insert into a_lags values (1); insert into c_keyless values (1)")
    stop(source, target, INSERT, "insert into a_lags values (1), (2)")
    report = diff(source, target, NO_TIMEOUT)
    assert {line["table"]: line.get("reason") for line in report.lines("summary")} == {
        "a_lags": "replication_stopped",
        "b_same": None,
        "c_keyless": "replication_stopped",
        "t": "replication_stopped",
    }
    rows = [(line["table"], "blocks_replication" in line) for line in report.lines("row")]
    assert rows == [("c_keyless", False), ("t", True)]


def test_each_missing_grant_is_named(subscribed):
    source, target = subscribed()
    target.run(f"{STRAY}; {DRIFT}")
    stop(source, target, "insert into t values (9, 0, null)", INSERT, *LATER_WRITES)
    report = diff(user(source), user(target), NO_TIMEOUT)
    message = report.refused("replication_stopped")
    assert report.rows == [] and f"ALTER ROLE limited_{source.name} REPLICATION" in message

    reader = user(source, "alter role {} replication")
    report = diff(reader, user(target), NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], DRIFTED)
    grant = report.summary["message"].split("run on the subscriber: ")[1].split(";")[0]
    assert blocking(diff(reader, user(target, grant), NO_TIMEOUT)) == [("extra", "10")]


def test_an_error_that_no_row_causes_is_a_stop_too(subscribed):
    source, target = subscribed()
    target.run(f"{DRIFT}; alter table t add check (v < 5)")
    stop(source, target, "update t set v = 9 where id = 2")
    report = diff(source, target, NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([], DRIFTED)


def test_a_stop_during_the_wait_ends_it(subscribed):
    source, target = subscribed()
    postgres_topology.pause(target)
    target.run(STRAY)
    source.run(INSERT)
    client = start("diff", source, target, "--format=jsonl", NO_TIMEOUT)
    wait_for(
        lambda: target.query(
            "select 1 from pg_stat_activity where datname = current_database() and application_name ~ 'reckon'"
        )
    )
    target.run(f"alter subscription {target.name} enable")
    assert blocking(finish(client)) == [("extra", "10")]


def test_the_sides_may_be_swapped_and_a_third_database_fails_at_once(subscribed, servers):
    source, target = subscribed()
    target.run(f"{STRAY}; {DRIFT}")
    stop(source, target, INSERT, *LATER_WRITES)
    report = diff(target, source, NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("missing", "10")], DRIFTED)
    third = servers[1].create()
    third.run(TABLE)
    assert "keeps failing" in diff(third, target, NO_TIMEOUT).refused("replication_stopped")


def test_followed_tables_name_the_row_too(subscribed, daemons):
    source, target = subscribed()
    primary, replica = daemons(source, target, 'table = "t"\nfollow = true')
    wait_for(lambda: primary.table().get("following") and replica.table().get("following"))
    target.run(f"{STRAY}; {DRIFT}")
    stop(source, target, INSERT, *LATER_WRITES)
    report = primary.reconcile(NO_TIMEOUT)
    assert (blocking(report), others(report)) == ([("extra", "10")], DRIFTED)
