#include "common/source/links/mysql.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.h"

namespace reckon::mysql {
namespace {

using Channel = v1::Position::Channel;

// MySQL's servers have UUIDs. MariaDB's have only ids, and most primaries have the default one.
bool HasUuids(const Channel& channel, const std::string& log) {
  return !channel.upstream_log().empty() && log.find('-') != std::string::npos;
}

std::string Behind(uint64_t transactions) {
  return fmt::format("is {} transactions behind", FormatCount(transactions));
}

bool FeedsNone(const v1::Position& server) {
  return server.has_has_replicas() && !server.has_replicas();
}

bool Names(const Channel& channel, const v1::Position& server) {
  return HasUuids(channel, server.log())
             ? channel.upstream_log() == server.log()
             : channel.upstream_id() != 0 && channel.upstream_id() == server.server_id();
}

// Whether all else fits a server that the channel names.
bool Fits(const Channel& channel, const v1::Position& server) {
  if (server.offset() != 0 && channel.received() > server.offset()) return false;
  if (HasUuids(channel, server.log())) return true;
  return channel.port() == server.port() && !(FeedsNone(server) && channel.hindrance().empty());
}

const Channel* FindSibling(const Channel& channel, const v1::Position& server) {
  const auto sibling = std::ranges::find_if(server.channels(), [&](const Channel& other) {
    if (HasUuids(channel, other.upstream_log()))
      return channel.upstream_log() == other.upstream_log();
    return channel.upstream_id() != 0 && channel.upstream_id() == other.upstream_id() &&
           channel.host() == other.host() && channel.port() == other.port();
  });
  return sibling == server.channels().end() ? nullptr : &*sibling;
}

// Either measure is proof. GTIDs are exact under parallel apply, but a replica that was set up by
// file and offset may lack old ones for good. `goal_offset` is zero if unknown.
void Measure(const v1::Position& replica, const Channel& channel, const Leader& leader,
             uint64_t goal_offset, Link& link) {
  const bool is_direct = link.from == Link::From::kLeader;
  const v1::Position& goal = leader.goal;
  // After a reset of the leader's log, the replica's old numbers would pass for the new ones.
  const bool was_reset = goal_offset > 0 && IsAheadOf(replica, leader.after);
  const bool by_gtid =
      is_direct ? !goal.streams().empty() && !was_reset : !goal.applied_streams().empty();
  link.has_position = by_gtid || goal_offset > 0;
  if (goal_offset > 0 && channel.applied() >= goal_offset) return;
  if (by_gtid) {
    link.shortfall = GtidShortfall(replica, goal, is_direct ? Wanted::kLogged : Wanted::kReceived);
  } else if (channel.applied() >> kFileOffsetBits == goal_offset >> kFileOffsetBits) {
    link.shortfall =
        fmt::format("is {} bytes of log behind", FormatCount(goal_offset - channel.applied()));
  } else {
    link.shortfall = "has not come to the current file of the log";
  }
}

Link OverChannel(const v1::Position& replica, const Channel& channel, const Leader& leader) {
  Link link{.hindrance = channel.hindrance(), .applier = channel.applier()};
  // A promotion often leaves the channel like this.
  if (channel.switched_off())
    link.hindrance += " (if that is for good, run RESET REPLICA ALL there)";
  const v1::Position& server = leader.after;
  if (server.engine() != v1::Position::ENGINE_MYSQL) return link;
  const bool is_nameless = channel.upstream_id() == 0 && channel.upstream_log().empty();
  link.is_in_doubt = server.can_feed() && (is_nameless || Names(channel, server));
  if (link.is_in_doubt && !is_nameless && Fits(channel, server)) {
    link.from = Link::From::kLeader;
    Measure(replica, channel, leader, leader.goal.offset(), link);
  } else if (const Channel* const sibling = FindSibling(channel, leader.goal)) {
    link.from = Link::From::kCommonUpstream;
    // Under parallel apply a server shows more than it says it has applied.
    Measure(replica, channel, leader, sibling->received(), link);
  }
  return link;
}

Link InGroup(const v1::Position& member, const Leader& leader) {
  const v1::Position::Group& theirs = leader.goal.group();
  Link link{.hindrance = member.group().offline() ? "is not in its replication group now" : ""};
  if (theirs.name() != member.group().name()) return link;
  link.from = theirs.primary() ? Link::From::kLeader : Link::From::kCommonUpstream;
  link.has_position = true;
  if (member.group().member() == theirs.member()) link.from = Link::From::kCommonUpstream;
  if (theirs.applied() == 0) {
    link.shortfall = GtidShortfall(member, leader.goal, Wanted::kReceived);
  } else if (theirs.applied() > member.group().applied()) {
    link.shortfall = Behind(theirs.applied() - member.group().applied());
  }
  return link;
}

}  // namespace

std::vector<Link> LinksOf(const v1::Position& replica, const Leader& leader) {
  std::vector<Link> links;
  for (const Channel& channel : replica.channels())
    links.push_back(OverChannel(replica, channel, leader));
  const v1::Position::Group& group = replica.group();
  if (replica.has_group() && (!group.primary() || group.many_primaries()))
    links.push_back(InGroup(replica, leader));
  return links;
}

// A server passes over the events that bear its own id.
bool MayFeed(const v1::Position& origin, const v1::Position& replica) {
  return origin.can_feed() && origin.server_id() != replica.server_id();
}

std::string GtidShortfall(const v1::Position& replica, const v1::Position& goal, Wanted wanted) {
  const uint64_t behind = TransactionsBehind(replica, goal, wanted);
  return behind == 0 ? "" : Behind(behind);
}

bool KeepsWritesOutOfLog(const v1::Position& server) {
  if (server.has_group() && !server.group().offline()) return !server.group().primary();
  if (server.has_group() && !server.has_replicas()) return true;
  // A promotion often leaves a channel behind that is switched off. So does a pause for a repair,
  // but then no replica is connected.
  return server.applier_runs() || std::ranges::any_of(server.channels(), [&](const Channel& each) {
           return !each.switched_off() || FeedsNone(server);
         });
}

bool StandAlone(const v1::Position& one, const v1::Position& other) {
  const auto shows_no_sign = [](const v1::Position& server) {
    return server.engine() == v1::Position::ENGINE_MYSQL && !server.looks_like_replica() &&
           server.applied_streams().empty() && server.channels().empty() && !server.has_group();
  };
  return one.server_id() == other.server_id() && shows_no_sign(one) && shows_no_sign(other);
}

bool LooksPromoted(const v1::Position& server) {
  return !server.channels().empty() && !server.has_group() && !KeepsWritesOutOfLog(server);
}

}  // namespace reckon::mysql
