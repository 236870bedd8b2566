// How writes travel between the two sides of a comparison, judged only by what each server says of
// itself. Every command takes its answer from here. No I/O. docs/confirm.md has the table of cases.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/source/role.h"
#include "reckon/v1/position.pb.h"

namespace reckon {

// One for each shard of a side.
using Positions = std::vector<v1::Position>;

// Two readings of each side, by Role, taken in the order target, source, target, source.
struct Survey {
  std::array<Positions, 2> first;
  std::array<Positions, 2> second;

  // Starts again if a side changes its role meanwhile, or both might look like primaries.
  static absl::StatusOr<Survey> Take(absl::FunctionRef<absl::StatusOr<Positions>(Role)> read);
};

// What feeds one side, and how to wait for the writes that the other side already shows.
struct Inflow {
  // A side of several shards has the last of these that any shard has.
  enum class From { kNothing, kOtherSide, kCommonUpstream, kThirdParty, kHidden };

  From from = From::kNothing;
  // A position shows when those writes have arrived.
  bool has_position = false;
  // That position is a set of GTIDs, and no configuration says that they are on their way. Reaching
  // it is proof, but it may never be reached.
  bool is_presumed = false;
  // The presumed position leaves out what the other side wrote itself. On a replica that is drift.
  bool skips_own_writes = false;
  // Writes may be on their way by a route that has no position.
  bool lag_is_unknown = false;
  // Some shard is fed by nothing, so a position does not cover the whole side.
  bool has_unfed_shard = false;
  // One write can overtake another on the last hop, and so a heartbeat can.
  bool may_reorder = false;
  // Why its replication is not moving, if that is known. Such as "has its replay paused".
  std::string hindrance;
  // The SQL that would show what is hidden.
  std::string missing_grant;

  bool may_lag() const { return has_position || lag_is_unknown; }
};

struct Relation {
  std::array<Inflow, 2> inflows;
  // One side is pushed and the other is not. Its producer is then a pipeline that no server shows.
  bool has_pushed_copy = false;
  // The source is or may be a replica, and nothing rules out that it is downstream of the target.
  bool may_be_swapped = false;
  // The target is set up as a replica, but that is switched off and it may have taken over.
  bool target_looks_promoted = false;
  // Whatever the sides hide, neither can replicate the other, as with two databases of one server,
  // and neither shows any sign of being a replica.
  bool stand_alone = false;
  // Replication could carry a write on the target to the source, through other servers.
  bool writes_may_reach_source = false;
  // The target would pass each of its writes to the source, and cannot be kept from that.
  bool writes_reach_source = false;

  const Inflow& operator[](Role role) const { return inflows[role]; }
  bool lag_is_unknown() const {
    return inflows[kSource].lag_is_unknown || inflows[kTarget].lag_is_unknown;
  }
  // Whether `follower` replicates the other side, and not the other way round too.
  bool IsOneWay(Role follower) const {
    return inflows[follower].from == Inflow::From::kOtherSide &&
           inflows[Other(follower)].from != Inflow::From::kOtherSide;
  }
};

Relation Relate(const Survey& survey);

// Whether each side is fed from the same place in both.
bool IsFedAlike(const Relation& one, const Relation& other);

// What feeds a server that is looked at alone.
Inflow InflowOf(const v1::Position& server);

// Readings of a leading side, each with a position for every shard.
struct Lead {
  // What its follower has to reach.
  const Positions& goal;
  // From before and after the follower's reading.
  const Positions& before;
  const Positions& after;
};

// How far one shard of a side that has a position is from the goal, such as "is 3 transactions
// behind". Empty once it is there.
std::string Shortfall(const Inflow& inflow, const v1::Position& follower, const Lead& lead);

// The appliers through which the leading side's writes reach one shard. If none is seen to come
// from that side or from its upstream, these are all of the shard's appliers.
std::vector<v1::Applier> AppliersOf(const v1::Position& follower, const Lead& lead);
// All of them, for a server that is looked at alone.
std::vector<v1::Applier> AppliersOf(const v1::Position& server);

// Whether a side's `write_mark`s change with each commit. A standby's miss some that it replays.
bool MarksEveryWrite(const Positions& side);

// Whether no replication feeds a side, as far as even a user who may not see its topology can tell.
bool SeemsUnfed(const Inflow& inflow, const Positions& side);

// A server's position as if its log ended at this offset, to serve as a goal.
v1::Position EndingAt(v1::Position server, uint64_t offset);

// Whether a subscriber's followed state can be shown as it was at this offset of its publisher.
bool CanGoBackTo(const v1::Position& subscriber, uint64_t offset);

}  // namespace reckon
