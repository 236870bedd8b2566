#include "common/catalog/sequences.h"

#include <gmock/gmock.h>

#include "tests/support/property.h"

namespace reckon {
namespace {

// With one sequence, whose next value is this.
v1::Catalog Counting(int64_t next, int64_t increment = 1, uint64_t cache_steps = 0) {
  v1::Catalog catalog;
  v1::SequenceState& sequence = *catalog.add_sequences();
  sequence.set_name("q");
  sequence.set_position(next);
  sequence.set_increment(increment);
  sequence.set_last(increment < 0 ? INT64_MIN : INT64_MAX);
  sequence.set_hidden_steps(cache_steps);
  sequence.set_cache_steps(cache_steps);
  return catalog;
}

v1::Catalog WithKey(v1::Catalog catalog, int64_t key, int64_t last = INT64_MAX) {
  v1::SequenceState::Use& use = *catalog.mutable_sequences(0)->add_uses();
  use.set_table("t");
  use.set_furthest_key(key);
  use.set_last(last);
  return catalog;
}

v1::Verdict VerdictOn(const v1::Catalog& source, const v1::Catalog& target) {
  CatalogFindings findings;
  CompareSequences(source, target, findings);
  if (findings.tables.empty()) return v1::VERDICT_SAME;
  return findings.tables.begin()->second.doubts.empty() ? v1::VERDICT_DIFFERENT
                                                        : v1::VERDICT_INCOMPLETE;
}

TEST(Sequences, MustBePastTheSourcesAndTheirKeys) {
  EXPECT_EQ(VerdictOn(Counting(10), Counting(10)), v1::VERDICT_SAME);
  EXPECT_EQ(VerdictOn(Counting(10), Counting(9)), v1::VERDICT_DIFFERENT);
  EXPECT_EQ(VerdictOn(Counting(-10, -1), Counting(-11, -1)), v1::VERDICT_SAME);
  EXPECT_EQ(VerdictOn(Counting(-10, -1), Counting(-9, -1)), v1::VERDICT_DIFFERENT);
  EXPECT_EQ(VerdictOn(Counting(1), WithKey(Counting(10), 10)), v1::VERDICT_DIFFERENT);
  EXPECT_EQ(VerdictOn(Counting(1), {}), v1::VERDICT_DIFFERENT);
}

TEST(Sequences, AreIncompleteWhereACacheOrAGrantHidesTheAnswer) {
  EXPECT_EQ(VerdictOn({}, WithKey(Counting(1001, 1, 999), 1)), v1::VERDICT_SAME);
  EXPECT_EQ(VerdictOn({}, WithKey(Counting(1001, 1, 999), 2)), v1::VERDICT_INCOMPLETE);
  EXPECT_EQ(VerdictOn({}, WithKey(Counting(1001, 1, 999), 1001)), v1::VERDICT_DIFFERENT);
  EXPECT_EQ(VerdictOn(Counting(1001, 1, 999), Counting(500)), v1::VERDICT_INCOMPLETE);
  v1::Catalog hidden = Counting(1);
  hidden.mutable_sequences(0)->set_obstacle("grant it");
  EXPECT_EQ(VerdictOn(hidden, Counting(5)), v1::VERDICT_INCOMPLETE);
}

TEST(Sequences, AreNeverUsedUp) {
  EXPECT_THAT(FindSequenceGoals(Counting(1), WithKey(Counting(1), INT64_MAX)), testing::IsEmpty());
  const v1::Catalog with_sentinel = WithKey(Counting(1), 32'767, 32'767);
  EXPECT_EQ(FindSequenceGoals(Counting(50), with_sentinel).at(0).value, 49);
}

RC_GTEST_PROP(AnySequence, PassesOnceItHasReachedItsGoalOnItsOwnStride, ()) {
  const int64_t sign = *rc::gen::element(-1, 1);
  const auto draw = [&] {
    return Counting(*rc::gen::inRange(-99, 99), sign * *rc::gen::inRange(1, 9),
                    *rc::gen::element(0U, 20U));
  };
  const v1::Catalog source = draw();
  v1::Catalog target = WithKey(draw(), *rc::gen::inRange(-99, 99), sign * INT64_MAX);
  const std::vector<SequenceGoal> goals = FindSequenceGoals(source, target);
  RC_ASSERT(goals.empty() == (VerdictOn(source, target) == v1::VERDICT_SAME));
  if (goals.empty()) return;
  v1::SequenceState& sequence = *target.mutable_sequences(0);
  const int64_t distance = goals[0].value - sequence.position();
  RC_ASSERT(distance * sign >= 0);
  RC_ASSERT(distance % sequence.increment() == 0);
  sequence.set_position(goals[0].value + sequence.increment());
  RC_ASSERT(VerdictOn(source, target) == v1::VERDICT_SAME);
}

}  // namespace
}  // namespace reckon
