#pragma once

#include <concepts>
#include <stop_token>
#include <string>

#include "common/source/database.h"

namespace reckon {

// How gently to scan.
struct Pace {
  // Zero for no limit.
  uint64_t rows_per_second = 0;
  // Read in key order, each part in a snapshot of its own, where the table has a key of its own.
  bool short_snapshots = false;
};

// Whether a read failed in a way that another try may not meet.
bool IsInterrupted(const std::same_as<absl::Status> auto& status) {
  return !status.ok() && ReasonOf(status) == Reason::kScanInterrupted;
}

// Gives `consume` every row once, and returns a position from before that, or "". At a gentle pace
// the table is read in parts. Each part is held in memory, so that the database's snapshot has
// ended before any pause, and so that a part that is interrupted can be read again.
absl::StatusOr<std::string> ScanAtPace(Database& database, const RowRequest& request,
                                       const Pace& pace, const RowConsumer& consume,
                                       const std::stop_token& stop);

}  // namespace reckon
