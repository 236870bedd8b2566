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
