#include "tests/sim/judge.h"

#include <algorithm>

namespace reckon::sim {

Judge::Judge(const Setup& setup, const World& world)
    : setup_(setup), world_(world), began_(world.now()), was_copying_(world.is_copying()) {
  for (const Node origin : {kLeader, kFollower}) {
    committed_ = std::min(committed_, world.Reached(origin, origin));
    replicated_ = std::min(replicated_, world.Reached(Peer(origin), origin));
  }
}

// A row is damaged where the first tables differ once both have had the same transactions.
std::vector<Truth> Judge::Truths(const std::array<Table, 2>& scans) const {
  std::vector<Truth> truths(setup_.rows);
  std::array tables = {world_.first_table(kLeader), world_.first_table(kFollower)};
  const std::vector<Transaction>& log = world_.log();
  // A row that has a transaction on its way has not come to the states after it.
  std::vector<bool> is_held(setup_.rows);
  const auto look = [&](int id, size_t at) {
    Truth& truth = truths[id];
    const bool damaged = tables[kLeader][id].content != tables[kFollower][id].content;
    truth.may_differ = truth.may_differ || (at >= committed_ && damaged);
    truth.may_agree = truth.may_agree || (at >= replicated_ && !is_held[id] && !damaged);
    if (at < std::min(committed_, replicated_)) return;
    for (const Node node : {kLeader, kFollower}) {
      if (std::ranges::count(truth.contents[node], tables[node][id].content) == 0)
        truth.contents[node].push_back(tables[node][id].content);
    }
  };
  for (size_t at = 0; at <= log.size(); ++at) {
    const int rows = at == committed_ || at == replicated_ ? setup_.rows : setup_.hot_rows;
    for (int id = 0; id < rows; ++id) look(id, at);
    if (at == log.size()) break;
    world_.Apply(log[at], tables[kLeader]);
    if (!setup_.is_dead) world_.Apply(log[at], tables[kFollower]);
    if (!world_.Pending(Peer(log[at].origin), log[at].origin).contains(at)) continue;
    for (const Write& write : log[at].writes) is_held[write.id] = true;
  }
  for (int id = 0; id < setup_.rows; ++id) {
    Truth& truth = truths[id];
    auto& [leader, follower] = truth.contents;
    if (was_copying_) follower.push_back(0);
    // A scan that came too early for a row cannot show that the index has only lost it.
    truth.may_differ = truth.may_differ || (was_copying_ && world_.lost().contains(id));
    truth.may_agree =
        truth.may_agree || std::ranges::find_first_of(leader, follower) != leader.end();
    if (!setup_.is_dead || setup_.replication != Replication::kUnseen || !setup_.settles) continue;
    const bool has_versions = setup_.has_versions && !setup_.keyless && follower.front() != 0;
    truth.may_agree = scans[kLeader][id].content == scans[kFollower][id].content || HasRested(id) ||
                      (!has_versions && world_.unseen_values(id) > 0);
  }
  return truths;
}

bool Judge::HasRested(int id) const {
  const int wanted = world_.first_table(kFollower)[id].content;
  Table table = world_.first_table(kLeader);
  Millis since = began_;
  const auto has_rested = [&](Millis until) {
    return table[id].content == wanted && until - since > setup_.lag;
  };
  for (const Transaction& each : world_.log()) {
    if (each.ended < 0 || std::ranges::count(each.writes, id, &Write::id) == 0) continue;
    if (has_rested(each.ended)) return true;
    world_.Apply(each, table);
    since = std::max(began_, each.ended);
  }
  return has_rested(world_.now());
}

int Unrepaired(const World& world, Node node, int id) {
  Table table = world.first_table(node);
  for (const Transaction& each : world.log()) world.Apply(each, table);
  return table[id].content;
}

}  // namespace reckon::sim
