#include "tests/sim/setup.h"

#include <algorithm>
#include <array>
#include <sstream>

namespace reckon::sim {

Setup Setup::Draw(Dice& dice, Breach breach) {
  using enum Replication;
  Setup s{.replication = dice.Pick({kStandby, kStandby, kSubscriber, kSubscriber, kSubscriber,
                                    kFollowed, kGtid, kGtid, kFileOffset, kUnseen, kPushed}),
          .breach = breach};
  const bool aligns = s.replication == kFollowed || s.replication == kPushed;
  const bool has_position = s.replication != kUnseen && s.replication != kPushed;
  if (has_position && !aligns && dice.OneIn(4))
    s.route = s.is_mysql() && dice.OneIn(2) ? Route::kHidden : Route::kCascade;
  const bool is_direct = has_position && s.route == Route::kDirect;
  // A view has no versions.
  s.has_versions = s.is_postgres() && (aligns || !dice.OneIn(6));
  s.keyless = !aligns && dice.OneIn(s.is_mysql() ? 8 : 4);
  // The planner takes to sketches only from about 500 rows.
  s.rows = dice.OneIn(300) ? 1200 : dice.Pick({1, 2, 3, 4, 6, 8, 12, 30});
  s.hot_rows = dice.OneIn(6) ? 0 : 1 + dice.Below(std::min(s.rows, 6));
  s.damaged_rows = dice.OneIn(2) ? 0 : 1 + dice.Below(dice.OneIn(5) ? s.rows / 10 + 8 : 2);
  s.write_gap = dice.Pick({30, 100, 300, 1000});
  s.transaction_time = dice.Pick({0, 0, 50, 400, 8000});
  s.lag = dice.Pick({0, 30, 200, 200, 600});
  // No single answer may take as long as a lease.
  s.latency = s.rows > 100 ? dice.Pick({1, 5}) : dice.Pick({1, 10, 10, 80});
  s.slow_commits = s.replication != kPushed && dice.OneIn(3);
  s.has_heartbeat = (s.route != Route::kDirect || s.replication == kUnseen) && dice.OneIn(3);
  s.settles = !is_direct && !aligns && !s.has_heartbeat && !dice.OneIn(has_position ? 2 : 4);
  s.pauses = has_position && !s.settles && dice.OneIn(6);
  s.has_gaps = s.replication == kGtid && !s.has_heartbeat && dice.OneIn(3);
  s.is_two_way = is_direct && s.replication != kStandby && dice.OneIn(6);
  s.switches_over = !aligns && !s.is_two_way && !s.has_heartbeat &&
                    (is_direct || (s.replication == kGtid && !s.settles)) && dice.OneIn(6);
  const bool is_plain = !s.is_two_way && !s.switches_over && !aligns;
  s.is_dead = is_plain && s.replication != kStandby && dice.OneIn(has_position ? 12 : 3);
  s.starts_copying =
      is_plain && is_direct && !s.is_dead && s.replication == kSubscriber && dice.OneIn(10);
  s.follower_is_source = has_position && !aligns && dice.OneIn(5);
  if (!s.keyless && !aligns && !s.has_heartbeat && dice.OneIn(8)) {
    s.leader_shards = 1 + dice.Below(2);
    s.follower_shards = 1 + dice.Below(3);
  }
  s.short_snapshots = !aligns && s.rows < 100 && dice.OneIn(4);
  s.keeps_cells = dice.OneIn(3);
  s.cells_miss_a_write = s.keeps_cells && dice.OneIn(4);
  // In order: the planner's choice, merkle, buckets, iblt, detail. Buckets cost the most to run.
  s.strategy = dice.Pick({0, 0, 0, 0, 1, 1, 1, 2, 3, 3, 3, 3, 4, 4});
  s.strong = dice.OneIn(50);
  s.repairs = !s.keyless && !aligns && !s.is_dead && s.can_await_writes() && dice.OneIn(2);
  s.quiet_batch_rows = dice.Pick({1, 2, 5, 100});
  // Sides that seem quiet, at least at first, and differ in most rows.
  if (s.replication == kUnseen && s.rows < 100 && dice.OneIn(3)) {
    s.settles = s.has_heartbeat = s.repairs = false;
    s.hot_rows = dice.Below(2);
    s.damaged_rows = s.rows;
    s.quiet_batch_rows = dice.Pick({1, 2, 5});
  }
  return s;
}

std::string Setup::Describe() const {
  constexpr std::array kNames = {"standby", "subscriber", "followed", "gtid",
                                 "offset",  "unseen",     "pushed"};
  std::ostringstream out;
  out << kNames[static_cast<size_t>(replication)] << " rows=" << rows << " hot=" << hot_rows
      << " damaged=" << damaged_rows << " lag=" << lag << " strategy=" << strategy
      << " batch=" << quiet_batch_rows << " shards=" << leader_shards << "/" << follower_shards;
  for (const auto& [holds, name] : {std::pair(keyless, " keyless"),
                                    {route == Route::kCascade, " cascade"},
                                    {route == Route::kHidden, " hidden"},
                                    {!has_versions, " unversioned"},
                                    {has_gaps, " gaps"},
                                    {is_two_way, " two-way"},
                                    {switches_over, " switchover"},
                                    {is_dead, " dead"},
                                    {has_heartbeat, " heartbeat"},
                                    {repairs, " repair"},
                                    {slow_commits, " slow-commits"},
                                    {pauses, " pauses"},
                                    {starts_copying, " copying"},
                                    {follower_is_source, " reversed"},
                                    {short_snapshots, " short-snapshots"},
                                    {keeps_cells, " cells"},
                                    {cells_miss_a_write, " stale-cells"},
                                    {settles, " settle"},
                                    {strong, " strong"}}) {
    if (holds) out << name;
  }
  return out.str();
}

}  // namespace reckon::sim
