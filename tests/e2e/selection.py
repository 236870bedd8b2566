"""Which tests run on which servers.

`./dev test` runs on Debian's MariaDB and PostgreSQL. `./dev test-servers` runs the tests marked
`mysql` or `postgres_replication` again, on MySQL 8.4 and PostgreSQL 18. Those two marks follow from
what a test uses, so a new test needs neither.
"""

import re

from harness.databases import postgres_version
from harness.mysql import MARIADB, MYSQLD

REPLICATION_FILES = re.compile("test_(confirm|follow|repair_live|topology)")


def uses_mysql(test):
    """Through a fixture, through a parameter that names one, or through its file's own servers."""
    parameters = test.callspec.params.values() if hasattr(test, "callspec") else []
    return "mysql" in f"{test.fixturenames} {list(parameters)}" or "MysqlServer" in vars(
        test.module
    )


def uses_postgres_replication(test):
    """Replicas, and tables that are followed, need servers of their own."""
    return "own_server" in test.fixturenames or (
        "server" in test.fixturenames and REPLICATION_FILES.match(test.path.name)
    )


def mark_by_server(tests):
    for test in tests:
        if test.get_closest_marker("mysql84") or uses_mysql(test):
            test.add_marker("mysql")
        if test.get_closest_marker("pg18") or uses_postgres_replication(test):
            test.add_marker("postgres_replication")


def for_other_servers(tests):
    """The tests that need a server other than those in use."""
    absent = {"mysql84" if MYSQLD == MARIADB else "mariadb"}
    if postgres_version() < 18:
        absent.add("pg18")
    return [test for test in tests if any(map(test.get_closest_marker, absent))]
