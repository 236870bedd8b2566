// What an engine makes of two servers' positions. topology.h puts it together. No I/O.
#pragma once

#include <optional>
#include <string>

#include "reckon/v1/position.pb.h"

namespace reckon {

// The server that a replica is held against. Both move all the time, so it takes a reading on each
// side of the replica's to tell whether the replica's offsets are in this server's log.
struct Leader {
  const v1::Position& before;
  const v1::Position& after;
  // What the replica has to reach.
  const v1::Position& goal;
};

// One way in which a replica receives writes, such as a subscription or a channel.
struct Link {
  // In order of how much it says about the leader.
  enum class From { kElsewhere, kCommonUpstream, kLeader };

  From from = From::kElsewhere;
  // It is not seen to come from the leader, but it might, as while it is connecting.
  bool is_in_doubt = false;
  // Whether it can be told when the replica has reached the goal.
  bool has_position = false;
  // How far it is from the goal, such as "is 3 transactions behind". Empty once it is there.
  std::string shortfall;
  // Why it is not moving, if that is known. Such as "has its replay paused".
  std::string hindrance;
  // A standby or a member of a group has none.
  std::optional<v1::Applier> applier;
};

}  // namespace reckon
