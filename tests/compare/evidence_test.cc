#include "common/compare/evidence.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace reckon {
namespace {

using Standing = Evidence::Standing;

constexpr Evidence::Round kByPosition{
    .follows = {false, true}, .is_exact = true, .was_sampled = true};
constexpr Evidence::Round kBySettling{.follows = {false, true}, .was_sampled = true};
const CurrentRow kAbsent;

CurrentRow Row(uint64_t value, uint64_t version = 0) { return {1, {value}, {}, version}; }

// Takes reads of target and source in turn, of which the snapshots showed the first two too.
Standing Judge(const std::vector<CurrentRow>& reads, const Evidence::Round& round = kByPosition,
               bool has_key = true) {
  const auto sighting = [](const CurrentRow& row) {
    return Suspect::Sighting{row.copies, "", row.fingerprint};
  };
  Evidence evidence({"key", sighting(reads[1]), sighting(reads[0]), 0, true}, has_key);
  Standing standing = Standing::kOpen;
  for (size_t i = 0; i < reads.size() && standing == Standing::kOpen; i += 2) {
    evidence.NoteRead(kTarget, reads[i]);
    evidence.NoteRead(kSource, reads[i + 1]);
    standing = evidence.Judge(round);
  }
  return standing;
}

TEST(Evidence, ARowThatKeptItsVersionProvesDrift) {
  const CurrentRow maybe_inserted{.unsteady = true};
  EXPECT_EQ(Judge({Row(1, 1), Row(2, 2), Row(1, 1), Row(2, 2)}), Standing::kDiffers);
  EXPECT_EQ(Judge({kAbsent, Row(2, 2), kAbsent, Row(2, 2)}), Standing::kDiffers);
  EXPECT_EQ(Judge({Row(1, 1), Row(2, 2), Row(1, 3), Row(2, 4)}), Standing::kOpen);
  EXPECT_EQ(Judge({kAbsent, Row(2, 2), kAbsent, Row(2, 4)}), Standing::kOpen);
  EXPECT_EQ(Judge({Row(1, 1), maybe_inserted, Row(1, 1), kAbsent}), Standing::kOpen);
  EXPECT_EQ(Judge({Row(1, 1), Row(2, 2)}), Standing::kOpen);
}

TEST(Evidence, AChangingSourceDiffersFromAStillTargetOnlyAfterAnExactWait) {
  const std::vector reads = {Row(1, 1), Row(2, 2), Row(1, 1), Row(3, 3)};
  EXPECT_EQ(Judge(reads), Standing::kDiffers);
  EXPECT_EQ(Judge(reads, kBySettling), Standing::kOpen);
}

TEST(Evidence, ATargetThatMovesToAValueOfTheSourcesAgrees) {
  EXPECT_EQ(Judge({Row(1), Row(2), Row(2), Row(3)}), Standing::kAgrees);
  EXPECT_EQ(Judge({Row(1), Row(2), Row(3), Row(3)}), Standing::kAgrees);
  EXPECT_EQ(Judge({Row(1), Row(2), Row(4), Row(3)}), Standing::kOpen);
}

TEST(Evidence, ASourceThatPassesByTheTargetsValueDoesNotAgree) {
  EXPECT_EQ(Judge({Row(1), Row(2), Row(1), Row(1), Row(1), Row(2)}, kBySettling), Standing::kOpen);
  EXPECT_EQ(Judge({Row(1), Row(2), Row(1), Row(1), Row(1), Row(1)}, kBySettling),
            Standing::kAgrees);
}

TEST(Evidence, WhereTheSourceFollowsItIsTheOneThatHasToMove) {
  const Evidence::Round reversed{.follows = {true, false}, .is_exact = true};
  EXPECT_EQ(Judge({Row(1), Row(2), Row(2), Row(2)}, reversed), Standing::kOpen);
  EXPECT_EQ(Judge({Row(1), Row(2), Row(3), Row(1)}, reversed), Standing::kAgrees);
}

TEST(Evidence, WithoutVersionsOneRoundProvesNothing) {
  std::vector reads = {Row(1), Row(2)};
  for (int round = 1; round <= Evidence::kRoundsWithoutVersions; ++round) {
    EXPECT_EQ(Judge(reads), Standing::kOpen);
    reads.insert(reads.end(), {Row(1), Row(2)});
  }
  EXPECT_EQ(Judge(reads), Standing::kKeepsDiffering);
}

// A busy machine or a far server leaves time for one sample in a round. `next` gives the source's
// row, and the target has none unless `is_fed`.
Standing JudgeWithFewSamples(const std::function<CurrentRow()>& next, bool is_fed) {
  const auto target = [&] { return is_fed ? next() : kAbsent; };
  Evidence evidence({"key", {1, "", {1}}, {}, 0, true}, /*has_key=*/true);
  Standing standing = Standing::kOpen;
  for (int round = 0; round < 100 && standing == Standing::kOpen; ++round) {
    evidence.NoteSample(kTarget, target());
    evidence.NoteSample(kSource, next());
    evidence.NoteRead(kTarget, target());
    evidence.NoteRead(kSource, next());
    standing = evidence.Judge(kByPosition);
  }
  return standing;
}

TEST(Evidence, AQueueRowIsNoDriftWhereSamplesAreFew) {
  std::mt19937 random(1);
  uint64_t version = 1;
  const auto rewritten = [&] {
    ++version;
    return Row(version, version);
  };
  const auto queued = [&] { return random() % 2 == 0 ? kAbsent : rewritten(); };
  for (int trial = 0; trial < 20'000; ++trial)
    ASSERT_NE(JudgeWithFewSamples(queued, /*is_fed=*/true), Standing::kKeepsDiffering) << trial;
  EXPECT_EQ(JudgeWithFewSamples(rewritten, /*is_fed=*/false), Standing::kKeepsDiffering);
}

TEST(Evidence, ASideWithNoCommitAtAllNeedsNoVersions) {
  Evidence::Round idle = kByPosition;
  idle.unwritten[kSource] = true;
  EXPECT_EQ(Judge({Row(1), kAbsent, Row(1), kAbsent}, idle), Standing::kDiffers);
}

TEST(Evidence, ACopyThatCameAndWentIsNoDrift) {
  // The target keeps two copies of a row throughout, while the source has these numbers of them.
  const auto judge = [](uint64_t first, uint64_t second) {
    const CurrentRow two{.copies = 2, .version = 7};
    return Judge(
        {two, {.copies = first, .version = first}, two, {.copies = second, .version = second}},
        kByPosition, /*has_key=*/false);
  };
  EXPECT_EQ(judge(3, 1), Standing::kOpen);
  EXPECT_EQ(judge(1, 3), Standing::kDiffers);
  EXPECT_EQ(judge(1, 1), Standing::kDiffers);
  EXPECT_EQ(judge(3, 3), Standing::kDiffers);
}

}  // namespace
}  // namespace reckon
