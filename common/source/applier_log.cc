#include "common/source/applier_log.h"

#include "common/base/units.h"

namespace reckon {

BacklogGap TooLongBacklog() {
  return fmt::format("the changes that wait take more than {} MiB of log, or more than {} to read",
                     FormatCount(kMaxBacklogBytes >> 20), RoughDuration(kMaxBacklogTime));
}

absl::Status CheckStillStopped(Database& replica, const TableName& table,
                               const v1::ApplierDetail& earlier, const std::stop_token& stop) {
  ApplierLog* const log = replica.applier_log();
  if (log == nullptr || !earlier.has_position())
    return Fail(Reason::kReplicaBehind, "the position of the stopped applier is unknown");
  ASSIGN_OR_RETURN(const v1::ApplierDetail now, log->InspectApplier(table, earlier.applier().name(),
                                                                    /*with_values=*/false, stop));
  if (!now.has_position() || now.position() != earlier.position() ||
      now.failed_at() != earlier.failed_at())
    return Fail(Reason::kReplicaBehind, "replication has moved on since the comparison");
  if (now.obstacle().empty()) return absl::OkStatus();
  return Fail(Reason::kReplicaBehind, "replication has changed since the comparison: {}",
              now.obstacle());
}

}  // namespace reckon
