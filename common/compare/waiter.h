#pragma once

#include "common/compare/basis.h"
#include "common/compare/comparison.h"
#include "common/compare/lag_watcher.h"

namespace reckon {

// Whether a wait failed because a replica did not catch up.
inline bool IsLag(Reason reason) {
  return reason == Reason::kReplicaBehind || reason == Reason::kReplicationStopped;
}

// Waits for writes that are on their way, in the best way that the relation and the user's options
// give. The watcher has found the relation. What it is given must outlive it. Not thread-safe.
class Waiter {
 public:
  Waiter(LagWatcher& watcher, const ComparisonOptions& options)
      : watcher_(watcher), options_(options) {}

  // Waits until this side shows what the other has committed by now, as far as basis() tells.
  absl::Status Await(Role follower, absl::Time deadline, Meanwhile meanwhile);

  // Waits only for the heartbeat and the position, where there are any. It runs no command, and
  // lets nothing settle.
  absl::Status AwaitExactly(Role follower, absl::Time deadline, Meanwhile meanwhile);

  // What the waits rest on. It becomes less certain if a presumed position has to be given up.
  Basis basis() const;

  // Whether the side may be waiting for writes of the other. At least one is.
  bool Follows(Role role) const;

 private:
  const Relation& relation() const { return watcher_.relation(); }
  bool UsesPosition(Role role) const;
  // Whether the source may trail the target in any way, even as the slower of two siblings.
  bool SourceMayTrail() const;
  bool AcceptsSettling() const {
    return options_.wait_policy.settle || options_.wait_policy.assume_drained;
  }
  absl::Status AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile);
  absl::Status Settle(absl::Time deadline, Meanwhile meanwhile);

  LagWatcher& watcher_;
  const ComparisonOptions& options_;
  // By Role: its presumed position was not reached.
  std::array<bool, 2> gave_up_{};
};

}  // namespace reckon
