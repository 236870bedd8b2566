#include "server/jobs/round.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/compare/waiter.h"
#include "server/jobs/lineup.h"

namespace reckon {
namespace {

// With this many differing tables, one wait and one more question cost less than an exchange each.
constexpr size_t kTablesWorthAWait = 8;
// The wait only saves time, and each table that is left has its whole timeout afterwards.
constexpr absl::Duration kMaxWait = absl::Seconds(10);
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);

absl::StatusOr<SideRoots> Fetch(const Round& round, Side& side,
                                std::span<const WantedRoot> tables) {
  const ExchangeOptions& exchange = round.options.exchange;
  v1::GetRoots request;
  request.set_dataset(exchange.dataset);
  request.set_max_age_micros(absl::ToInt64Microseconds(exchange.freshness.max_age));
  request.set_timeout_micros(absl::ToInt64Microseconds(exchange.freshness.timeout));
  return FetchRoots(side, std::move(request), tables);
}

v1::Summary SummaryOfSame(const std::string& table, const TableRoot& source,
                          const TableRoot& target) {
  v1::Summary summary;
  summary.set_table(ValidUtf8(table));
  summary.set_verdict(v1::VERDICT_SAME);
  summary.set_confirmed_by(std::string(NameOf(Basis::kSnapshot)));
  summary.set_source_rows(source.rows());
  summary.set_target_rows(target.rows());
  *summary.mutable_source() = source.boundary();
  *summary.mutable_target() = target.boundary();
  for (const auto& [side, root] : {std::pair("source", &source), std::pair("target", &target)}) {
    for (const v1::Conversion& conversion : root->converted())
      (*summary.add_converted() = conversion).set_side(side);
  }
  return summary;
}

// What follows for one target, once it and the source have given their roots.
class TargetRound {
 public:
  TargetRound(const Round& round, const SideRoots& source, Sides sides, absl::Time start)
      : round_(round), source_(source), sides_(std::move(sides)), start_(start) {}

  absl::StatusOr<SameTables> Judge(const SideRoots& target) {
    RETURN_IF_ERROR(CheckComparable(source_, target));
    bytes_per_table_ = (source_.metered_bytes + target.metered_bytes) / round_.tables.size();
    std::vector<size_t> differing;
    for (size_t i = 0; i < round_.tables.size(); ++i) {
      if (!AddIfSame(i, target.tables[i]) && IsCurrent(source_.tables[i]) &&
          source_.tables[i].schema_id() == target.tables[i].schema_id())
        differing.push_back(i);
    }
    if (same_.empty() && differing.size() < kTablesWorthAWait) return SameTables();
    // A row can block replication although both sides hold it alike, and only its own table's
    // comparison finds that out.
    ASSIGN_OR_RETURN(const bool is_running, IsReplicationRunning());
    if (!is_running) return SameTables();
    if (differing.size() >= kTablesWorthAWait) AskAgainAfterWait(differing).IgnoreError();
    return std::move(same_);
  }

 private:
  const Clock& clock() const { return round_.options.clock; }

  LagWatcher WatchEveryTable(ApplierHistory& history) {
    v1::GetPosition subject;
    subject.set_dataset(round_.options.exchange.dataset);
    subject.set_every_table(true);
    return {sides_.source, sides_.target, std::move(subject), clock(), history};
  }

  bool AddIfSame(size_t table, const TableRoot& target) {
    if (!AreSame(source_.tables[table], target)) return false;
    const std::string& label = round_.tables[table].table;
    v1::Summary& summary = same_[label] = SummaryOfSame(label, source_.tables[table], target);
    summary.set_seconds(absl::ToDoubleSeconds(clock().now() - start_));
    summary.set_bytes(bytes_per_table_);
    summary.set_round_trips(round_trips_);
    summary.add_steps(std::string(NameOf(Step::kHeader)));
    summary.mutable_effort()->set_merkle_nodes(1);
    v1::StepCost& cost = *summary.add_costs();
    cost.set_step(summary.steps(0));
    cost.set_bytes(summary.bytes());
    cost.set_round_trips(summary.round_trips());
    return true;
  }

  // A count of errors may be old, so one that has failed is watched until it catches up, or has run
  // for long enough.
  absl::StatusOr<bool> IsReplicationRunning() {
    ApplierHistory& history = *round_.options.appliers;
    LagWatcher watcher = WatchEveryTable(history);
    ASSIGN_OR_RETURN(const bool has_seen_errors, watcher.HasSeenErrors(kTarget));
    // No comparison looks for the rows that block a shard.
    if (!has_seen_errors || sides_.source.shards().size() + sides_.target.shards().size() > 2)
      return true;
    RETURN_IF_ERROR(watcher.Relate());
    const Positions goal = watcher.positions(kSource);
    while (true) {
      const v1::Position& target = watcher.positions(kTarget).front();
      const Lead lead{goal, goal, watcher.positions(kSource)};
      if (watcher.relation().IsOneWay(kTarget) &&
          Shortfall(watcher.relation()[kTarget], target, lead).empty())
        return true;
      bool is_undecided = false;
      for (const v1::Applier& applier : AppliersOf(target, lead)) {
        if (!HasEverFailed(applier)) continue;
        const ApplierHistory::Health health =
            history.Judge(sides_.target.shards().front().name(), applier, clock().now());
        if (!IsRunning(applier) || health == ApplierHistory::Health::kStopped) return false;
        is_undecided = is_undecided || health == ApplierHistory::Health::kUndecided;
      }
      if (!is_undecided) return true;
      RETURN_IF_ERROR(clock().sleep(kPollInterval));
      RETURN_IF_ERROR(watcher.Relate());
    }
  }

  // Under writes, most tables that differ only lag. The source is not asked again, so a table
  // agrees only if the target has moved to what the source held. A source that flips back to a
  // target that receives nothing cannot pass for that.
  absl::Status AskAgainAfterWait(std::span<const size_t> differing) {
    // A wait that is cut short must not count against the applier in later ones.
    ApplierHistory history;
    LagWatcher watcher = WatchEveryTable(history);
    RETURN_IF_ERROR(watcher.Relate());
    const absl::Time deadline =
        clock().now() + std::min(round_.options.wait_policy.timeout, kMaxWait);
    RETURN_IF_ERROR(Waiter(watcher, round_.options).AwaitExactly(kTarget, deadline, [this] {
      return clock().sleep(kPollInterval);
    }));
    std::vector<WantedRoot> wanted;
    for (const size_t table : differing) wanted.push_back(round_.tables[table]);
    ASSIGN_OR_RETURN(const SideRoots target, Fetch(round_, sides_.target, wanted));
    bytes_per_table_ += target.metered_bytes / wanted.size();
    ++round_trips_;
    for (size_t i = 0; i < differing.size(); ++i) AddIfSame(differing[i], target.tables[i]);
    return absl::OkStatus();
  }

  const Round& round_;
  const SideRoots& source_;
  Sides sides_;
  const absl::Time start_;
  uint64_t bytes_per_table_ = 0;
  uint32_t round_trips_ = 1;
  SameTables same_;
};

}  // namespace

std::vector<absl::StatusOr<SameTables>> FindSameTables(const Round& round) {
  const absl::Time start = round.options.clock.now();
  const auto fetch = [&](const std::string& node) -> absl::StatusOr<SideRoots> {
    ASSIGN_OR_RETURN(Side side, round.open_side(node));
    return Fetch(round, side, round.tables);
  };
  absl::StatusOr<SideRoots> source;
  std::vector<absl::StatusOr<SideRoots>> targets(round.targets.size());
  InParallel(targets.size() + 1, kMaxNodesAtOnce + 1, [&](size_t i) {
    (i == 0 ? source : targets[i - 1]) = fetch(i == 0 ? round.source : round.targets[i - 1]);
  });
  const auto judge = [&](size_t i) -> absl::StatusOr<SameTables> {
    RETURN_IF_ERROR(source.status());
    RETURN_IF_ERROR(targets[i].status());
    ASSIGN_OR_RETURN(Side source_side, round.open_side(round.source));
    ASSIGN_OR_RETURN(Side target_side, round.open_side(round.targets[i]));
    return TargetRound(round, *source, {std::move(source_side), std::move(target_side)}, start)
        .Judge(*targets[i]);
  };
  std::vector<absl::StatusOr<SameTables>> found(targets.size());
  InParallel(found.size(), kMaxNodesAtOnce, [&](size_t i) { found[i] = judge(i); });
  return found;
}

}  // namespace reckon
