// How a followed table counts as current where its database's log may be incomplete.

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/units.h"
#include "server/follow/followed_table.h"

namespace reckon {
namespace {

// Spreads the counts out, so that they do not all fall within one commit.
constexpr absl::Duration kCountPause = absl::Milliseconds(1);
// The stream has to catch up before counts can be judged, which takes as long as many counts.
constexpr size_t kMaxCountsAtOnce = 32;

// Counting is worth about as much time as the scan that it may spare.
absl::Duration PatienceFor(const TablePlan& plan) {
  return std::clamp(absl::Microseconds(plan.estimated_rows), absl::Seconds(1), absl::Seconds(5));
}

struct TimedCount {
  absl::Time began;
  WriteCount count;
};

absl::StatusOr<TimedCount> Count(const CapturedTable& table, bool at_rest,
                                 const std::stop_token& stop) {
  TimedCount timed{SteadyNow()};
  ASSIGN_OR_RETURN(timed.count, table.capture->CountWrites(at_rest, stop));
  return timed;
}

// Where several counts are taken, the first also checks for open writers. If there are none, writes
// that the log lacks will never arrive, and counting can stop. A single count skips that check,
// which costs the server more and is not needed for a proof.
absl::StatusOr<std::vector<TimedCount>> CountRepeatedly(const CapturedTable& table, size_t times,
                                                        const std::stop_token& stop) {
  std::vector<TimedCount> counts;
  while (counts.size() < times) {
    if (!counts.empty() && !Sleep(kCountPause, stop)) return Cancelled();
    ASSIGN_OR_RETURN(TimedCount timed, Count(table, /*at_rest=*/times > 1 && counts.empty(), stop));
    counts.push_back(std::move(timed));
  }
  return counts;
}

}  // namespace

absl::StatusOr<FollowedTable::ScanStart> FollowedTable::TakeBaseline(const CapturedTable& table,
                                                                     const Wait& wait) {
  if (!table.capture->needs_proof()) return ScanStart{SteadyNow()};
  const absl::Time end = SteadyNow() + PatienceFor(table.plan);
  TimedCount timed;
  do {
    ASSIGN_OR_RETURN(timed, Count(table, /*at_rest=*/true, wait.stop));
  } while (!timed.count.is_at_rest && timed.count.obstacle.empty() && SteadyNow() < end &&
           Sleep(kCountPause, wait.stop));
  // The backlog must hold nothing from before the count. Applied over the scan, such a change could
  // undo a later, unlogged write that the baseline accounts for.
  ASSIGN_OR_RETURN(const LogPosition present, database_.log.ReadPosition(wait.stop));
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CatchUp(table, present, wait));
  const Baseline baseline = ledger_.MakeBaseline(timed.count);
  // What proves that no write has gone unlogged since an earlier scan proves it for this one too.
  const bool keeps_earlier = !baseline.doubt.empty() && state_ && state_->baseline().doubt.empty();
  return ScanStart{timed.began, keeps_earlier ? state_->baseline() : baseline};
}

absl::StatusOr<FollowedTable::Proof> FollowedTable::FindProof(const CapturedTable& table,
                                                              const Baseline& baseline,
                                                              absl::Duration patience,
                                                              const Wait& wait) {
  Proof proof{{baseline.doubt, /*is_final=*/true}};
  if (!baseline.doubt.empty()) return proof;
  const absl::Time end = SteadyNow() + patience;
  for (size_t times = 1;; times = std::min(4 * times, kMaxCountsAtOnce)) {
    ASSIGN_OR_RETURN(const std::vector<TimedCount> counts,
                     CountRepeatedly(table, times, wait.stop));
    // One delivery then serves them all.
    database_.status.Want(counts.back().count.position);
    absl::MutexLock lock(&mutex_);
    for (const auto& [began, count] : counts) {
      RETURN_IF_ERROR(CatchUp(table, count.position, wait));
      proof = {ledger_.Judge(baseline, count), began, count.accesses};
      if (proof.verdict.why_not.empty() || proof.verdict.is_final) return proof;
    }
    if (times > 1 && SteadyNow() >= end) return proof;
  }
}

absl::StatusOr<std::string> FollowedTable::Prove(const CapturedTable& table,
                                                 absl::Duration patience, const Wait& wait) {
  absl::ReleasableMutexLock before(&mutex_);
  ASSIGN_OR_RETURN(const Premise premise, BeginProof(table));
  before.Release();
  ASSIGN_OR_RETURN(const Proof proof, FindProof(table, premise.baseline, patience, wait));
  absl::MutexLock after(&mutex_);
  return EndProof(table, premise, proof);
}

absl::StatusOr<FollowedTable::Premise> FollowedTable::BeginProof(const CapturedTable& table) const {
  RETURN_IF_ERROR(CheckStillCaptured(table));
  if (!state_) return Premise{{.doubt = "it has no state"}};
  return Premise{state_->baseline(), state_->tip()->head().scan_time().nanos()};
}

absl::StatusOr<std::string> FollowedTable::EndProof(const CapturedTable& table,
                                                    const Premise& premise, const Proof& proof) {
  // The stream may have brought a doubt on its way to the count.
  ASSIGN_OR_RETURN(Premise now, BeginProof(table));
  // What was found says nothing about state from another scan.
  if (now.scan_time != premise.scan_time)
    return Fail(Reason::kScanInterrupted, "the table's state was replaced during its proof");
  Baseline& baseline = now.baseline;
  if (!baseline.doubt.empty()) return baseline.doubt;
  if (proof.verdict.why_not.empty()) state_->NoteProof(proof.time);
  if (proof.verdict.is_final) baseline.doubt = proof.verdict.why_not;
  baseline.accesses = std::max(baseline.accesses, proof.accesses);
  state_->SetBaseline(baseline);
  return proof.verdict.why_not;
}

absl::StatusOr<bool> FollowedTable::ProveOrRescan(const CapturedTable& table, absl::Time not_before,
                                                  const Wait& wait) {
  const auto is_recent_enough = [&] {
    absl::MutexLock lock(&mutex_);
    return IsProvenAt(not_before);
  };
  // This caller only wants to know what the stream has brought.
  if (not_before == absl::InfinitePast()) return true;
  const absl::Duration patience =
      is_recent_enough() ? absl::ZeroDuration() : PatienceFor(table.plan);
  ASSIGN_OR_RETURN(const std::string why_not, Prove(table, patience, wait));
  const bool needs_scan = !is_recent_enough();
  {
    absl::MutexLock lock(&mutex_);
    NoteComparison(why_not, needs_scan);
  }
  if (!needs_scan) return true;
  const absl::StatusOr<bool> built = Build(Rescan{table.plan.pace, not_before}, wait);
  // A plain scan need not wait for the writer that has kept this one from starting.
  if (!built.ok() && ReasonOf(built.status()) == Reason::kBusy) return false;
  return built;
}

void FollowedTable::NoteComparison(const std::string& why_unproven, bool scans) {
  unproven_comparison_ =
      why_unproven.empty()
          ? ""
          : fmt::format("the last comparison {} because {}",
                        scans ? "scanned it" : "relied on an earlier proof", why_unproven);
}

bool FollowedTable::IsProvenAt(absl::Time time) const {
  return state_ && state_->proven_at() >= time;
}

std::string FollowedTable::DescribeProof() const {
  if (state_->mark().doubt().empty()) return unproven_comparison_;
  return fmt::format("it is scanned because {}, unless max_age covers the {} since its last proof",
                     state_->mark().doubt(), RoughDuration(SteadyNow() - state_->proven_at()));
}

}  // namespace reckon
