"""What the tests of following MySQL and MariaDB share."""

from e2e.test_follow import Watched, following, scans
from harness.programs import wait_for

TABLE = (
    "create table t(id int primary key, v text); insert into t values (1, 'a'), (2, 'b'), (3, 'c')"
)


class Followed(Watched):
    def __init__(self, database, nodes):
        super().__init__(database, nodes, key="")
        following(self.node)

    def assert_scanned(self, *scripts):
        """The log cannot be trusted after each of these, and can again after one scan."""
        for script in scripts:
            before = scans(self.node)
            self.database.run(script)
            self.assert_current()
            assert scans(self.node) > before, script
            self.assert_followed("insert into t(id) select coalesce(max(id), 0) + 1 from t")

    def await_reason(self, words):
        wait_for(lambda: words in self.node.table().get("follow_obstacle", ""))


class FollowedTables:
    """As `Followed`, for all tables of a database."""

    def __init__(self, database, nodes, count):
        self.database = database
        self.count = count
        self.node = nodes[0].configure(database, 'tables = ["*"]\nfollow = true').start()
        nodes[1].configure(database, 'tables = ["*"]').start()
        self.assert_current()

    def assert_current(self):
        summaries = self.node.reconcile().lines("summary")
        outcomes = [(each["verdict"], each.get("confirmed_by")) for each in summaries]
        assert outcomes == [("same", "snapshot")] * self.count, summaries

    def assert_followed(self, script):
        before = scans(self.node)
        self.database.run(script)
        self.assert_current()
        assert scans(self.node) == before


def follower_url(database):
    """For a user who has only the grants that docs/mysql-follow.md lists."""
    user = f"follower_{database.name}"
    monitor = (
        "binlog monitor, slave monitor" if database.server.is_mariadb else "replication client"
    )
    database.server.unlogged(
        f"""create user {user}@localhost; grant select on {database.name}.* to {user}@localhost;
        grant replication slave, {monitor}, process on *.* to {user}@localhost;
        grant select on performance_schema.* to {user}@localhost"""
    )
    return database.url(user)
