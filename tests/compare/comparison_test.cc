#include "common/compare/comparison.h"

#include "tests/support/fake_side.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

class ComparisonTest : public testing::Test {
 protected:
  v1::Summary Compare(const FakeCopy& source, const FakeCopy& target) {
    const EventSink sink = [this](const v1::ReconcileResponse& event) {
      for (const v1::Row& row : event.rows().rows()) {
        std::string line = fmt::format("{} {}", NameOf(row.change()), row.key(0).value().text());
        for (const v1::ColumnDifference& column : row.columns()) {
          line += fmt::format(" {}:{}/{}", column.column(), column.source().text(),
                              column.target().text());
        }
        lines_.push_back(line);
      }
      return absl::OkStatus();
    };
    const auto open = [&] { return Sides{FakeSide({source}), FakeSide({target})}; };
    return CompareTable(open, {.table = "t", .clock = Clock::Real({})}, pool_, sink);
  }

  PagePool pool_{kDefaultMemoryBytes, ""};
  std::vector<std::string> lines_;
};

TEST_F(ComparisonTest, ReportsRowsInKeyOrder) {
  const v1::Summary summary =
      Compare({{{-5, "a"}, {9, "b"}, {10, "c"}}}, {{{9, "x"}, {10, "c"}, {100, "d"}}});
  EXPECT_THAT(lines_, ElementsAre("missing -5", "changed 9 value:b/x", "extra 100"));
  EXPECT_EQ(summary.verdict(), v1::VERDICT_DIFFERENT);
  EXPECT_EQ(DifferingRows(summary), 3);
}

TEST_F(ComparisonTest, ClearsASuspectThatHasCaughtUp) {
  const FakeRows rows = {{1, "new"}, {2, "new"}};
  EXPECT_EQ(Compare({rows}, {.rows = {{1, "old"}}, .rows_later = rows}).verdict(),
            v1::VERDICT_SAME);
  EXPECT_THAT(lines_, IsEmpty());
}

TEST_F(ComparisonTest, AFailedRereadIsIncomplete) {
  const Tamper vanish = [](const v1::ExchangeRequest& request, v1::ExchangeResponse&) {
    return request.has_rows() ? Fail(Reason::kPeerUnavailable, "gone") : absl::OkStatus();
  };
  const v1::Summary summary =
      Compare({NumberedRows(2)}, {.rows = NumberedRows(1), .tamper = vanish});
  EXPECT_EQ(summary.verdict(), v1::VERDICT_INCOMPLETE);
  EXPECT_EQ(summary.failure().reason(), "peer_unavailable");
  EXPECT_TRUE(summary.failure().retryable());
  EXPECT_THAT(lines_, IsEmpty());
}

TEST_F(ComparisonTest, ShowsLongValuesWhereTheyDiffer) {
  const std::string padding(5000, '.');
  Compare({{{1, padding + "left" + padding}}}, {{{1, padding + "right" + padding}}});
  ASSERT_EQ(lines_.size(), 1);
  EXPECT_THAT(lines_[0], AllOf(HasSubstr(":…..."), HasSubstr(".left."), HasSubstr(".right.")));
  EXPECT_LT(lines_[0].size(), 400);
}

}  // namespace
}  // namespace reckon
