#pragma once

#include "common/compare/stop_inquiry.h"

namespace reckon {

// Asks the follower where its applier stands, the leader for the transaction that comes next, and
// the follower for the rows that this transaction meets. What a side cannot tell is noted in the
// result, and is no failure. Each side is one shard.
absl::StatusOr<Stop> SearchForConflicts(Sides& sides, Role follower, const v1::Applier& applier,
                                        const Schema& schema);

}  // namespace reckon
