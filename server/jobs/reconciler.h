#pragma once

#include "common/report/report.h"
#include "server/jobs/results.h"
#include "server/node.h"
#include "server/rpc/peers.h"

namespace reckon {

struct Fleet {
  Node& node;
  Peers& peers;
  Results& results;
};

// Compares each table of a dataset between the source and each target, and gives `sink`, which must
// be thread-safe, a summary for every pair. Even when it is stopped, no pair goes without one.
absl::Status Reconcile(const Fleet& fleet, const v1::ReconcileRequest& request,
                       const EventSink& sink, const std::stop_token& stop);

}  // namespace reckon
