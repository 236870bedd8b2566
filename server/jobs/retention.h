// Which jobs leave the history. No I/O.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/config/config.h"

namespace reckon {

struct KeptJob {
  std::string dataset;
  bool periodic = false;
  uint64_t report_bytes = 0;
  // It is running, or a call is reading it.
  bool is_in_use = false;
};

// Takes the jobs oldest first, and returns the indexes of those to remove.
//
// Jobs that someone asked for are removed only when they alone pass a limit. Periodic jobs use the
// room that is left, and may always number a tenth of `max_kept`. A job that is in use stays, as do
// the latest that someone asked for and each dataset's latest periodic one.
std::vector<size_t> ChooseExpiredJobs(std::span<const KeptJob> jobs, const JobsConfig& limits);

}  // namespace reckon
