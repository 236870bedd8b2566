// Whether a repair may write, given how writes travel between its sides.
#pragma once

#include "common/compare/comparison.h"
#include "common/source/topology.h"

namespace reckon {

// Refuses to repair a database from its own replica. No option overrides this.
absl::Status CheckDirection(const Relation& relation);

// Refuses where a write of the repair could meet one that is on its way. `summary` is that of the
// comparison, which waited as `wait_policy` says.
absl::Status CheckWritable(const Relation& relation, const WaitPolicy& wait_policy,
                           const v1::Summary& summary);

// For each transaction of a repair, before it reads its rows in the source again. Fails if the
// relation is no longer the one that was `checked`, as after a switchover. Otherwise it waits until
// the source shows all that the target has, so that a write which the target got first is not taken
// back.
absl::Status AwaitSourceOfRepair(Sides& sides, const ComparisonOptions& options,
                                 const Relation& checked);

}  // namespace reckon
