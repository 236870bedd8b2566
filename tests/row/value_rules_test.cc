#include "common/row/value_rules.h"

#include <gtest/gtest.h>

namespace reckon {
namespace {

TEST(ValueRules, LeaveAloneWhatTheyCouldNotMoveWithoutOverflow) {
  ValueRules rules;
  rules.timestamp_precision = 0;
  rules.zone = absl::FixedTimeZone(12 * 3600);
  for (const int64_t micros : {kEndOfTime, kEndOfTime - 1, kStartOfTime, kStartOfTime + 1}) {
    ByteWriter applied;
    rules.Apply({Tag::kTimestamp, BytesOf(micros)}, applied);
    EXPECT_EQ(FirstValue(applied.view()).payload, BytesOf(micros));
    EXPECT_EQ(rules.InZone(micros), micros);
    EXPECT_EQ(rules.AsLocal(micros), micros);
  }
}

TEST(ValueRules, RoundTheLastMomentThatPostgresHolds) {
  constexpr int64_t kFirstBeyond = 9'223'371'331'200'000'000;
  ValueRules rules;
  rules.timestamp_precision = 0;
  ByteWriter applied;
  rules.Apply({Tag::kTimestamp, BytesOf(kFirstBeyond - 1)}, applied);
  EXPECT_EQ(Load<int64_t>(FirstValue(applied.view()).payload.data()), kFirstBeyond);
}

}  // namespace
}  // namespace reckon
