// `reckon repair --dataset` and `reckon undo --job`, which have a daemon do the work as a job.
#pragma once

#include <stop_token>

#include "client/output/format.h"
#include "client/rpc/endpoint.h"
#include "reckon/v1/repair_job.pb.h"

namespace reckon {

// Each prints the job's report, or for a detached job only its id.
ExitStatus CallDaemon(const Endpoint& endpoint, const v1::RepairRequest& request,
                      const ReportOptions& report, const std::stop_token& stop);
ExitStatus CallDaemon(const Endpoint& endpoint, const v1::UndoRequest& request,
                      const ReportOptions& report, const std::stop_token& stop);

}  // namespace reckon
