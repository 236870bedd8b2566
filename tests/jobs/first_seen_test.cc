#include "server/jobs/first_seen.h"

#include <map>
#include <set>

#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Dates = std::map<uint64_t, int64_t>;

// Runs reports one second apart, from second 1. A date of 0 stands for none.
class Reports {
 public:
  explicit Reports(size_t room) : room_(room) {}

  Dates Next(const std::set<uint64_t>& settled, bool covers_table = true,
             const std::set<uint64_t>& unsettled = {}) {
    const absl::Time now = absl::FromUnixSeconds(++second_);
    RowDater dater(kept_, room_);
    Dates dates;
    for (const auto* rows : {&settled, &unsettled}) {
      for (const uint64_t row : *rows)
        dates[row] =
            absl::ToUnixSeconds(dater.Add(row, rows == &settled, now).value_or(absl::UnixEpoch()));
    }
    kept_ = dater.Finish(kept_, covers_table, room_);
    return dates;
  }

  size_t kept() const { return kept_.rows.size(); }

 private:
  size_t room_;
  int64_t second_ = 0;
  DatedRows kept_;
};

TEST(FirstSeen, ARunEndsOnlyWithAReportThatCoversTheTable) {
  Reports reports(10);
  EXPECT_EQ(reports.Next({7, 8}), (Dates{{7, 1}, {8, 1}}));
  EXPECT_EQ(reports.Next({9}, /*covers_table=*/false), (Dates{{9, 2}}));
  EXPECT_EQ(reports.Next({7, 9}), (Dates{{7, 1}, {9, 2}}));
  EXPECT_EQ(reports.Next({7, 8}), (Dates{{7, 1}, {8, 4}}));
}

TEST(FirstSeen, AnUnsettledRowContinuesARunAndBeginsNone) {
  Reports reports(10);
  reports.Next({7});
  EXPECT_EQ(reports.Next({}, true, {7, 8}), (Dates{{7, 1}, {8, 0}}));
  EXPECT_EQ(reports.Next({7, 8}), (Dates{{7, 1}, {8, 3}}));
}

TEST(FirstSeen, PastTheLimitTheOldestRowsKeepTheirDatesAndOthersGetNone) {
  Reports reports(2);
  reports.Next({9});
  EXPECT_EQ(reports.Next({1, 2, 3, 9}), (Dates{{1, 2}, {2, 2}, {3, 2}, {9, 1}}));
  EXPECT_EQ(reports.Next({1, 2, 3, 9}), (Dates{{1, 2}, {2, 0}, {3, 0}, {9, 1}}));
  EXPECT_EQ(reports.Next({3}), (Dates{{3, 0}}));
  EXPECT_EQ(reports.Next({3, 4}), (Dates{{3, 0}, {4, 5}}));
}

// The model remembers every row.
RC_GTEST_PROP(FirstSeen, ADateIsRightOrAbsentAndAbsentOnlyForLackOfRoom, ()) {
  const size_t room = *rc::gen::inRange<size_t>(0, 10);
  Reports reports(room);
  Dates model;
  bool was_ever_full = false;
  for (int64_t second = 1; second <= 12; ++second) {
    std::set<uint64_t> rows;
    for (uint64_t row = 0; row < 8; ++row) {
      if (*rc::gen::arbitrary<bool>()) rows.insert(row);
    }
    const bool covers_table = *rc::gen::arbitrary<bool>();
    if (covers_table)
      std::erase_if(model, [&](const auto& row) { return !rows.contains(row.first); });
    for (const auto& [row, date] : reports.Next(rows, covers_table)) {
      const int64_t expected = model.try_emplace(row, second).first->second;
      RC_ASSERT(date == expected || (date == 0 && was_ever_full));
    }
    was_ever_full = was_ever_full || model.size() > room;
    RC_ASSERT(reports.kept() <= room);
  }
}

}  // namespace
}  // namespace reckon
