// The work of a job that takes back one of this node's repairs.
#pragma once

#include "server/jobs/job.h"
#include "server/node/node.h"

namespace reckon {

class DatabaseDataset;

// `repaired` is the job that the request names. `sink` gets each table's rows and summary, and then
// an outcome.
absl::Status RunUndoJob(Node& node, const DatabaseDataset& dataset, const Job& job,
                        const Job& repaired, const EventSink& sink);

}  // namespace reckon
