// Two databases, their writers, and the replication between them. It shares no code with the
// product.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tests/sim/setup.h"

namespace reckon::sim {

// Their roles at the start.
enum Node : size_t { kLeader, kFollower };
inline Node Peer(Node node) { return node == kLeader ? kFollower : kLeader; }

struct Row {
  // Its value, or in a table with no key its number of copies. Zero if it is absent.
  int content = 0;
  // For each copy, the transaction that wrote it.
  std::vector<uint64_t> writers;
};

// By id.
using Table = std::vector<Row>;

struct Write {
  enum class Kind { kInsert, kUpdate, kDelete };

  Kind kind = Kind::kInsert;
  int id = 0;
  int value = 0;
  // Which of several copies is deleted.
  int copy = 0;
};

struct Transaction {
  uint64_t id = 0;
  Node origin = kLeader;
  std::vector<Write> writes;
  bool is_heartbeat = false;
  // Once it is in the log: its place there, and its number among those of its origin, from 1.
  size_t offset = SIZE_MAX;
  uint64_t number = 0;
  // When its origin came to show it.
  Millis ended = -1;
  bool has_arrived = false;
};

// Both nodes' transactions go into one log, in whose order each row is written. An offset is a
// number of transactions in it. Time passes only in Advance().
class World {
 public:
  // Without versions, the product promises a right verdict only if no more values of a row than
  // this come and go between its reads. Beyond that the writers wait until it has been read.
  static constexpr int kMaxUnseenValues = 2;

  World(const Setup& setup, uint64_t seed);

  Millis now() const { return now_; }
  void Advance(Millis time);

  // Rolls back what is not in the log, and holds up replication for a while.
  void Restart();
  // Stops the writers for good, and lets replication catch up.
  void Calm();

  const Row& Read(Node node, int id) const;
  // The same, for a read by key of the product's.
  const Row& Observe(Node node, int id);
  // With the leader's transactions up to this offset, and the follower's that the node shows.
  Table TableAt(Node node, size_t offset) const;
  // A scan finds the row, and a read by key does not.
  bool IsLostByIndex(Node node, int id) const { return node == kFollower && lost_.contains(id); }
  bool IsBeingWritten(Node node, int id) const;
  // Waits for the node's open transactions. Returns whether all have ended.
  bool AwaitWriters(Node node, Millis patience);

  // Whether the node is now set up to replicate its peer.
  bool Replicates(Node node) const { return setup_.is_two_way || node != primary_; }
  bool has_switched() const { return primary_ != kLeader; }
  const std::vector<Transaction>& log() const { return log_; }
  // The offsets of the origin's transactions that are in the log, and that the node does not show.
  const std::set<size_t>& Pending(Node node, Node origin) const { return pending_[node][origin]; }
  // The node shows all that the origin has logged before this offset.
  size_t Reached(Node node, Node origin) const;
  uint64_t logged_by(Node origin) const { return numbers_[origin]; }
  // Changes with every commit.
  size_t write_mark(Node node) const { return commits_[node]; }
  uint64_t heartbeat(Node node) const { return heartbeats_[node]; }
  bool is_paused() const { return now_ < paused_until_; }
  bool is_copying() const { return now_ < copying_until_; }

  // While a repair holds a row, no transaction is applied. Releasing writes the content, if any.
  void Lock() { is_locked_ = true; }
  void Release(Node node, int id, std::optional<int> content);

  // For the judge.
  const Table& first_table(Node node) const { return first_tables_[node]; }
  const std::set<int>& lost() const { return lost_; }
  // Rows of which a replicated insert has met a copy that a repair put there.
  const std::set<int>& conflicts() const { return conflicts_; }
  int unseen_values(int id) const { return sightings_[id].unseen; }
  void Apply(const Transaction& transaction, Table& table) const;

 private:
  struct Sighting {
    bool is_watched = false;
    bool has_seen_latest = false;
    int unseen = 0;
  };

  void After(Millis time, std::function<void()> event);
  void Damage(int id);
  Node WriterOf(int id) const { return setup_.is_two_way ? static_cast<Node>(id % 2) : primary_; }
  bool MayWrite(int id) const;
  Write DrawWrite(int id);
  void Begin();
  void Beat();
  void Log(uint64_t id);
  void End(uint64_t id);
  void Replicate();
  void Deliver(const Transaction& transaction);
  void SwitchOver();

  const Setup& setup_;
  Dice dice_;
  Millis now_ = 0;
  std::multimap<Millis, std::function<void()>> events_;

  std::array<Table, 2> first_tables_;
  std::array<Table, 2> tables_;
  std::set<int> lost_;
  std::set<int> conflicts_;
  std::vector<Sighting> sightings_;
  int last_value_ = 100;
  uint64_t last_transaction_ = 1000;
  std::map<uint64_t, Transaction> open_;
  std::vector<Transaction> log_;
  std::array<std::array<std::set<size_t>, 2>, 2> pending_;
  std::array<uint64_t, 2> numbers_{};
  std::array<size_t, 2> commits_{};
  std::array<uint64_t, 2> heartbeats_{};
  Node primary_ = kLeader;
  Millis paused_until_ = 0;
  Millis copying_until_ = 0;
  bool is_switching_ = false;
  bool is_locked_ = false;
  bool calm_ = false;
};

}  // namespace reckon::sim
