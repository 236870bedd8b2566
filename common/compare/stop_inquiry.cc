#include "common/compare/stop_inquiry.h"

#include "common/compare/conflict_search.h"

namespace reckon {
namespace {

using Health = ApplierHistory::Health;

constexpr absl::Duration kPollInterval = absl::Milliseconds(50);

absl::StatusOr<std::optional<Stop>> InquireInto(Role follower, Sides& sides, LagWatcher& watcher,
                                                const ComparisonOptions& options,
                                                const Schema& schema, StopHints hints) {
  const Clock& clock = options.clock;
  const absl::Time deadline =
      clock.now() + std::min(options.wait_policy.timeout, ApplierHistory::kRestartTime);
  std::optional<Stop> stop;
  RETURN_IF_ERROR(watcher.Relate());
  const Positions goal = watcher.positions(Other(follower));
  while (true) {
    const auto trailing = watcher.FindTrailingApplier(follower, goal);
    if (!trailing || !HasEverFailed(trailing->first)) return std::nullopt;
    const auto& [applier, health] = *trailing;
    const bool is_stopped = health == Health::kStopped || hints.knows_of_stop;
    // A row that blocks the applier is proof, and far quicker than waiting for its next failure.
    if (!stop && (is_stopped || !IsRunning(applier))) {
      ASSIGN_OR_RETURN(stop, SearchForConflicts(sides, follower, applier, schema));
      // Writes that come by another route may also be on their way, and the log does not name them.
      if (watcher.relation().lag_is_unknown() || watcher.relation()[follower].is_presumed)
        stop->unreadable = "the replica also has another source, so lag cannot be told from drift";
      if (!stop->conflicts.empty()) {
        options.appliers->NoteBlocked(sides[follower].shards().front().name(), applier,
                                      clock.now());
        return stop;
      }
      if (!hints.may_differ && stop->search_gap.empty()) return std::nullopt;
    }
    if (is_stopped) return stop;
    if (health != Health::kUndecided || clock.now() >= deadline) return std::nullopt;
    RETURN_IF_ERROR(clock.sleep(kPollInterval));
    RETURN_IF_ERROR(watcher.Relate());
  }
}

}  // namespace

absl::StatusOr<std::optional<Stop>> InquireIntoStop(Sides& sides, LagWatcher& watcher,
                                                    const ComparisonOptions& options,
                                                    const Schema& schema, StopHints hints) {
  if (!hints.may_differ && !hints.knows_of_stop) {
    ASSIGN_OR_RETURN(const bool is_faultless, watcher.WasFaultlessLately(kTarget));
    if (is_faultless) return std::nullopt;
  }
  for (const Role role : {kTarget, kSource}) {
    if (role == kSource && !hints.may_differ) break;
    ASSIGN_OR_RETURN(const bool has_seen_errors, watcher.HasSeenErrors(role));
    if (!has_seen_errors) continue;
    ASSIGN_OR_RETURN(std::optional<Stop> stop,
                     InquireInto(role, sides, watcher, options, schema, hints));
    if (stop) return stop;
  }
  return std::nullopt;
}

}  // namespace reckon
