#pragma once

#include <array>
#include <vector>

#include "common/compare/link.h"
#include "common/compare/patience.h"
#include "common/protocol/side.h"
#include "common/source/role.h"

namespace reckon {

// What is known of how writes travel between two sides. They must outlive it. Not thread-safe.
class Pipeline {
 public:
  // `subject` names the table to sides that have not been opened.
  Pipeline(Side& source, Side& target, v1::GetPosition subject, const Clock& clock)
      : sides_{&source, &target}, subject_(std::move(subject)), clock_(clock) {}

  // Reads both sides' positions, on which the next three rest.
  absl::Status Survey();

  // Whether each shard of this side is seen to replicate some shard of the other.
  bool Follows(Role role) const { return follows_[role]; }

  // Whether neither side is a replica of anything, or has been written to since its header.
  bool IsQuiet() const;

  // Waits until `follower` shows all that the other side has committed by now.
  absl::Status AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile);

  // Waits while either side is a replica, of whatever it may be, that is seen to be stalled.
  absl::Status AwaitMoving(absl::Time deadline, Meanwhile meanwhile);

  // Waits until the target has applied this offset of the source's log. Returns whether it is a
  // subscriber that can go back to there.
  absl::StatusOr<bool> AwaitOffset(uint64_t offset, absl::Time deadline, Meanwhile meanwhile);

 private:
  // Reads the follower's position, and then the leader's.
  absl::Status Locate(Role follower);
  bool IsLinked(Role follower) const;
  // `goals` has a position for each of the leader's shards.
  absl::Status Await(Role follower, std::span<const v1::Position> goals, absl::Time deadline,
                     Meanwhile meanwhile);
  // Says how far behind the follower is, if it is.
  absl::Status CheckReached(Role follower, std::span<const v1::Position> goals) const;

  std::array<Side*, 2> sides_;
  v1::GetPosition subject_;
  const Clock& clock_;
  std::array<std::vector<v1::Position>, 2> positions_;
  std::array<bool, 2> follows_{};
};

}  // namespace reckon
