#include "server/jobs/retention.h"

#include <algorithm>
#include <map>

namespace reckon {
namespace {

struct Usage {
  uint64_t jobs = 0;
  uint64_t bytes = 0;
};

// Expires the oldest jobs of one kind until the rest fit into `room`. Returns what the rest use.
Usage Trim(std::span<const KeptJob> jobs, bool periodic, Usage room, std::vector<size_t>& expired) {
  const auto series_of = [periodic](const KeptJob& job) { return periodic ? job.dataset : ""; };
  Usage used;
  std::map<std::string, size_t> latest;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (jobs[i].periodic != periodic) continue;
    used = {used.jobs + 1, used.bytes + jobs[i].report_bytes};
    latest[series_of(jobs[i])] = i;
  }
  for (size_t i = 0; i < jobs.size() && (used.jobs > room.jobs || used.bytes > room.bytes); ++i) {
    if (jobs[i].periodic != periodic || jobs[i].is_in_use || latest[series_of(jobs[i])] == i)
      continue;
    used = {used.jobs - 1, used.bytes - jobs[i].report_bytes};
    expired.push_back(i);
  }
  return used;
}

}  // namespace

std::vector<size_t> ChooseExpiredJobs(std::span<const KeptJob> jobs, const JobsConfig& limits) {
  std::vector<size_t> expired;
  const Usage asked =
      Trim(jobs, /*periodic=*/false, {limits.max_kept, limits.max_kept_bytes}, expired);
  const Usage left{
      std::max(limits.max_kept - std::min(asked.jobs, limits.max_kept), limits.max_kept / 10),
      limits.max_kept_bytes - std::min(asked.bytes, limits.max_kept_bytes)};
  Trim(jobs, /*periodic=*/true, left, expired);
  return expired;
}

}  // namespace reckon
