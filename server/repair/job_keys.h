#pragma once

#include <stop_token>
#include <string>

#include "common/report/earlier_report.h"
#include "server/jobs/job.h"

namespace reckon {

// What an earlier job found on one node, for a repair that writes only those keys.
struct JobKeys {
  // Fails unless the job compared `node` with a source, to its end.
  static absl::StatusOr<JobKeys> Read(const Job& job, const std::string& node,
                                      const std::stop_token& stop);

  // The node that it was compared with.
  std::string source;
  EarlierReport report;
};

}  // namespace reckon
