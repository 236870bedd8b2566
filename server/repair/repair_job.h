// The work of a job that repairs this node from a peer, or plans that.
#pragma once

#include "server/jobs/job.h"
#include "server/jobs/reconciler.h"

namespace reckon {

class DatabaseDataset;

// `earlier` is the job that the request names, if it names one. `sink` must be thread-safe. It gets
// each table's rows and summary, and then an outcome if the repair got as far as comparing.
absl::Status RunRepairJob(const Fleet& fleet, DatabaseDataset& dataset, const Job& job,
                          const Job* earlier, const EventSink& sink);

}  // namespace reckon
