#include "common/source/topology.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/source/links/gtids.h"
#include "common/source/links/mysql.h"
#include "common/source/links/postgres.h"

namespace reckon {
namespace {

using From = Inflow::From;

std::vector<Link> LinksOf(const v1::Position& replica, const Leader& leader) {
  if (replica.engine() == v1::Position::ENGINE_MYSQL) return mysql::LinksOf(replica, leader);
  if (replica.engine() == v1::Position::ENGINE_POSTGRESQL)
    return postgres::LinksOf(replica, leader);
  return {};
}

bool MayFeed(const v1::Position& origin, const v1::Position& replica) {
  if (origin.engine() == v1::Position::ENGINE_UNSPECIFIED ||
      replica.engine() == v1::Position::ENGINE_UNSPECIFIED)
    return true;
  if (origin.engine() != replica.engine()) return false;
  if (origin.engine() == v1::Position::ENGINE_MYSQL) return mysql::MayFeed(origin, replica);
  return origin.engine() == v1::Position::ENGINE_POSTGRESQL && postgres::MayFeed(origin, replica);
}

bool IsHidden(const v1::Position& server) {
  return server.engine() == v1::Position::ENGINE_UNSPECIFIED || !server.missing_grant().empty();
}

template <typename Predicate>
bool AnyPair(const Positions& ones, const Positions& others, Predicate holds) {
  return std::ranges::any_of(ones, [&](const v1::Position& one) {
    return std::ranges::any_of(others,
                               [&](const v1::Position& other) { return holds(one, other); });
  });
}

template <typename Predicate>
bool AllPairs(const Positions& ones, const Positions& others, Predicate holds) {
  return !AnyPair(ones, others, std::not_fn(holds));
}

// Each of a replica's links, as seen against the leading shard that explains it best.
std::vector<Link> BestLinks(const v1::Position& replica, const Lead& lead) {
  std::vector<Link> best;
  for (size_t shard = 0; shard < lead.after.size(); ++shard) {
    std::vector<Link> links =
        LinksOf(replica, {lead.before[shard], lead.after[shard], lead.goal[shard]});
    best.resize(links.size());
    for (size_t i = 0; i < links.size(); ++i) {
      // Of two shards that explain it equally, the one that it has not reached counts.
      if (links[i].from > best[i].from ||
          (links[i].from == best[i].from && best[i].shortfall.empty()))
        best[i] = std::move(links[i]);
    }
  }
  return best;
}

// What one side's own configuration shows, before the other side's is taken into account.
struct Sighting {
  Inflow inflow;
  // Some link leads neither to the other side nor to its upstream, or may be hidden.
  bool has_other_feeds = false;
  // One of those might lead to the other side after all.
  bool is_in_doubt = false;
  // Each shard that has such a link has GTIDs in common with the other side.
  bool shares_history = true;

  Sighting(const Positions& shards, const Lead& lead) {
    for (const v1::Position& shard : shards) Add(shard, lead);
  }

  void Add(const v1::Position& shard, const Lead& lead) {
    Link::From closest = Link::From::kElsewhere;
    bool is_fed_elsewhere = false;
    std::string hindrance;
    for (const Link& link : BestLinks(shard, lead)) {
      // A link that leads elsewhere may stand still without harm, if another leads here.
      if (link.from > closest || (link.from == closest && hindrance.empty()))
        hindrance = link.hindrance;
      closest = std::max(closest, link.from);
      if (link.from == Link::From::kElsewhere) {
        is_fed_elsewhere = true;
        is_in_doubt = is_in_doubt || link.is_in_doubt;
      } else {
        (link.has_position ? inflow.has_position : inflow.lag_is_unknown) = true;
      }
    }
    if (inflow.hindrance.empty()) inflow.hindrance = hindrance;
    From from = closest == Link::From::kLeader ? From::kOtherSide : From::kNothing;
    if (closest == Link::From::kCommonUpstream) from = From::kCommonUpstream;
    if (from != From::kOtherSide && is_fed_elsewhere) from = From::kThirdParty;
    if (from == From::kNothing && IsHidden(shard)) from = From::kHidden;
    inflow.from = std::max(inflow.from, from);
    inflow.has_unfed_shard = inflow.has_unfed_shard || from == From::kNothing;
    inflow.may_reorder = inflow.may_reorder || shard.may_reorder();
    if (inflow.missing_grant.empty()) inflow.missing_grant = shard.missing_grant();
    if (!is_fed_elsewhere && !IsHidden(shard)) return;
    has_other_feeds = true;
    shares_history = shares_history && AnyPair({shard}, lead.after, mysql::ShareHistory);
  }

  // Takes it that the other side's writes may be coming through those other feeds.
  void ExpectDetour() {
    if (!shares_history) {
      inflow.lag_is_unknown = true;
    } else {
      inflow.has_position = inflow.is_presumed = true;
    }
  }
};

// Whether writes of one side may be on their way to the other through a server that is neither.
bool MayComeIndirectly(Role role, const std::array<Sighting, 2>& sides,
                       const std::array<Positions, 2>& servers) {
  const Sighting& own = sides[role];
  const Sighting& other = sides[Other(role)];
  if (!own.has_other_feeds) return false;
  if (own.is_in_doubt && own.inflow.from != From::kOtherSide) return true;
  // Beside a direct link, another feed matters only if it may serve both sides.
  if (own.inflow.from == From::kOtherSide) return other.has_other_feeds;
  // Upstream of the other side, it would have to be in a ring, which GTIDs would have shown.
  if (other.inflow.from == From::kOtherSide && !other.has_other_feeds)
    return AnyPair(servers[role], servers[Other(role)], mysql::HasWritesOf);
  if (role == kTarget && own.inflow.from == From::kThirdParty) return true;
  // Both may descend from one primary, and either be ahead.
  if (own.shares_history && other.has_other_feeds) return true;
  return AnyPair(servers[Other(role)], servers[role], MayFeed);
}

// A replica's errant transactions never reach its upstream, and must not block every verdict. They
// are waited for only if there is a sign that the source replicates the target.
bool AreTargetsWritesErrant(const std::array<Sighting, 2>& sides,
                            const std::array<Positions, 2>& servers) {
  return sides[kTarget].inflow.from != From::kNothing &&
         !AnyPair(servers[kSource], servers[kTarget], mysql::HasWritesOf) &&
         (sides[kTarget].inflow.from != From::kHidden ||
          std::ranges::none_of(servers[kSource], &v1::Position::looks_like_replica));
}

// Most sources that might be downstream of their target are not. A comparison, which writes
// nothing, is held up only by a sign of it.
bool SeemsToFeed(const v1::Position& origin, const v1::Position& replica) {
  if (origin.has_has_replicas()) return origin.has_replicas();
  return replica.missing_grant().empty() || replica.looks_like_replica();
}

// Even an outside pipeline may lead from the target to whatever feeds the source.
bool MayBeSwapped(const std::array<Sighting, 2>& sides, const std::array<Positions, 2>& servers) {
  const Inflow& source = sides[kSource].inflow;
  if (sides[kSource].is_in_doubt || source.lag_is_unknown) return true;
  if (sides[kTarget].inflow.has_position) return false;
  const auto is_alike = [](const v1::Position& one, const v1::Position& other) {
    return one.engine() == other.engine();
  };
  return source.from == From::kThirdParty ||
         (source.from == From::kHidden && AnyPair(servers[kSource], servers[kTarget], is_alike));
}

bool IsOnlyOnePushed(const v1::Position& one, const v1::Position& other) {
  return (one.engine() == v1::Position::ENGINE_PUSHED) !=
         (other.engine() == v1::Position::ENGINE_PUSHED);
}

bool ArePrimariesOfOneGroup(const v1::Position& one, const v1::Position& other) {
  return one.group().primary() && other.group().primary() &&
         one.group().member() != other.group().member() &&
         one.group().name() == other.group().name();
}

// A worker that starts between two readings seems to read from a slot that is not in use.
bool HasSameWorkers(const Positions& earlier, const Positions& later) {
  const auto worker = [](const v1::Position::Subscription& each) {
    return std::pair(each.received() > 0, each.applier().errors());
  };
  return std::ranges::equal(earlier, later, [&](const auto& one, const auto& other) {
    return std::ranges::equal(one.subscriptions(), other.subscriptions(), {}, worker, worker);
  });
}

}  // namespace

absl::StatusOr<Survey> Survey::Take(absl::FunctionRef<absl::StatusOr<Positions>(Role)> read) {
  constexpr int kMaxAttempts = 3;
  const auto feed = [](const v1::Position& shard) { return InflowOf(shard).from; };
  const auto is_alike = [&](const Positions& earlier, const Positions& later) {
    return std::ranges::equal(earlier, later, {}, feed, feed);
  };
  for (int attempt = 1; attempt <= kMaxAttempts; ++attempt) {
    Survey survey;
    for (auto* readings : {&survey.first, &survey.second}) {
      for (const Role role : {kTarget, kSource}) {
        ASSIGN_OR_RETURN((*readings)[role], read(role));
      }
    }
    const bool is_calm =
        attempt == kMaxAttempts || std::ranges::equal(survey.first, survey.second, HasSameWorkers);
    if (is_calm && std::ranges::equal(survey.first, survey.second, is_alike)) return survey;
  }
  return Fail(Reason::kReplicaBehind, "the sides keep changing their roles in replication");
}

Relation Relate(const Survey& survey) {
  const auto& [first, second] = survey;
  // Each is the reading that lies between the other side's two.
  std::array sides = {
      Sighting(first[kSource], {second[kTarget], first[kTarget], second[kTarget]}),
      Sighting(second[kTarget], {second[kSource], first[kSource], second[kSource]})};
  const std::array indirect = {MayComeIndirectly(kSource, sides, second),
                               MayComeIndirectly(kTarget, sides, second)};
  for (const Role role : {kSource, kTarget}) {
    if (indirect[role]) sides[role].ExpectDetour();
  }
  Inflow& source = sides[kSource].inflow;
  const Inflow& target = sides[kTarget].inflow;
  const bool may_be_swapped = MayBeSwapped(sides, second);
  if (indirect[kSource] && !target.may_lag() &&
      !AnyPair(second[kTarget], second[kSource], SeemsToFeed))
    source.lag_is_unknown = false;
  source.skips_own_writes = source.is_presumed && AreTargetsWritesErrant(sides, second);
  return {
      .inflows = {source, target},
      .has_pushed_copy = AnyPair(second[kSource], second[kTarget], IsOnlyOnePushed),
      .may_be_swapped = may_be_swapped,
      .target_looks_promoted = std::ranges::any_of(second[kTarget], mysql::LooksPromoted),
      .stand_alone = AllPairs(second[kSource], second[kTarget], mysql::StandAlone),
      .writes_may_reach_source =
          indirect[kSource] && !std::ranges::all_of(second[kTarget], mysql::KeepsWritesOutOfLog),
      .writes_reach_source = AnyPair(second[kSource], second[kTarget], ArePrimariesOfOneGroup)};
}

bool IsFedAlike(const Relation& one, const Relation& other) {
  return std::ranges::equal(one.inflows, other.inflows, {}, &Inflow::from, &Inflow::from) &&
         one[kSource].skips_own_writes == other[kSource].skips_own_writes;
}

Inflow InflowOf(const v1::Position& server) {
  const Positions nobody(1);
  return Sighting({server}, {nobody, nobody, nobody}).inflow;
}

std::string Shortfall(const Inflow& inflow, const v1::Position& follower, const Lead& lead) {
  bool is_measured = false;
  std::string hindrance;
  std::string shortfall;
  for (const Link& link : BestLinks(follower, lead)) {
    is_measured = is_measured || link.has_position;
    if (hindrance.empty()) hindrance = link.hindrance;
    if (!link.has_position || link.shortfall.empty()) continue;
    hindrance = link.hindrance;
    shortfall = link.shortfall;
    break;
  }
  for (size_t shard = 0; inflow.is_presumed && shard < lead.goal.size(); ++shard) {
    if (!shortfall.empty() || !mysql::ShareHistory(follower, lead.after[shard])) continue;
    is_measured = true;
    shortfall = mysql::GtidShortfall(
        follower, lead.goal[shard],
        inflow.skips_own_writes ? mysql::Wanted::kReceived : mysql::Wanted::kAll);
  }
  if (!is_measured && !inflow.has_unfed_shard)
    return "stopped replicating the other side during the comparison";
  if (shortfall.empty() || hindrance.empty() || hindrance == shortfall) return shortfall;
  return hindrance + ", and " + shortfall;
}

std::vector<v1::Applier> AppliersOf(const v1::Position& follower, const Lead& lead) {
  const std::vector<Link> links = BestLinks(follower, lead);
  const auto closest = std::ranges::max_element(links, {}, &Link::from);
  std::vector<v1::Applier> appliers;
  for (const Link& link : links) {
    if (link.from == closest->from && link.applier) appliers.push_back(*link.applier);
  }
  return appliers;
}

std::vector<v1::Applier> AppliersOf(const v1::Position& server) {
  const Positions nobody(1);
  return AppliersOf(server, {nobody, nobody, nobody});
}

bool MarksEveryWrite(const Positions& side) {
  return std::ranges::none_of(side, &v1::Position::standby);
}

bool SeemsUnfed(const Inflow& inflow, const Positions& side) {
  return inflow.from == From::kNothing || (inflow.from == From::kHidden && !inflow.may_lag() &&
                                           std::ranges::none_of(side, &v1::Position::applier_runs));
}

v1::Position EndingAt(v1::Position server, uint64_t offset) {
  server.set_offset(offset);
  return server;
}

bool CanGoBackTo(const v1::Position& subscriber, uint64_t offset) {
  return subscriber.subscriptions_size() == 1 && !subscriber.fed_indirectly() &&
         subscriber.subscriptions(0).copied() <= offset;
}

}  // namespace reckon
