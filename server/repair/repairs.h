// Starts the jobs that plan, apply and undo repairs on this node, and keeps the record of them:
// each is logged with its caller, and counted in the metrics.
#pragma once

#include <string>

#include "server/jobs/jobs.h"

namespace reckon {

// The caller's role has been checked. A request that is wrong whatever the databases hold is
// refused here, and becomes no job.
absl::StatusOr<Jobs::Started> StartRepair(Node& node, Jobs& jobs, const v1::RepairRequest& request,
                                          const std::string& caller);
absl::StatusOr<Jobs::Started> StartUndo(Node& node, Jobs& jobs, const v1::UndoRequest& request,
                                        const std::string& caller);

}  // namespace reckon
