#pragma once

#include "common/report/report.h"
#include "server/jobs/drift_history.h"
#include "server/jobs/peers.h"
#include "server/jobs/results.h"
#include "server/jobs/summary_batch.h"
#include "server/node/node.h"

namespace reckon {

// What a job works with. All of it outlives the job.
struct Fleet {
  Node& node;
  Peers& peers;
  Results& results;
  DriftHistory& history;
};

// Compares each table of a dataset between the source and each target, and gives `sink`, which must
// be thread-safe, a summary for every pair. Even when it is stopped, no pair goes without one.
absl::Status Reconcile(const Fleet& fleet, const v1::Job& job, const EventsSink& sink,
                       const std::stop_token& stop);

// Whether this is a periodic job that runs so often that only its news is logged.
bool IsFrequent(const Config& config, const v1::Job& job);

}  // namespace reckon
