// Tests of the simulation itself. `./dev test` runs it on the product.
#include <gtest/gtest.h>

#include "tests/sim/scenario.h"

namespace reckon::sim {
namespace {

// Whether some scenario draws this objection.
bool IsCaught(Breach breach, const std::string& objection) {
  Tally tally;
  for (uint64_t seed = 1; seed <= 20'000; ++seed) {
    if (RunScenario(seed, tally, breach).find(objection) != std::string::npos) return true;
  }
  return false;
}

TEST(Simulation, CatchesLagThatIsReportedAsDrift) {
  EXPECT_TRUE(IsCaught(Breach::kPositionRunsAhead, "only lagged"));
  EXPECT_TRUE(IsCaught(Breach::kOneRoundProves, "only lagged"));
  EXPECT_TRUE(IsCaught(Breach::kRolesAreStale, "only lagged"));
  EXPECT_TRUE(IsCaught(Breach::kWritersAreHidden, "only lagged"));
}

TEST(Simulation, CatchesAFalseSame) {
  EXPECT_TRUE(IsCaught(Breach::kScanMissesDamage, "has drifted, and was not reported"));
  EXPECT_TRUE(IsCaught(Breach::kAnyMatchClears, "has drifted, and was not reported"));
}

TEST(Simulation, CatchesAWrongRepair) {
  EXPECT_TRUE(IsCaught(Breach::kRepairSkipsSource, "the repair"));
  EXPECT_TRUE(IsCaught(Breach::kRolesAreStale, "the repair"));
}

TEST(Simulation, CatchesARunThatNeverEnds) {
  EXPECT_TRUE(IsCaught(Breach::kClockStandsStill, "never ended"));
}

TEST(Simulation, ASeedReplays) {
  Tally first;
  Tally second;
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    ASSERT_EQ(RunScenario(seed, first, Breach::kPositionRunsAhead),
              RunScenario(seed, second, Breach::kPositionRunsAhead));
    ASSERT_EQ(first, second);
  }
}

}  // namespace
}  // namespace reckon::sim
