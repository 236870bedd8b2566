#include "tests/sim/world.h"

#include <algorithm>

namespace reckon::sim {
namespace {

constexpr uint64_t kDamager = 2;
constexpr uint64_t kRepairer = 3;
constexpr Millis kHeartbeatGap = 250;

// The others flip between two values, or come and go.
bool TakesFreshValues(int id) { return id % 3 == 2; }

}  // namespace

World::World(const Setup& setup, uint64_t seed)
    : setup_(setup), dice_(seed), sightings_(setup.rows) {
  Table table(setup.rows);
  for (Row& row : table) {
    row.content = dice_.OneIn(5) ? 0 : 1 + dice_.Below(2);
    row.writers.assign(setup.keyless ? row.content : std::min(row.content, 1), 1);
  }
  tables_ = {table, table};
  for (int i = 0; i < setup.damaged_rows; ++i) Damage(dice_.Below(setup.rows));
  first_tables_ = tables_;
  if (setup.starts_copying) copying_until_ = dice_.Below(3000);
  if (setup.hot_rows > 0) Begin();
  if (setup.has_heartbeat) Beat();
  if (setup.pauses) After(dice_.Below(1500), [this] { Restart(); });
  if (setup.switches_over) After(dice_.Below(dice_.Pick({300, 2000})), [this] { SwitchOver(); });
  Advance(dice_.Below(800));
}

void World::After(Millis time, std::function<void()> event) {
  events_.emplace(now_ + time, std::move(event));
}

void World::Advance(Millis time) {
  const Millis end = now_ + time;
  while (!events_.empty() && events_.begin()->first <= end) {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  now_ = end;
}

void World::Damage(int id) {
  Row& row = tables_[kFollower][id];
  row.content = (row.content + 1 + dice_.Below(3)) % 4;
  row.writers.assign(setup_.keyless ? row.content : std::min(row.content, 1), kDamager);
  if (!setup_.keyless && id >= setup_.hot_rows && dice_.OneIn(6)) lost_.insert(id);
}

bool World::MayWrite(int id) const {
  const Sighting& sighting = sightings_[id];
  const bool could_go_unseen =
      sighting.is_watched && !sighting.has_seen_latest && !setup_.has_versions;
  return !IsBeingWritten(WriterOf(id), id) &&
         (!could_go_unseen || sighting.unseen < kMaxUnseenValues);
}

Write World::DrawWrite(int id) {
  using enum Write::Kind;
  const int content = tables_[WriterOf(id)][id].content;
  if (setup_.keyless) {
    const bool inserts = content == 0 || (content < 3 && dice_.OneIn(2));
    return {inserts ? kInsert : kDelete, id, 0, dice_.Below(6)};
  }
  const int value = TakesFreshValues(id) ? ++last_value_ : content == 1 ? 2 : 1;
  if (content == 0) return {kInsert, id, value};
  const bool is_queue = id % 3 == 1;
  return {is_queue || dice_.OneIn(12) ? kDelete : kUpdate, id, value};
}

void World::Begin() {
  if (calm_) return;
  After(1 + dice_.Below(setup_.write_gap), [this] { Begin(); });
  if (is_switching_) return;
  const uint64_t id = ++last_transaction_;
  Transaction& transaction = open_[id] = {id};
  for (int writes = 1 + dice_.Below(2); writes > 0; --writes) {
    const int row = dice_.Below(setup_.hot_rows);
    if (transaction.writes.empty()) transaction.origin = WriterOf(row);
    if (WriterOf(row) == transaction.origin && MayWrite(row))
      transaction.writes.push_back(DrawWrite(row));
  }
  if (transaction.writes.empty()) return void(open_.erase(id));
  After(dice_.OneIn(3) ? dice_.Below(setup_.transaction_time + 1) : 0, [this, id] { Log(id); });
}

void World::Beat() {
  After(kHeartbeatGap, [this] { Beat(); });
  const uint64_t id = ++last_transaction_;
  open_[id] = {.id = id, .is_heartbeat = true};
  Log(id);
}

void World::Log(uint64_t id) {
  if (!open_.contains(id)) return;
  Transaction& transaction = open_[id];
  transaction.offset = log_.size();
  transaction.number = ++numbers_[transaction.origin];
  for (const Node node : {kLeader, kFollower})
    pending_[node][transaction.origin].insert(log_.size());
  log_.push_back(transaction);
  After(dice_.Below(setup_.lag + 1), [this, offset = transaction.offset] {
    const Node origin = log_[offset].origin;
    // Unless there are gaps, it brings all the earlier ones along.
    for (const size_t earlier : pending_[Peer(origin)][origin]) {
      if (earlier == offset || (earlier < offset && !setup_.has_gaps))
        log_[earlier].has_arrived = true;
    }
    Replicate();
  });
  if (!setup_.slow_commits || transaction.is_heartbeat || dice_.OneIn(2)) return End(id);
  After(dice_.Below(dice_.Pick({100, 1000, 4000})), [this, id] { End(id); });
}

void World::End(uint64_t id) {
  Transaction& transaction = log_[open_.extract(id).mapped().offset];
  transaction.ended = now_;
  Apply(transaction, tables_[transaction.origin]);
  pending_[transaction.origin][transaction.origin].erase(transaction.offset);
  ++commits_[transaction.origin];
  if (transaction.is_heartbeat) heartbeats_[transaction.origin] = transaction.id;
  for (const Write& write : transaction.writes) {
    Sighting& sighting = sightings_[write.id];
    if (sighting.is_watched && !sighting.has_seen_latest) ++sighting.unseen;
    sighting.has_seen_latest = false;
  }
}

// A transaction waits for the earlier ones on its rows.
void World::Replicate() {
  if (is_paused() || is_locked_) return;
  for (const Node origin : {kLeader, kFollower}) {
    std::set<int> held;
    std::erase_if(pending_[Peer(origin)][origin], [&](size_t offset) {
      const Transaction& transaction = log_[offset];
      const bool is_due = transaction.has_arrived &&
                          std::ranges::none_of(transaction.writes, [&](const Write& write) {
                            return held.contains(write.id);
                          });
      if (is_due) Deliver(transaction);
      for (const Write& write : transaction.writes) {
        if (!is_due) held.insert(write.id);
      }
      return is_due;
    });
  }
}

void World::Deliver(const Transaction& transaction) {
  const Node node = Peer(transaction.origin);
  if (transaction.is_heartbeat) heartbeats_[node] = transaction.id;
  if (setup_.is_dead) return;
  for (const Write& write : transaction.writes) {
    const Row& row = tables_[node][write.id];
    if (write.kind == Write::Kind::kInsert && row.writers == std::vector{kRepairer})
      conflicts_.insert(write.id);
  }
  Apply(transaction, tables_[node]);
  ++commits_[node];
}

// As on a subscriber, an update or delete of a row that is not there does nothing.
void World::Apply(const Transaction& transaction, Table& table) const {
  for (const Write& write : transaction.writes) {
    Row& row = table[write.id];
    if (write.kind != Write::Kind::kInsert && row.content == 0) continue;
    if (!setup_.keyless) {
      row = write.kind == Write::Kind::kDelete ? Row{} : Row{write.value, {transaction.id}};
    } else if (write.kind == Write::Kind::kInsert) {
      row.writers.push_back(transaction.id);
      ++row.content;
    } else {
      row.writers.erase(row.writers.begin() + write.copy % row.content--);
    }
  }
}

// As a planned one goes: writes stop, the follower catches up, and then it takes over.
void World::SwitchOver() {
  is_switching_ = !open_.empty() || !pending_[kFollower][kLeader].empty() || is_locked_;
  if (is_switching_) return After(20, [this] { SwitchOver(); });
  primary_ = kFollower;
}

void World::Restart() {
  if (calm_) return;
  std::erase_if(open_, [](const auto& entry) { return entry.second.offset == SIZE_MAX; });
  const Millis pause = dice_.Below(dice_.Pick({300, 4000}));
  paused_until_ = std::max(paused_until_, now_ + pause);
  After(pause, [this] { Replicate(); });
}

void World::Calm() {
  calm_ = true;
  // The next heartbeat is always due, and one may always be on its way.
  const auto is_busy = [this] {
    const auto has_writes = [this](size_t offset) { return !log_[offset].is_heartbeat; };
    if (!setup_.has_heartbeat) return !events_.empty();
    return !open_.empty() || is_paused() ||
           std::ranges::any_of(pending_[kFollower][kLeader], has_writes);
  };
  while (is_busy()) Advance(events_.begin()->first - now_);
  copying_until_ = 0;
}

const Row& World::Read(Node node, int id) const {
  static const Row absent;
  return node == kFollower && is_copying() ? absent : tables_[node][id];
}

const Row& World::Observe(Node node, int id) {
  if (node == WriterOf(id)) sightings_[id].is_watched = sightings_[id].has_seen_latest = true;
  return Read(node, id);
}

void World::Release(Node node, int id, std::optional<int> content) {
  if (content) {
    tables_[node][id] = *content == 0 ? Row{} : Row{*content, {kRepairer}};
    ++commits_[node];
  }
  is_locked_ = false;
  Replicate();
}

Table World::TableAt(Node node, size_t offset) const {
  Table table = first_tables_[node];
  for (const Transaction& each : log_) {
    if (each.origin == kLeader ? each.offset < offset
                               : !pending_[node][kFollower].contains(each.offset))
      Apply(each, table);
  }
  return table;
}

size_t World::Reached(Node node, Node origin) const {
  return pending_[node][origin].empty() ? log_.size() : *pending_[node][origin].begin();
}

bool World::IsBeingWritten(Node node, int id) const {
  return std::ranges::any_of(open_, [&](const auto& entry) {
    return entry.second.origin == node &&
           std::ranges::count(entry.second.writes, id, &Write::id) > 0;
  });
}

bool World::AwaitWriters(Node node, Millis patience) {
  const auto has_ended = [this, node, last = last_transaction_] {
    return std::ranges::none_of(open_, [&](const auto& entry) {
      return entry.first <= last && entry.second.origin == node;
    });
  };
  for (const Millis end = now_ + patience; !has_ended() && now_ < end;)
    Advance(std::min(events_.begin()->first, end) - now_);
  return has_ended();
}

}  // namespace reckon::sim
