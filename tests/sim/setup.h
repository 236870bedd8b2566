// What a seed decides before a scenario starts.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

namespace reckon::sim {

using Millis = int64_t;

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }

  int Below(int64_t bound) { return static_cast<int>(Next() % bound); }
  bool OneIn(int odds) { return Below(odds) == 0; }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }

 private:
  uint64_t state_;
};

// How the follower gets the leader's writes.
enum class Replication {
  kStandby,
  kSubscriber,
  // Subscriber and publisher both have state that can be shown at an offset.
  kFollowed,
  // As in MySQL, with and without GTIDs.
  kGtid,
  kFileOffset,
  // No server shows it.
  kUnseen,
  // Both are fed by one producer, and have watermarks.
  kPushed,
};

// What the follower says of its upstream.
enum class Route { kDirect, kCascade, kHidden };

// An assumption of the product's that the model breaks, to show that the checker notices.
enum class Breach {
  kNone,
  kPositionRunsAhead,
  kWritersAreHidden,
  kScanMissesDamage,
  kClockStandsStill,
  // Rows without versions claim one that never changes. This makes Confirm's rule that a row which
  // looks the same at both ends of one round has not changed.
  kOneRoundProves,
  // Each read of the follower has a new version. This makes Confirm's rule that any read of one
  // side which equals any read of the other clears a row.
  kAnyMatchClears,
  // Servers keep saying what their roles were before a switchover.
  kRolesAreStale,
  kRepairSkipsSource,
};

struct Setup {
  Replication replication = Replication::kStandby;
  Route route = Route::kDirect;
  Breach breach = Breach::kNone;
  bool keyless = false;
  bool has_versions = false;
  int rows = 0;
  // The first of the rows, which are all that writers touch.
  int hot_rows = 0;
  int damaged_rows = 0;
  // Each of these is the most that is drawn.
  Millis write_gap = 0;
  Millis transaction_time = 0;
  Millis lag = 0;
  Millis latency = 0;
  // A commit may be in the log, and on the follower, before the leader shows it.
  bool slow_commits = false;
  bool pauses = false;
  bool starts_copying = false;
  // Transactions on different rows are applied out of order.
  bool has_gaps = false;
  // Each node writes half of the rows, and replicates the other.
  bool is_two_way = false;
  // At some moment, perhaps during the comparison, the nodes change roles.
  bool switches_over = false;
  // The follower receives nothing for this table, although any position that it has moves on.
  bool is_dead = false;

  bool follower_is_source = false;
  int leader_shards = 1;
  int follower_shards = 1;
  bool short_snapshots = false;
  bool keeps_cells = false;
  bool cells_miss_a_write = false;
  bool settles = false;
  bool has_heartbeat = false;
  bool repairs = false;
  // As in the API, where zero leaves it to the planner.
  int strategy = 0;
  bool strong = false;
  // As in the options. It is small, so that a few rows take several batches.
  int quiet_batch_rows = 0;

  static Setup Draw(Dice& dice, Breach breach);

  bool is_mysql() const {
    return replication == Replication::kGtid || replication == Replication::kFileOffset;
  }
  bool is_postgres() const { return !is_mysql() && replication != Replication::kPushed; }
  // Otherwise a write on its way may be reported.
  bool can_await_writes() const {
    return replication != Replication::kUnseen || settles || has_heartbeat;
  }
  // Otherwise no difference can be proven, and the product has to say so.
  bool can_prove() const {
    return route == Route::kDirect || replication == Replication::kGtid || settles || has_heartbeat;
  }

  std::string Describe() const;
};

}  // namespace reckon::sim
