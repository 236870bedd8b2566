"""A side that a third party feeds, or whose feed the user may not see. Unknown is not "no"."""

import re

import pytest
from e2e.topology import (
    AFTER_DRIFT,
    AFTER_WRITES,
    AN_HOUR,
    AT_FIRST,
    DRIFT,
    DRIFTED,
    TABLE,
    WRITES,
    assert_converges,
    assert_found_drift,
    assert_refused,
    assert_repaired_drift,
    drift,
    repair_all,
    rows,
)
from harness.chains import beating
from harness.mysql_topology import limited_user
from harness.programs import diff

WRITER = "select, insert, update, delete, trigger"
# What lets a user see replica status, on MySQL and on MariaDB.
GRANT = re.compile("REPLICATION CLIENT|(REPLICA|SLAVE) MONITOR")


@pytest.fixture(params=["postgres", "mysql"])
def third_party(request, subscriber_chain, own_server):
    """A source, and a drifted target that replicates some other server."""
    if request.param == "postgres":
        source, target = own_server().admin, subscriber_chain(TABLE).databases[1]
        # Some subscriber reads from the source, and may pass its writes on.
        source.run("create publication onwards for all tables")
        source.run("select pg_create_logical_replication_slot('reader', 'pgoutput')")
    else:
        source = request.getfixturevalue("mysql_servers")(1, gtids=False)[0].create()
        target = request.getfixturevalue("mysql_chain")(TABLE, gtids=False).databases[1]
    source.run(TABLE)
    target.run(DRIFT)
    return source, target


def test_a_target_that_a_third_party_feeds_needs_a_way_to_wait(third_party, compare):
    report = compare(*third_party, "--timeout=2s")
    assert report.refused("lag_unknown") and report.rows == [("unsettled", "1")]
    assert_found_drift(compare(*third_party, settle="100ms"), "settle")
    assert_found_drift(compare(*third_party, wait_cmd="true"), "command")


def test_a_target_that_a_third_party_feeds_can_be_the_same(third_party, compare):
    source, target = third_party
    source.run(DRIFT)
    assert compare(source, target).status == 0


@pytest.mark.parametrize("way_out", ["--wait-cmd=true", "--assume-drained"])
def test_settling_is_not_enough_to_repair_what_a_third_party_feeds(third_party, way_out):
    source, target = third_party
    assert_refused(repair_all(source, target, "--timeout=2s"))
    assert_refused(repair_all(source, target, "--settle=100ms"))
    assert rows(target) == AFTER_DRIFT
    assert_repaired_drift(repair_all(source, target, way_out))


def test_a_source_that_a_third_party_feeds_may_be_downstream(third_party):
    unfed, fed = third_party
    assert_refused(repair_all(fed, unfed, "--timeout=2s"))
    assert rows(unfed) == AT_FIRST
    assert_repaired_drift(repair_all(fed, unfed, "--assume-drained"))


def test_the_ends_of_a_chain_are_left_alone_while_its_first_hop_is_behind(replicated):
    chain = replicated(TABLE, length=3)
    first, _, last = chain.databases
    chain.delay(AN_HOUR)
    first.run(WRITES)
    for source, target in (first, last), (last, first):
        report = diff(source, target, "--table=t", "--timeout=1s")
        assert (report.status, drift(report)) == (2, []), report
        assert_refused(repair_all(source, target, "--timeout=1s"))
    assert (rows(first), rows(last)) == (AFTER_WRITES, AT_FIRST)


def test_a_user_who_cannot_see_replication_is_told_the_grant(mysql_servers, compare):
    source, target = (server.create() for server in mysql_servers(2, gtids=False))
    source.run(TABLE)
    target.run(f"{TABLE}; {DRIFT}")
    hidden = limited_user(target, WRITER)
    report = compare(source, hidden, "--timeout=2s")
    assert GRANT.search(report.refused("lag_unknown")) and drift(report) == []
    assert_found_drift(compare(source, hidden, settle="100ms"), "settle")

    refused = repair_all(source, hidden, "--timeout=2s")
    assert_refused(refused)
    grant = GRANT.search(refused.stderr)[0]
    target.server.unlogged(f"grant {grant} on *.* to limited_{target.name}@localhost")
    assert_repaired_drift(repair_all(source, hidden))


@pytest.mark.parametrize("gtids", [True, False])
def test_a_hidden_replica_that_is_behind_is_left_alone(mysql_chain, gtids):
    chain = mysql_chain(TABLE, gtids=gtids)
    primary, replica = map(chain.limited_user, chain.databases)
    chain.delay(AN_HOUR)
    chain.databases[0].run(WRITES)
    for source, target in (primary, replica), (replica, primary):
        report = diff(source, target, "--table=t", "--timeout=1s")
        assert (report.status, drift(report)) == (2, []), report
        assert_refused(repair_all(source, target, "--timeout=1s"))
    chain.delay(0)
    assert_converges(chain, AFTER_WRITES)


def test_a_hidden_replica_that_reaches_the_sources_gtids_is_judged(mysql_chain, compare):
    chain = mysql_chain(TABLE)
    source, target = chain.databases
    target.run(f"set sql_log_bin = 0; {DRIFT}")
    chain.delay(1)
    with beating(source):
        source.run(WRITES)
        assert_found_drift(compare(*map(chain.limited_user, chain.databases)), "position")


@pytest.mark.parametrize("source_is", ["another engine", "the same server", "without a log"])
def test_a_hidden_target_that_cannot_be_the_sources_replica_is_judged(
    mysql_servers, own_mysql, sqlite, source_is
):
    (server,) = mysql_servers(1, gtids=False)
    source = {
        "another engine": sqlite,
        "the same server": server.create,
        "without a log": lambda: own_mysql("--skip-log-bin").create(),
    }[source_is]()
    source.run(TABLE)
    target = server.create()
    target.run(f"{TABLE}; {DRIFT}")
    report = diff(source, limited_user(target), "--table=t")
    assert (report.status, report.rows) == (1, DRIFTED), report


def test_a_whole_database_is_not_the_same_if_the_user_sees_only_some_tables(mysql):
    source, target = (
        mysql(
            f"{TABLE}; create table secret(id int primary key); insert into secret values ({key})"
        )
        for key in (1, 2)
    )
    user = f"narrow_{source.name}"
    source.run(f"create user {user}@localhost")
    for database in source, target:
        database.run(f"grant select on t to {user}@localhost")
    urls = source.url(user), target.url(user)
    assert diff(*urls, "--table=t").status == 0
    assert diff(*urls).status == 2

    for database in source, target:
        database.run(f"delete from secret; grant select on {database.name}.* to {user}@localhost")
    assert diff(*urls).status == 0
