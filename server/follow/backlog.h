#pragma once

#include "common/index/tape.h"
#include "server/follow/followed_state.h"

namespace reckon {

// The batches that arrive while a table is scanned, kept within the memory budget. Each change sets
// a row to a whole value, so applying them all over the scan gives the table, whichever of them the
// scan had seen. Not thread-safe.
class Backlog {
 public:
  // `position` and `logged_writes` are those of the last batch before it.
  Backlog(PagePool& pool, LogPosition position, Writes logged_writes)
      : changes_(pool), rest_{.position = std::move(position), .logged_writes = logged_writes} {}

  absl::Status Add(const ChangeBatch& batch);
  absl::Status ApplyTo(FollowedState& state, const TablePlan& plan) const;

  uint64_t bytes() const { return changes_.size(); }

 private:
  Tape changes_;
  // All of the batches taken together, without their changes.
  ChangeBatch rest_;
};

}  // namespace reckon
