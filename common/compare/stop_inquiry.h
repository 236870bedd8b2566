// Finds out, before any wait begins, whether replication between two sides has stopped on an error,
// and on which rows. docs/confirm.md describes the steps.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/compare/comparison.h"
#include "common/compare/conflicts.h"
#include "common/compare/lag_watcher.h"

namespace reckon {

// Replication that has stopped, as far as it bears on one table.
struct Stop {
  Role follower = kTarget;
  v1::ApplierDetail applier;
  Conflicts conflicts;
  // By key, as in a BlockingRow.
  std::map<std::string, std::string> logged_rows;
  // Why the leader's log cannot be read at all.
  std::string unreadable;
  // Why a row that blocks the applier may have been overlooked. Empty if the search was complete.
  std::string search_gap;
};

struct StopHints {
  // Whether there will be suspects. A table without any is of concern only if it blocks the
  // applier.
  bool may_differ = false;
  // An applier that has ever failed counts as stopped, even if it is running at the moment.
  bool knows_of_stop = false;
};

// Both sides have been opened. Gives nothing if the comparison should take its usual course. That
// is also the case where the stopped applier's source is not the other side, and then the waits
// fail.
absl::StatusOr<std::optional<Stop>> InquireIntoStop(Sides& sides, LagWatcher& watcher,
                                                    const ComparisonOptions& options,
                                                    const Schema& schema, StopHints hints);

}  // namespace reckon
