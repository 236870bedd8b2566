#include "common/compare/applier_history.h"

#include "tests/support/testing.h"

namespace reckon {
namespace {

using Health = ApplierHistory::Health;

constexpr v1::Applier::State kRunning = v1::Applier::STATE_UNSPECIFIED;
constexpr v1::Applier::State kRestarting = v1::Applier::STATE_RESTARTING;
constexpr v1::Applier::State kPaused = v1::Applier::STATE_PAUSED;

class ApplierHistoryTest : public testing::Test {
 protected:
  Health At(double second, v1::Applier::State state, uint64_t errors) {
    applier_.set_state(state);
    applier_.set_errors(errors);
    return history_.Judge("replica", applier_, absl::UnixEpoch() + absl::Seconds(second));
  }

  ApplierHistory history_;
  v1::Applier applier_;
};

TEST_F(ApplierHistoryTest, ALookAtOneServerStandsForAMoment) {
  const absl::Time start = absl::UnixEpoch();
  history_.NoteLook("replica", /*saw_errors=*/false, start);
  EXPECT_EQ(history_.SawErrorsLately("replica", start + absl::Milliseconds(100)), false);
  EXPECT_EQ(history_.SawErrorsLately("other", start), std::nullopt);
  EXPECT_EQ(history_.SawErrorsLately("replica", start + absl::Seconds(1)), std::nullopt);
}

TEST_F(ApplierHistoryTest, AnErrorThatTheServerShowsIsAStop) {
  EXPECT_EQ(At(0, v1::Applier::STATE_FAILED, 0), Health::kStopped);
  EXPECT_EQ(At(1, kRunning, 0), Health::kWorthWaiting);
}

TEST_F(ApplierHistoryTest, ASecondFailureInARowIsAStop) {
  EXPECT_EQ(At(0, kRestarting, 3), Health::kUndecided);
  EXPECT_EQ(At(4.9, kRunning, 3), Health::kUndecided);
  EXPECT_EQ(At(5, kRestarting, 4), Health::kStopped);
  EXPECT_EQ(At(6, kRestarting, 4), Health::kStopped);
  EXPECT_EQ(At(10, kRunning, 4), Health::kUndecided);
  EXPECT_EQ(At(12, kRunning, 4), Health::kWorthWaiting);
}

TEST_F(ApplierHistoryTest, AWorkerThatIsNeverSeenDownStopsByItsCount) {
  At(0, kRunning, 3);
  EXPECT_NE(At(30, kRunning, 4), Health::kStopped);
  EXPECT_EQ(At(60, kRunning, 5), Health::kStopped);
}

TEST_F(ApplierHistoryTest, OneLostConnectionIsWaitedFor) {
  At(0, kRunning, 0);
  EXPECT_EQ(At(1, kRestarting, 1), Health::kUndecided);
  EXPECT_EQ(At(20, kRestarting, 1), Health::kWorthWaiting);
}

TEST_F(ApplierHistoryTest, FailuresWithProgressOrALongTimeBetweenThemAreNoLoop) {
  At(0, kRestarting, 1);
  history_.NoteProgress("replica", applier_);
  EXPECT_NE(At(10, kRestarting, 2), Health::kStopped);
  EXPECT_NE(At(3600, kRestarting, 3), Health::kStopped);
}

TEST_F(ApplierHistoryTest, APauseIsWaitedOutOnce) {
  EXPECT_EQ(At(0, kPaused, 7), Health::kWorthWaiting);
  history_.NoteTimeout("replica", applier_);
  EXPECT_EQ(At(60, kPaused, 7), Health::kOutwaited);
  At(61, kRunning, 7);
  EXPECT_EQ(At(62, kPaused, 7), Health::kWorthWaiting);
}

TEST_F(ApplierHistoryTest, AStandstillLastsUntilTheMarkChanges) {
  const auto measure = [this](int second, const std::string& mark) {
    return absl::ToInt64Seconds(
        history_.MeasureStandstill("replica", mark, absl::FromUnixSeconds(second)));
  };
  EXPECT_EQ(measure(10, "a"), 0);
  EXPECT_EQ(measure(70, "a"), 60);
  EXPECT_EQ(measure(71, "b"), 0);
}

TEST_F(ApplierHistoryTest, ALongBacklogIsRememberedUntilItIsApplied) {
  At(0, v1::Applier::STATE_FAILED, 0);
  EXPECT_FALSE(history_.HasLongBacklog("replica", applier_));
  history_.NoteLongBacklog("replica", applier_);
  EXPECT_TRUE(history_.HasLongBacklog("replica", applier_));
  EXPECT_FALSE(history_.HasLongBacklog("other", applier_));
  history_.NoteProgress("replica", applier_);
  EXPECT_FALSE(history_.HasLongBacklog("replica", applier_));
}

}  // namespace
}  // namespace reckon
