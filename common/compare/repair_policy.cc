#include "common/compare/repair_policy.h"

#include "common/base/units.h"
#include "common/compare/subject.h"
#include "common/compare/waiter.h"
#include "common/source/topology_text.h"

namespace reckon {
namespace {

using From = Inflow::From;

constexpr absl::Duration kPollInterval = absl::Milliseconds(5);
constexpr const char* kVouch =
    "--assume-drained if no write can be on its way for longer than --settle";

// An outside pipeline with a topic for each table lets the heartbeat overtake other writes. Nor
// does a heartbeat show which side is upstream.
absl::Status CheckHeartbeat(const Relation& relation) {
  const From from = relation[kTarget].from;
  if (relation[kTarget].may_reorder) {
    return Fail(
        Reason::kLagUnknown,
        "the target applies several streams of changes, so the heartbeat can overtake a write; "
        "add --assume-drained if the table and the heartbeat come in one, in the order of their "
        "commits");
  }
  if (from != From::kNothing && from != From::kHidden && !relation.writes_may_reach_source)
    return absl::OkStatus();
  return Fail(
      Reason::kLagUnknown,
      "{}, so the heartbeat alone is no proof; add --assume-drained if the writes flow from "
      "the source to the target, in the order of their commits{}",
      DescribeRelation(relation), DescribeMissingGrants(relation));
}

}  // namespace

absl::Status CheckDirection(const Relation& relation) {
  if (relation.IsOneWay(kSource)) {
    return Fail(
        Reason::kBadInput,
        "the source replicates the target, and would be sent every write; are they swapped?");
  }
  if (!relation.writes_reach_source) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "both sides are primaries of one cluster, so the source would be sent every write; "
              "have the cluster copy the target afresh");
}

absl::Status CheckWritable(const Relation& relation, const WaitPolicy& wait_policy,
                           const v1::Summary& summary) {
  RETURN_IF_ERROR(CheckDirection(relation));
  if (wait_policy.assume_drained) return absl::OkStatus();
  const Inflow& target = relation[kTarget];
  if (relation[kSource].from == From::kOtherSide) {
    return Fail(Reason::kLagUnknown,
                "each side replicates the other, so either may have the newer row; give "
                "--assume-drained once nothing but replication writes to the target");
  }
  if (relation.target_looks_promoted) {
    return Fail(Reason::kLagUnknown,
                "the target's replication is switched off, so it may have been promoted and have "
                "the newer rows; "
                "start its replication, or run RESET REPLICA ALL if it is a primary now, or give "
                "--assume-drained");
  }
  if (!wait_policy.wait_command.empty()) return absl::OkStatus();
  const bool has_position = target.has_position && target.from != From::kHidden &&
                            !relation.lag_is_unknown() && !relation.may_be_swapped;
  const bool has_settled = BasisNamed(summary.confirmed_by()) == Basis::kSettle;
  if (has_position && !has_settled) return absl::OkStatus();
  if (!wait_policy.heartbeat.empty()) return CheckHeartbeat(relation);
  if ((target.from != From::kNothing || relation.may_be_swapped) && !relation.stand_alone) {
    return Fail(Reason::kLagUnknown,
                "{}, and a write may be on its way; give {}--wait-cmd, or {}{}",
                DescribeRelation(relation), CheckHeartbeat(relation).ok() ? "--heartbeat or " : "",
                kVouch, DescribeMissingGrants(relation));
  }
  if (summary.cleared() == 0) return absl::OkStatus();
  return Fail(Reason::kUnsettled,
              "{} rows came to agree by themselves, so something is writing to the target, and its "
              "position is unknown; give --wait-cmd, or {}",
              FormatCount(summary.cleared()), kVouch);
}

absl::Status AwaitSourceOfRepair(Sides& sides, const ComparisonOptions& options,
                                 const Relation& checked) {
  if (checked[kSource].from == From::kNothing && checked[kTarget].from == From::kNothing)
    return absl::OkStatus();
  LagWatcher watcher(sides.source, sides.target, SubjectOf(options), options.clock,
                     *options.appliers);
  RETURN_IF_ERROR(watcher.Relate());
  if (!IsFedAlike(watcher.relation(), checked)) {
    return Fail(Reason::kReplicaBehind, "replication has changed during the repair: now {}",
                DescribeRelation(watcher.relation()));
  }
  // The user's word stands in for a position that may never be reached.
  if (checked[kSource].is_presumed && options.wait_policy.assume_drained) return absl::OkStatus();
  return Waiter(watcher, options)
      .AwaitExactly(kSource, options.clock.now() + options.wait_policy.timeout,
                    [&] { return options.clock.sleep(kPollInterval); });
}

}  // namespace reckon
