#include "server/follow/local_writes.h"

#include "tests/support/followed_fake.h"

namespace reckon {
namespace {

class LocalWritesTest : public testing::Test, protected FollowedFake {
 protected:
  LocalWritesTest() {
    database.facts.is_replica = true;
    database.Commit({{{1, "a"}, {2, "a"}}});
    Pin();
  }

  // For each id that was last written locally, the number of that transaction.
  void ExpectWritten(const std::map<int64_t, size_t>& transactions) {
    LocalWriteTimes expected;
    for (const auto& [id, number] : transactions)
      expected[stored.ChangeFor(id, "").element.token] = ToUnixMicros(FakeDatabase::TimeOf(number));
    EXPECT_EQ(*Pin()->boundary().local_writes, expected);
  }
};

TEST_F(LocalWritesTest, TheLastWriteToARowDecides) {
  database.Commit({.edits = {{1, "b"}, {2, std::nullopt}, {3, "b"}}, .is_local = true});
  ExpectWritten({{1, 2}, {2, 2}, {3, 2}});
  database.Commit({.edits = {{1, "replicated"}}});
  database.Commit({.edits = {{3, "c"}}, .is_local = true});
  ExpectWritten({{2, 2}, {3, 4}});
}

TEST_F(LocalWritesTest, TheyOutlastARestartAndARebuild) {
  database.Commit({.edits = {{1, "b"}}, .is_local = true});
  ReadAll();
  database.history = "restarted";
  Restart();
  ExpectWritten({{1, 2}});
  EXPECT_EQ(database.scans, 2);
}

TEST_F(LocalWritesTest, ATruncationWritesTheRowsThatWereThere) {
  database.Commit({.truncates = true, .is_local = true});
  ExpectWritten({{1, 2}, {2, 2}});
  database.Commit({.truncates = true});
  ExpectWritten({});
}

TEST_F(LocalWritesTest, ATableThatNoReplicationFeedsHasNone) {
  database.facts.is_replica = false;
  Must(FollowedTable::WatchAll({table}, wait));
  database.Commit({.edits = {{1, "b"}}, .is_local = true});
  ExpectWritten({});
}

TEST(LocalWritesBoundTest, TheOldestAreForgotten) {
  const TemporaryFolder folder;
  ChangeBatch batch;
  for (Token token = 1; token <= kMaxLocalWrites + 5; ++token) {
    batch.changes.push_back({{token}});
    batch.changed_locally.push_back(static_cast<int64_t>(token));
  }
  LocalWrites(folder.path() / "file").Note(batch, nullptr);
  const LocalWrites reopened(folder.path() / "file");
  EXPECT_EQ(reopened.times()->size(), kMaxLocalWrites);
  EXPECT_EQ(reopened.times()->begin()->first, 6);
}

}  // namespace
}  // namespace reckon
