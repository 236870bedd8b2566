#include "server/jobs/retention.h"

#include <absl/strings/ascii.h>

#include "tests/support/testing.h"

namespace reckon {
namespace {

// Each letter is a job of 10 bytes, oldest first: "m" one that someone asked for, and any other a
// periodic job of the dataset of that name. Capitals are in use. Removed jobs come back as dots.
std::string Prune(std::string jobs, uint64_t max_kept, uint64_t max_bytes = 1000) {
  std::vector<KeptJob> kept;
  for (const char letter : jobs) {
    const char lower = absl::ascii_tolower(letter);
    kept.push_back({std::string(1, lower), lower != 'm', 10, letter != lower});
  }
  for (const size_t expired :
       ChooseExpiredJobs(kept, {.max_kept = max_kept, .max_kept_bytes = max_bytes}))
    jobs[expired] = '.';
  return jobs;
}

TEST(Retention, RemovesTheOldestPastEitherLimit) {
  EXPECT_EQ(Prune("mmmm", 4), "mmmm");
  EXPECT_EQ(Prune("mmmm", 2), "..mm");
  EXPECT_EQ(Prune("mmmm", 4, 35), ".mmm");
}

TEST(Retention, PeriodicJobsNeverPushOutOthers) {
  EXPECT_EQ(Prune("mmaaaa", 4), "mm..aa");
  EXPECT_EQ(Prune("mmaaaa", 2), "mm...a");
  EXPECT_EQ(Prune("mmaaaa", 9, 30), "mm...a");
}

TEST(Retention, PeriodicJobsMayAlwaysNumberATenthOfTheLimit) {
  EXPECT_EQ(Prune("aaa" + std::string(20, 'm'), 20), ".aa" + std::string(20, 'm'));
}

TEST(Retention, KeepsThoseInUseAndTheLatestOfEachSeries) {
  EXPECT_EQ(Prune("MmmbbAaa", 1, 1), "M.m.bA.a");
}

}  // namespace
}  // namespace reckon
