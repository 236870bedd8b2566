#include "common/source/links/postgres.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.h"

namespace reckon::postgres {
namespace {

std::string Shortfall(uint64_t applied, const Leader& leader) {
  if (applied >= leader.goal.offset()) return "";
  if (applied == 0) return "has not said how far it has come";
  const uint64_t end = std::max(leader.after.offset(), leader.goal.offset());
  return fmt::format("is {} bytes of log behind", FormatCount(end - applied));
}

bool SharesLog(const v1::Position& one, const v1::Position& other) {
  return !one.log().empty() && one.log() == other.log() && one.offset() > 0 && other.offset() > 0;
}

Link AsStandby(const v1::Position& standby, const Leader& leader) {
  Link link{.hindrance = standby.paused() ? "has its replay paused" : ""};
  const v1::Position& server = leader.after;
  if (!SharesLog(standby, server) || standby.database() != server.database()) return link;
  // It has gone on with another primary, so its offset is not one of this log.
  const bool forked = standby.timeline() > server.timeline() || standby.offset() > server.offset();
  if (forked && !server.standby()) return link;
  link.from = server.standby() ? Link::From::kCommonUpstream : Link::From::kLeader;
  link.has_position = true;
  link.shortfall = Shortfall(standby.offset(), leader);
  return link;
}

// Only a superuser sees where a subscription connects, and slots are often named alike along a
// cascade. So the slot must also be in use, and the subscriber's offset must lie between what the
// slot had confirmed before and what the server had written after.
bool ReadsFrom(const v1::Position::Subscription& subscription, const v1::Position::Slot& slot,
               const v1::Position& server) {
  return subscription.received() == 0 ||
         (slot.active() && slot.confirmed() <= subscription.received() &&
          subscription.received() <= server.offset());
}

Link AsSubscriber(const v1::Position::Subscription& subscription, const Leader& leader) {
  Link link{.applier = subscription.applier()};
  if (!subscription.ready()) link.hindrance = "is still copying the table";
  if (!subscription.running()) link.hindrance = "has a subscription that is disabled or failing";
  const auto& slots = leader.before.slots();
  const auto slot = std::ranges::find(slots, subscription.slot(), &v1::Position::Slot::name);
  if (slot == slots.end()) return link;
  const uint64_t end = leader.after.offset();
  link.is_in_doubt = end == 0 || subscription.received() <= end;
  if (end == 0 || !ReadsFrom(subscription, *slot, leader.after)) return link;
  link.from = Link::From::kLeader;
  link.has_position = true;
  link.applier->set_acknowledged(slot->confirmed());
  // Under a backlog the slot moves sooner than the subscriber's own report.
  const uint64_t applied =
      std::max(subscription.applied(), std::min(slot->confirmed(), subscription.received()));
  link.shortfall = link.hindrance.empty() ? Shortfall(applied, leader) : link.hindrance;
  return link;
}

}  // namespace

std::vector<Link> LinksOf(const v1::Position& replica, const Leader& leader) {
  // Whatever feeds its primary reaches a standby through the primary's log.
  if (replica.standby()) return {AsStandby(replica, leader)};
  std::vector<Link> links;
  for (const v1::Position::Subscription& subscription : replica.subscriptions())
    links.push_back(AsSubscriber(subscription, leader));
  if (replica.fed_indirectly()) links.emplace_back();
  return links;
}

bool MayFeed(const v1::Position& origin, const v1::Position& replica) {
  const bool may_share_log =
      origin.log().empty() || replica.log().empty() || origin.log() == replica.log();
  const bool takes_changes = !replica.subscriptions().empty() || replica.fed_indirectly() ||
                             !replica.missing_grant().empty();
  return (replica.standby() && may_share_log) || (takes_changes && origin.can_feed());
}

}  // namespace reckon::postgres
