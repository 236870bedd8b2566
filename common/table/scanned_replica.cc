#include "common/table/scanned_replica.h"

#include <absl/time/clock.h>

#include "common/index/scan_index.h"

namespace reckon {

absl::StatusOr<std::shared_ptr<const Snapshot>> ScannedReplica::Pin(const Freshness& /*freshness*/,
                                                                    const ScanObserver& observer) {
  if (!scans_) return std::make_shared<ScanIndex>(pool_, Boundary{absl::Now()});
  ASSIGN_OR_RETURN(ScannedTable table, reader_.Scan(observer));
  return ScanIndex::Build(*table.entries, pool_, std::move(table.boundary));
}

}  // namespace reckon
