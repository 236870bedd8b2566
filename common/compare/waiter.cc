#include "common/compare/waiter.h"

namespace reckon {

bool Waiter::UsesPosition(Role role) const {
  const WaitPolicy& wait_policy = options_.wait_policy;
  // A presumed position may never be reached, so a heartbeat or a wait command takes its place. A
  // command waits only for the target.
  const bool is_replaced =
      !wait_policy.heartbeat.empty() || (role == kTarget && !wait_policy.wait_command.empty());
  return relation()[role].has_position && !gave_up_[role] &&
         !(relation()[role].is_presumed && is_replaced);
}

bool Waiter::SourceMayTrail() const {
  return relation()[kSource].may_lag() ||
         (relation()[kSource].from != Inflow::From::kNothing && !relation().IsOneWay(kTarget));
}

bool Waiter::Follows(Role role) const {
  return role == kSource ? relation()[kSource].may_lag()
                         : relation()[kTarget].may_lag() || !relation().IsOneWay(kSource);
}

Basis Waiter::basis() const {
  const auto is_uncovered = [this](Role role) {
    return relation()[role].lag_is_unknown ||
           (relation()[role].has_position && !UsesPosition(role));
  };
  const auto is_whole = [this](Role role) {
    return UsesPosition(role) && !relation()[role].has_unfed_shard;
  };
  const bool has_gap = is_uncovered(kSource) || is_uncovered(kTarget);
  if (!has_gap && (is_whole(kTarget) || (is_whole(kSource) && !UsesPosition(kTarget))))
    return Basis::kPosition;
  if (!options_.wait_policy.heartbeat.empty()) return Basis::kHeartbeat;
  if (!options_.wait_policy.wait_command.empty()) return Basis::kCommand;
  return has_gap && !AcceptsSettling() ? Basis::kUnknown : Basis::kSettle;
}

absl::Status Waiter::Await(Role follower, absl::Time deadline, Meanwhile meanwhile) {
  const WaitPolicy& wait_policy = options_.wait_policy;
  if (follower == kTarget && !wait_policy.wait_command.empty()) {
    RETURN_IF_ERROR(RunWaitCommand(wait_policy.wait_command, options_.table, options_.peer,
                                   options_.clock, deadline, meanwhile));
  }
  RETURN_IF_ERROR(AwaitExactly(follower, deadline, meanwhile));
  if (basis() == Basis::kPosition) return absl::OkStatus();
  // A source whose lag no position shows is given time to settle, as a target is.
  const bool settles = follower == kTarget ||
                       (basis() == Basis::kSettle && Follows(kSource) && !UsesPosition(kSource));
  return settles ? Settle(deadline, meanwhile) : absl::OkStatus();
}

absl::Status Waiter::AwaitExactly(Role follower, absl::Time deadline, Meanwhile meanwhile) {
  if (!options_.wait_policy.heartbeat.empty() && (follower == kTarget || SourceMayTrail())) {
    RETURN_IF_ERROR(
        watcher_.AwaitHeartbeat(follower, /*may_lead=*/SourceMayTrail(), deadline, meanwhile));
  }
  return UsesPosition(follower) ? AwaitPosition(follower, deadline, meanwhile) : absl::OkStatus();
}

absl::Status Waiter::AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile) {
  absl::Status reached = watcher_.AwaitPosition(follower, deadline, meanwhile);
  const Inflow& inflow = relation()[follower];
  if (reached.ok() || !inflow.is_presumed || !IsLag(ReasonOf(reached))) return reached;
  // Common GTIDs may only mean a common past, and then the position will never be reached.
  gave_up_[follower] = AcceptsSettling() || inflow.from == Inflow::From::kHidden;
  if (gave_up_[follower]) return absl::OkStatus();
  if (ReasonOf(reached) == Reason::kReplicationStopped) return reached;
  return Fail(Reason::kReplicaBehind, "{}; if those are not on their way to it, give --settle",
              MessageOf(reached));
}

absl::Status Waiter::Settle(absl::Time deadline, Meanwhile meanwhile) {
  const WaitPolicy& wait_policy = options_.wait_policy;
  absl::Duration time;
  // A heartbeat may come by another link than the one that has stalled.
  if (basis() != Basis::kCommand && !AcceptsSettling())
    RETURN_IF_ERROR(watcher_.AwaitMoving(deadline, meanwhile));
  if (basis() == Basis::kSettle) time = kDefaultSettle;
  // With an unknown lag the wait proves no difference, but it clears the rows that come to agree.
  if (basis() == Basis::kUnknown) time = std::min(kDefaultSettle, deadline - options_.clock.now());
  const absl::Time end = options_.clock.now() + wait_policy.settle.value_or(time);
  while (options_.clock.now() < end) RETURN_IF_ERROR(meanwhile());
  return absl::OkStatus();
}

}  // namespace reckon
