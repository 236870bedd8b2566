#include "server/follow/followed_state.h"

#include "common/source/postgres/stream/change_log.h"
#include "tests/support/fake_database.h"

namespace reckon {
namespace {

// Its positions are offsets that replicas share.
class FollowedStateTest : public testing::Test {
 protected:
  static LogPosition At(uint64_t offset) { return LogPosition::AtOffset(offset); }

  // The source's offset is zero for a local write.
  void Write(int64_t id, const std::optional<std::string>& value, uint64_t source_offset) {
    ChangeBatch batch{.changes = {table_.ChangeFor(id, value)},
                      .position = At(++offset_),
                      .source_offset = source_offset};
    batch.changes[0].origin = source_offset;
    Must(state_.Apply(plan_, std::move(batch)));
  }

  std::shared_ptr<const Snapshot> AtSource(uint64_t offset) {
    return Must(
        RewindToSourceOffset(state_.tip(), {.exactness = state_.ExactnessAtSource(offset)}));
  }

  StoredTable table_;
  PagePool pool_{1 << 20, ""};
  const TablePlan plan_ = FakeDatabase::Plan();
  const std::unique_ptr<ChangeLog> order_ = postgres::OpenChangeLog("", {});
  FollowedState state_{table_.state(), pool_, *order_, table_.Replace({{1, "a"}, {2, "a"}})};
  uint64_t offset_ = 0;
};

TEST_F(FollowedStateTest, OnlyTheSourcesLaterChangesAreUndone) {
  Write(1, "b", 100);
  Write(1, "c", 200);
  Write(2, std::nullopt, 300);
  Write(3, "local", 0);
  EXPECT_TRUE(table_.Holds(*AtSource(300), {{1, "c"}, {3, "local"}}));
  EXPECT_TRUE(table_.Holds(*AtSource(199), {{1, "b"}, {2, "a"}, {3, "local"}}));
  EXPECT_THAT(AtSource(199)->boundary().exactness->inexact_tokens, IsEmpty());
}

TEST_F(FollowedStateTest, AKeyWrittenBothWaysIsInexact) {
  Write(1, "b", 200);
  Write(1, "local", 0);
  EXPECT_TRUE(table_.Holds(*AtSource(100), {{1, "local"}, {2, "a"}}));
  EXPECT_THAT(AtSource(100)->boundary().exactness->inexact_tokens,
              ElementsAre(table_.ChangeFor(1, "").element.token));
}

TEST_F(FollowedStateTest, NothingIsExactFromBeforeATruncate) {
  Must(state_.Apply(plan_, {.truncated = At(5), .position = At(6), .source_offset = 200}));
  EXPECT_TRUE(table_.Holds(*AtSource(200), {}));
  EXPECT_FALSE(AtSource(100)->boundary().exactness);
}

TEST_F(FollowedStateTest, ARowReadFromTheTableIsInexactUntilTheStreamPassesTheRead) {
  ChangeBatch batch{.position = At(10), .read_tokens = {7}};
  batch.read.set_offset(20);
  Must(state_.Apply(plan_, batch));
  EXPECT_THAT(state_.ExactnessAt(19)->inexact_tokens, ElementsAre(7));
  EXPECT_THAT(state_.ExactnessAt(20)->inexact_tokens, IsEmpty());
}

TEST_F(FollowedStateTest, APartOfATransactionStaysSoWhileTheStreamIsReplayed) {
  Must(state_.Apply(
      plan_, {.changes = {table_.ChangeFor(1, "b")}, .position = At(10), .partial = At(16)}));
  FollowedState restarted(table_.state(), pool_, *order_, state_.tip());
  Must(restarted.Apply(plan_, {.position = At(15)}));
  EXPECT_TRUE(restarted.is_partial());
  Must(restarted.Apply(plan_, {.position = At(16)}));
  EXPECT_EQ(StreamMarkOf(*restarted.tip()).partial_position(), "");
}

TEST_F(FollowedStateTest, TheOffsetsOfTheFirstReleaseKeepTheirMeaning) {
  v1::Mark mark;
  v1::StreamMark& stream = *mark.mutable_stream();
  stream.set_offset(10);
  stream.set_partial(15);
  stream.set_files_offset(8);
  stream.set_truncated_offset(8);
  FollowedState old(table_.state(), pool_, *order_, Must(CommitBatch(*state_.tip(), {}, mark)));
  EXPECT_EQ(old.position(), At(10));
  EXPECT_TRUE(old.AcceptFiles("after the truncation", At(10)));
  EXPECT_FALSE(old.AcceptFiles("rewritten", At(10)));
  Must(old.Apply(plan_, {.position = At(15)}));
  EXPECT_TRUE(old.is_partial());
  Must(old.Apply(plan_, {.position = At(16)}));
  EXPECT_FALSE(old.is_partial());
  EXPECT_EQ(LogPosition{StreamMarkOf(*old.tip()).position()}, At(16));
}

}  // namespace
}  // namespace reckon
