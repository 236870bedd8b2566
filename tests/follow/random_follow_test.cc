// Whatever happens to a table, its log and its follower, a comparison sees the table as it is.

#include <random>

#include "tests/support/followed_fake.h"

namespace reckon {
namespace {

class RandomFollowTest : public testing::TestWithParam<int>, protected FollowedFake {
 protected:
  size_t Below(size_t limit) { return random_() % limit; }

  StoredTable::Edits DrawEdits() {
    StoredTable::Edits edits(1 + Below(2 * kMaxPendingChanges));
    for (auto& [id, value] : edits) {
      id = static_cast<int64_t>(Below(12));
      if (Below(3) > 0) value = std::to_string(random_());
    }
    return edits;
  }

  void Write() { database.Commit({.edits = DrawEdits(), .truncates = Below(20) == 0}); }

  void ReadSome() {
    for (size_t left = Below(12); left > 0; --left) Must(Read(absl::Seconds(Below(4) / 3 * 2)));
  }

  // Does what the log does not show, along with whatever gives that away.
  void WriteBehindTheLog() {
    if (database.is_incomplete && Below(2) == 0)
      return database.Commit({.edits = DrawEdits(), .doubt = "a statement"});
    database.WriteUnlogged(DrawEdits());
    if (!database.is_incomplete) database.facts.catalog = std::to_string(random_());
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
};

TEST_P(RandomFollowTest, EveryPinEqualsTheModel) {
  database.is_incomplete = GetParam() % 2 == 1;
  database.around_scan = [this] {
    Write();
    ReadSome();
  };
  // Each of these may cost one scan, and nothing else may.
  int losses = 1;
  for (int step = 0; step < 80; ++step) {
    SCOPED_TRACE(step);
    const size_t draw = Below(100);
    if (draw < 35) {
      Write();
    } else if (draw < 60) {
      ReadSome();
    } else if (draw < 66) {
      Reconnect();
    } else if (draw < 72) {
      Restart();
    } else if (draw < 76) {
      ++losses;
      WriteBehindTheLog();
    } else if (draw < 78) {
      ++losses;
      database.purged = database.log.size();
      Restart();
    } else if (draw < 80) {
      ++losses;
      Must(table->Build(FollowedTable::Rescan(), wait));
    } else {
      lags = Below(2) == 0;
      ASSERT_TRUE(IsCurrent());
    }
  }
  EXPECT_TRUE(IsCurrent());
  EXPECT_LE(database.scans, losses);
  EXPECT_EQ(disagreements, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomFollowTest, testing::Range(0, 8));

}  // namespace
}  // namespace reckon
