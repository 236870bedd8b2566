#include "common/source/mysql/links.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.h"
#include "common/source/mysql/gtids.h"

namespace reckon::mysql {
namespace {

using Channel = v1::Position::Channel;

// MySQL's servers have UUIDs. MariaDB's have only ids, which unrelated servers may share.
bool LeadsTo(const Channel& channel, const std::string& log, uint32_t id) {
  const bool by_uuid = !channel.upstream_log().empty() && log.find('-') != std::string::npos;
  return by_uuid ? channel.upstream_log() == log : id != 0 && channel.upstream_id() == id;
}

const Channel* FindSibling(const Channel& channel, const v1::Position& server) {
  const auto sibling = std::ranges::find_if(server.channels(), [&](const Channel& other) {
    return LeadsTo(channel, other.upstream_log(), other.upstream_id());
  });
  return sibling == server.channels().end() ? nullptr : &*sibling;
}

// Either measure is proof. GTIDs are exact under parallel apply, but a replica that was set up by
// file and offset may lack old ones for good. `goal_offset` is zero if unknown.
void Measure(const v1::Position& replica, const Channel& channel, const v1::Position& goal,
             uint64_t goal_offset, Link& link) {
  const bool is_direct = link.from == Link::From::kLeader;
  const bool by_gtid = is_direct ? !goal.streams().empty() : !goal.applied_streams().empty();
  link.has_position = by_gtid || goal_offset > 0;
  if (goal_offset > 0 && channel.applied() >= goal_offset) return;
  if (by_gtid) {
    link.shortfall = GtidShortfall(replica, goal, /*with_own_writes=*/is_direct);
  } else if (channel.applied() >> kFileOffsetBits == goal_offset >> kFileOffsetBits) {
    link.shortfall =
        fmt::format("is {} bytes of log behind", FormatCount(goal_offset - channel.applied()));
  } else {
    link.shortfall = "has not come to the current file of the log";
  }
}

Link OverChannel(const v1::Position& replica, const Channel& channel, const Leader& leader) {
  Link link{.hindrance = channel.hindrance()};
  const v1::Position& server = leader.after;
  if (server.engine() != v1::Position::ENGINE_MYSQL) return link;
  link.is_in_doubt =
      channel.upstream_id() == 0 && channel.upstream_log().empty() && server.can_feed();
  const bool is_in_its_log = server.offset() == 0 || channel.received() <= server.offset();
  if (LeadsTo(channel, server.log(), server.server_id()) && server.can_feed() && is_in_its_log) {
    link.from = Link::From::kLeader;
    Measure(replica, channel, leader.goal, leader.goal.offset(), link);
  } else if (const Channel* const sibling = FindSibling(channel, leader.goal)) {
    link.from = Link::From::kCommonUpstream;
    // Under parallel apply a server shows more than it says it has applied.
    Measure(replica, channel, leader.goal, sibling->received(), link);
  }
  return link;
}

Link InGroup(const v1::Position& member, const Leader& leader) {
  const v1::Position::Group& theirs = leader.goal.group();
  if (theirs.name() != member.group().name()) return {};
  Link link{.from = theirs.primary() ? Link::From::kLeader : Link::From::kCommonUpstream,
            .has_position = true};
  if (member.log() == leader.goal.log()) link.from = Link::From::kCommonUpstream;
  if (theirs.applied() == 0) {
    link.shortfall = GtidShortfall(member, leader.goal, /*with_own_writes=*/false);
  } else if (theirs.applied() > member.group().applied()) {
    link.shortfall = fmt::format("is {} transactions behind",
                                 FormatCount(theirs.applied() - member.group().applied()));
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

std::string GtidShortfall(const v1::Position& replica, const v1::Position& goal,
                          bool with_own_writes) {
  const uint64_t behind = TransactionsBehind(replica, goal, with_own_writes);
  return behind == 0 ? "" : fmt::format("is {} transactions behind", FormatCount(behind));
}

bool KeepsWritesOutOfLog(const v1::Position& server) {
  if (server.has_group()) return !server.group().primary();
  // A promotion often leaves a channel behind that is switched off. So does a pause for a repair,
  // but then no replica is connected.
  const bool feeds_none = server.has_has_replicas() && !server.has_replicas();
  return server.applier_runs() || std::ranges::any_of(server.channels(), [&](const Channel& each) {
           return !each.switched_off() || feeds_none;
         });
}

}  // namespace reckon::mysql
