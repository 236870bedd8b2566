// Following a log that gives only keys, and that may lack writes.

#include "server/follow/write_ledger.h"
#include "tests/support/followed_fake.h"

namespace reckon {
namespace {

class ProofTest : public testing::Test, protected FollowedFake {
 protected:
  ProofTest() {
    database.is_incomplete = true;
    database.Commit({{{1, "a"}, {2, "a"}}});
    database.RollBack();
    Pin();
  }
};

TEST_F(ProofTest, LoggedWritesAreProvenWithoutAScanAcrossRestarts) {
  database.Commit({{{1, "b"}, {1, "c"}, {2, std::nullopt}}});
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.rows_looked_up, 1);
  database.Commit({{{3, "a"}}});
  Restart();
  EXPECT_TRUE(IsCurrent());
  database.Commit({{{4, "a"}}});
  Reconnect();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
  EXPECT_EQ(Obstacle(), "");
}

TEST_F(ProofTest, AnUnloggedWriteCostsOneScanAndStatusSaysWhy) {
  database.WriteUnlogged({{1, "hidden"}});
  Must(FollowedTable::WatchAll({table}, wait));
  EXPECT_THAT(Obstacle(), HasSubstr("it is scanned because the log lacks writes"));
  EXPECT_TRUE(IsCurrent());
  EXPECT_THAT(Obstacle(), HasSubstr("the last comparison scanned it"));
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(Obstacle(), "");
  EXPECT_EQ(database.scans, 2);
  EXPECT_EQ(disagreements, 0);
}

TEST_F(ProofTest, MaxAgeCoversARollbackWhileLoggedWritesStayCurrent) {
  database.RollBack();
  const absl::Time after_rollback = absl::Now();
  database.Commit({{{1, "b"}}});
  EXPECT_TRUE(IsCurrent(absl::Hours(1)));
  EXPECT_LE(Pin(absl::Hours(1))->boundary().as_of, after_rollback);
  EXPECT_EQ(database.scans, 1);
}

TEST_F(ProofTest, ADoubtOutlastsARestart) {
  database.Commit({.edits = {{1, "cascaded"}}, .doubt = "a parent's delete may cascade"});
  ReadAll();
  Must(Read(absl::Seconds(5)));
  Restart();
  EXPECT_THAT(Obstacle(), HasSubstr("may cascade"));
  EXPECT_EQ(database.scans, 1);
  EXPECT_TRUE(IsCurrent());
}

TEST_F(ProofTest, ACounterThatStartsAgainAtItsBaselineProvesNothing) {
  database.WriteUnlogged({{1, "hidden"}});
  --database.counted_writes;
  database.accesses = 0;
  EXPECT_TRUE(IsCurrent());
}

TEST_F(ProofTest, AWriterThatIsOpenDuringTheBaselineHidesNoLaterWrite) {
  database.RollBack();
  Must(FollowedTable::WatchAll({table}, wait));
  database.open_writes = 1;
  ++database.counted_writes;
  Must(table->Build(FollowedTable::Rescan(), wait));
  database.open_writes = 0;
  --database.counted_writes;
  database.Commit({{{1, "at last"}}});
  database.WriteUnlogged({{2, "hidden"}});
  EXPECT_TRUE(IsCurrent());
}

TEST_F(ProofTest, AScanBesideAnOpenWriterKeepsTheBaseline) {
  database.open_writes = 1;
  ++database.counted_writes;
  Must(table->Build(FollowedTable::Rescan(), wait));
  database.open_writes = 0;
  --database.counted_writes;
  database.Commit({{{1, "at last"}}});
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 2);
}

TEST_F(ProofTest, ALateChangeDoesNotUndoAnUnloggedWriteThatTheScanSaw) {
  lags = true;
  database.Commit({{{1, std::nullopt}}});
  database.WriteUnlogged({{1, "back"}});
  Must(table->Build(FollowedTable::Rescan(), wait));
  EXPECT_TRUE(IsCurrent());
}

TEST_F(ProofTest, ADisagreementCountsIfTheLogWasProvenComplete) {
  database.rows[1] = "rotten";
  Must(table->Build(FollowedTable::Rescan(), wait));
  EXPECT_EQ(disagreements, 1);
}

TEST_F(ProofTest, ALookupThatLosesItsConnectionIsMadeAgain) {
  database.Commit({{{1, "b"}}});
  database.lookup_failure = Fail(Reason::kDatabaseUnavailable, "gone");
  Must(Read());
  EXPECT_FALSE(Read(absl::Seconds(1)).ok());
  database.lookup_failure = absl::OkStatus();
  Reconnect();
  EXPECT_TRUE(IsCurrent());
  EXPECT_EQ(database.scans, 1);
}

TEST(WriteLedgerTest, ACountIsHeldAgainstTheWritesUpToItsOwnPosition) {
  const FakeDatabase order;
  WriteLedger ledger(order);
  const auto count = [](size_t position, uint64_t writes) {
    return WriteCount{.position = FakeDatabase::PositionAfter(position), .writes = {writes}};
  };
  const Baseline baseline{.surplus = {100}};
  for (size_t i = 1; i <= 3; ++i) ledger.Add({FakeDatabase::PositionAfter(i), {i}});
  EXPECT_EQ(ledger.Judge(baseline, count(2, 102)).why_not, "");
  EXPECT_NE(ledger.Judge(baseline, count(2, 103)).why_not, "");
  EXPECT_FALSE(ledger.Judge(baseline, count(2, 103)).is_final);
  EXPECT_TRUE(ledger.Judge(baseline, count(2, 101)).is_final);
  // A lock cannot make up for a row.
  WriteCount joined = count(2, 101);
  joined.writes.locks = 1;
  EXPECT_NE(ledger.Judge(baseline, joined).why_not, "");

  for (size_t i = 4; i < 4 + WriteLedger::kMaxEntries; ++i)
    ledger.Add({FakeDatabase::PositionAfter(i), {i}});
  EXPECT_NE(ledger.Judge(baseline, count(2, 100)).why_not, "");
}

TEST(WriteLedgerTest, ATableThatIsWrittenSeldomRemembersLittle) {
  const FakeDatabase order;
  WriteLedger ledger(order);
  // To the fake, a transaction is a byte of log.
  const auto after = [](size_t megabytes) { return FakeDatabase::PositionAfter(megabytes << 20); };
  const auto remembers = [&](size_t megabytes, uint64_t writes) {
    return ledger.Judge({}, {.position = after(megabytes), .writes = {writes}}).why_not.empty();
  };
  for (size_t i = 1; i <= 500; ++i) ledger.Add({after(i), {i}});
  EXPECT_FALSE(remembers(100, 100));
  EXPECT_TRUE(remembers(400, 400));
  // A burst after a long pause leaves what a count in that pause needs.
  for (size_t i = 1; i <= 500; ++i)
    ledger.Add({FakeDatabase::PositionAfter((1000 << 20) + i), {500 + i}});
  EXPECT_FALSE(remembers(499, 499));
  EXPECT_TRUE(remembers(999, 500));
}

}  // namespace
}  // namespace reckon
