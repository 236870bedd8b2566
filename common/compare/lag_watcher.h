#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "common/compare/applier_history.h"
#include "common/compare/wait_policy.h"
#include "common/protocol/side.h"
#include "common/source/topology.h"

namespace reckon {

// Reads two sides' positions and heartbeats, and waits on them. What it is given must outlive it.
// Not thread-safe.
class LagWatcher {
 public:
  // `subject` names the dataset and the table to sides that have not been opened.
  LagWatcher(Side& source, Side& target, v1::GetPosition subject, const Clock& clock,
             ApplierHistory& history)
      : sides_{&source, &target}, subject_(std::move(subject)), clock_(clock), history_(history) {}

  // Finds the relation of the sides. Everything else rests on the latest such call.
  absl::Status Relate();
  const Relation& relation() const { return relation_; }
  const Positions& positions(Role role) const { return positions_[role]; }

  // Reads the positions again. Returns whether each side is still fed as relation() says.
  absl::StatusOr<bool> Recheck();

  // As in a Position, for a whole side: at its header, and at the last of the two calls above.
  // Empty where a write might not change it.
  std::string HeaderMark(Role role) const;
  std::string WriteMark(Role role) const;

  // Whether neither side is a replica of anything, or has been written to since its header.
  bool IsQuiet() const;

  // Whether any applier of this side has ever failed. It reads only that side's position, and
  // needs no relation.
  absl::StatusOr<bool> HasSeenErrors(Role role);
  // Whether no applier of any of this open side's tables had ever failed a moment ago. The tables
  // of a run share one reading. False if the side is too old to be asked.
  absl::StatusOr<bool> WasFaultlessLately(Role role);

  // The applier that held a side back from `goal` at the last Relate(), with the history's
  // judgement of it. `goal` is a position of the other side. Nothing unless the side is one server
  // that replicates the other, one way and through one applier.
  std::optional<std::pair<v1::Applier, ApplierHistory::Health>> FindTrailingApplier(
      Role follower, const Positions& goal);

  // Waits until `follower`, which has a position, shows all that the other side has committed by
  // now. At the deadline it fails with kReplicaBehind. This wait and those below fail at once with
  // kReplicationStopped if the applier that they wait for has stopped on an error.
  absl::Status AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile);

  // The same, by the heartbeat. Unless the follower `may_lead`, a value that is ahead of the other
  // side's does not count.
  absl::Status AwaitHeartbeat(Role follower, bool may_lead, absl::Time deadline,
                              Meanwhile meanwhile);

  // Waits while either side is a replica, of whatever it may be, that is seen to be stalled.
  absl::Status AwaitMoving(absl::Time deadline, Meanwhile meanwhile);

  // Waits until the target has applied this offset of the source's log. Returns whether it is a
  // subscriber that can go back to there.
  absl::StatusOr<bool> AwaitOffset(uint64_t offset, absl::Time deadline, Meanwhile meanwhile);

 private:
  absl::StatusOr<Positions> ReadPosition(Role role, bool every_table = false);
  // For a wait that these appliers have not yet satisfied: returns OK if it is worth going on with,
  // and otherwise `behind`, or else the error that has stopped one of them.
  absl::Status CheckWorthWaiting(const std::string& server, std::span<const v1::Applier> appliers,
                                 absl::Time deadline, const absl::Status& behind);
  absl::StatusOr<std::vector<v1::Heartbeat>> ReadHeartbeats(Role role);
  // `before` is an earlier reading of the leader. Returns the follower's last reading.
  absl::StatusOr<Positions> Await(Role follower, const Positions& goal, Positions before,
                                  absl::Time deadline, Meanwhile meanwhile);
  const std::string& NameOf(Role role, size_t shard) const {
    return sides_[role]->shards()[shard].name();
  }

  std::array<Side*, 2> sides_;
  v1::GetPosition subject_;
  const Clock& clock_;
  ApplierHistory& history_;
  Relation relation_;
  // By Role, from the last survey.
  std::array<Positions, 2> positions_;
};

}  // namespace reckon
