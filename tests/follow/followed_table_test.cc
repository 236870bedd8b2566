// The follow state machine, on a log that is complete.

#include "server/follow/followed_table.h"

#include "tests/support/followed_fake.h"

namespace reckon {
namespace {

StoredTable::Edits ManyEdits(const std::string& value) {
  StoredTable::Edits edits;
  for (size_t id = 0; id < 3 * FollowedFake::kMaxPendingChanges; ++id)
    edits.emplace_back(id, value);
  return edits;
}

class FollowedTableTest : public testing::Test, protected FollowedFake {
 protected:
  FollowedTableTest() { database.Commit({{{1, "a"}, {2, "a"}, {3, "a"}}}); }

  void ReadHalfOfManyEdits() {
    for (size_t i = 0; i < 2 * kMaxPendingChanges; ++i) Must(Read());
  }
  EpochPtr published() { return Must(stored.state().Ready()); }
};

TEST_F(FollowedTableTest, OneScanServesEveryLaterComparison) {
  EXPECT_TRUE(IsCurrent());
  database.Commit({{{1, "b"}, {2, std::nullopt}, {4, "b"}}});
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
  EXPECT_EQ(Pin()->boundary().position, "2");
}

TEST_F(FollowedTableTest, TheBacklogBringsWhatTheScanSawAndWhatItMissed) {
  int64_t id = 0;
  database.around_scan = [&] {
    database.Commit({{{++id, std::nullopt}, {3, std::to_string(id)}}});
    ReadAll();
  };
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.rows, (FakeRows{{3, "2"}}));
}

TEST_F(FollowedTableTest, ATruncationInTheBacklogEmptiesTheScan) {
  int calls = 0;
  database.around_scan = [&] {
    if (++calls == 2) database.Commit({.edits = {{9, "new"}}, .truncates = true});
  };
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
}

TEST_F(FollowedTableTest, AReconnectionAndARestartNeedNoScan) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({{{1, "b"}}});
  Must(Read());
  Reconnect();
  EXPECT_TRUE(IsCurrent());
  database.Commit({{{1, "c"}}});
  Restart();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
}

TEST_F(FollowedTableTest, WhatIsReplayedDoesNotUndoWhatIsStored) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({{{1, "older"}}});
  database.Commit({{{1, "newer"}}});
  ASSERT_TRUE(IsCurrent());
  database.purged = 0;
  Restart();
  while (Must(Read(absl::Seconds(1)))) EXPECT_TRUE(stored.Holds(*published(), database.rows));
}

TEST_F(FollowedTableTest, StateThatTheLogCannotCarryOnIsBuiltAgain) {
  const std::vector<std::function<void()>> losses = {
      [&] { database.purged = database.log.size(); }, [&] { database.history = "failed over"; },
      [&] { database.facts.catalog = "altered"; },
      // The server is restored to an earlier moment, under the same name.
      [&] { database.log.resize(database.purged = 1); }};
  ASSERT_TRUE(IsCurrent());
  for (const std::function<void()>& lose : losses) {
    const int scans = database.scans;
    database.Commit({{{1, std::to_string(scans)}}});
    lose();
    Restart();
    EXPECT_TRUE(stored.state().IsStale());
    EXPECT_TRUE(IsCurrent());
    EXPECT_EQ(database.scans, scans + 1);
  }
}

TEST_F(FollowedTableTest, OnlyATruncationExplainsNewFiles) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({.edits = {{7, "b"}}, .truncates = true});
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
  database.WriteUnlogged({{7, "rewritten"}});
  database.facts.files = "rewritten";
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 2);
}

TEST_F(FollowedTableTest, AChangeInTheCatalogIsCaughtBeforeAVerdict) {
  ASSERT_TRUE(IsCurrent());
  database.WriteUnlogged({{1, "with a new default"}});
  database.facts.catalog = "altered";
  EXPECT_TRUE(IsCurrent());
}

TEST_F(FollowedTableTest, ChangesThatTheStreamCannotNameSpoilTheState) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({.edits = {{1, "b"}}, .doubt = "a statement"});
  ReadAll();
  EXPECT_TRUE(stored.state().IsStale());
  EXPECT_TRUE(IsCurrent());
}

TEST_F(FollowedTableTest, AnObstacleEndsFollowingUntilItIsGone) {
  ASSERT_TRUE(IsCurrent());
  database.facts.obstacles = {{"it is unlogged"}};
  EXPECT_EQ(Pin(), nullptr);
  EXPECT_EQ(Obstacle(), "it is unlogged");
  database.facts.obstacles.clear();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(Obstacle(), "");
}

TEST_F(FollowedTableTest, APartOfATransactionNeverShows) {
  ASSERT_TRUE(IsCurrent());
  const FakeRows before = database.rows;
  database.Commit({ManyEdits("b")});
  ReadHalfOfManyEdits();
  EXPECT_TRUE(stored.Holds(*published(), before));
  Restart();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
}

TEST_F(FollowedTableTest, TheLogIsKeptForAPartlyStoredTruncation) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({.edits = ManyEdits("b"), .truncates = true});
  for (size_t i = 0; i < 2 * kMaxPendingChanges; ++i) Must(Read(absl::Seconds(5)));
  Restart();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
}

TEST_F(FollowedTableTest, AnIdleTableReleasesTheLog) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({});
  Must(Read(absl::Seconds(5)));
  EXPECT_EQ(database.released, FakeDatabase::PositionAfter(2));
}

TEST_F(FollowedTableTest, ARescanReportsOnlyRealDisagreement) {
  ASSERT_TRUE(IsCurrent());
  database.around_scan = [&] { database.Commit({{{2, std::to_string(database.log.size())}}}); };
  Must(table->Build(FollowedTable::Rescan(), wait));
  EXPECT_EQ(disagreements, 0);
  database.WriteUnlogged({{1, "rotten"}});
  Must(table->Build(FollowedTable::Rescan(), wait));
  EXPECT_EQ(disagreements, 1);
  EXPECT_TRUE(IsCurrent());
}

TEST_F(FollowedTableTest, AStreamThatStandsStillIsBehindAndNotCurrent) {
  ASSERT_TRUE(IsCurrent());
  database.Commit({{{1, "b"}}});
  database.on_idle = [](bool) {};
  EXPECT_THAT(Outcome(table->Pin(FakeDatabase::Plan().layout.StateId(), SteadyNow(), std::nullopt,
                                 {absl::ZeroDuration(), wait.observer, wait.stop})),
              HasSubstr("replica_behind"));
}

}  // namespace
}  // namespace reckon
