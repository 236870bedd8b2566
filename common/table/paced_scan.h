#pragma once

#include <stop_token>
#include <string>

#include "common/source/database.h"

namespace reckon {

class DatabasePool;

// How gently to scan.
struct Pace {
  // For all of a scan's connections together. Zero for no limit.
  uint64_t rows_per_second = 0;
  // Read ranges of the key, each in a snapshot of its own, where the table has a key of its own.
  bool short_snapshots = false;
  // A scan that would hold one snapshot for longer starts over with short ones, if it can.
  absl::Duration max_snapshot_time = absl::Minutes(3);
};

struct ScanConnections {
  // It alone is enough to finish the scan.
  Database& own;
  // Lends more while nobody else needs them. Null for none.
  DatabasePool* spares = nullptr;
};

// What the stages of one scan have in common. It only refers to what it is given.
struct ScanTask {
  const RowRequest& request;
  const RowConsumer& consume;
  Pace pace;
  // As in TableInfo.
  uint64_t estimated_rows = 0;
};

// Whether a read failed in a way that another try may not meet.
inline bool IsInterrupted(const absl::Status& status) {
  return !status.ok() && ReasonOf(status) == Reason::kScanInterrupted;
}

// Gives the consumer every row once, and returns a position from before that, or "". A large table
// is read in parts, over several connections. If it is interrupted, as when its snapshot grows too
// old, start over with short snapshots and a consumer that has seen nothing.
absl::StatusOr<std::string> ScanAtPace(ScanConnections connections, const ScanTask& task,
                                       const std::stop_token& stop);

}  // namespace reckon
