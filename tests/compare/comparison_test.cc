#include "common/compare/comparison.h"

#include <array>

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
        if (!row.cause().empty())
          line += fmt::format(" {}@{}", row.cause(), row.written_at().seconds());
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

// Makes a side announce so many local writes, and send one: to token 2, seven seconds after 1970.
Tamper AnnounceLocalWrites(uint32_t count) {
  return [count](const v1::ExchangeRequest& request, v1::ExchangeResponse& frame) {
    if (frame.has_root()) frame.mutable_root()->set_local_writes(count);
    if (request.has_local_writes())
      frame.set_data(std::string(BytesOf(std::array<uint64_t, 2>{2, 7'000'000})));
    return absl::OkStatus();
  };
}

TEST_F(ComparisonTest, OnlyTheTargetsLocalWritesAreACause) {
  const auto token_of = [](int64_t id) { return static_cast<Token>(id); };
  const FakeCopy plain{.rows = {{1, "a"}}, .token_of = token_of};
  FakeCopy written{.rows = {{2, "b"}}, .token_of = token_of, .tamper = AnnounceLocalWrites(1)};
  Compare(plain, written);
  Compare(written, plain);
  EXPECT_THAT(lines_,
              ElementsAre("missing 1", "extra 2 written_at_target@7", "extra 1", "missing 2"));
  for (const uint32_t wrong_count : {2U, UINT32_MAX}) {
    written.tamper = AnnounceLocalWrites(wrong_count);
    EXPECT_EQ(Compare(plain, written).failure().reason(), "protocol_error");
  }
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
