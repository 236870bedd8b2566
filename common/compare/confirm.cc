#include "common/compare/confirm.h"

#include <algorithm>

#include "common/protocol/limits.h"

namespace reckon {
namespace {

using Case = SuspectBatch::Case;
using Finding = SuspectBatch::Finding;
using Standing = Evidence::Standing;

// More than these are sampled a part at a time.
constexpr size_t kMaxSampledRows = 2000;
// A read that takes longer is scanning the table.
constexpr absl::Duration kMaxSampleTime = absl::Seconds(1);
constexpr absl::Duration kMinPause = absl::Milliseconds(5);
constexpr absl::Duration kUnsampledPause = absl::Milliseconds(50);
// Of samples between two rounds, so that rounds with no lag to wait for are not over in a blink.
constexpr absl::Duration kRoundGap = absl::Milliseconds(100);
// Doubles with each round.
constexpr absl::Duration kFirstWriterWait = absl::Milliseconds(250);

// Gives a finding to the cases that `applies` to, and takes them out.
template <typename Predicate>
void Close(SuspectBatch::Cases& open, Finding finding, Predicate applies) {
  std::erase_if(open, [&](Case* each) {
    if (std::invoke(applies, each->evidence)) each->finding = finding;
    return each->finding != Finding::kOpen;
  });
}

}  // namespace

absl::Status Confirmer::Add(const Suspect& suspect, bool proven) {
  RETURN_IF_ERROR(MakeRoomFor(suspect));
  if (proven && batch_.empty() && !shares_values_)
    return report_.Add(suspect.key, {suspect.source.copies}, {suspect.target.copies},
                       /*settled=*/true);
  batch_.Add(suspect, proven);
  return absl::OkStatus();
}

// The larger a batch, the more rows share its waits. Where there are none, smaller ones take less
// memory, and one of them is reported while the sides read the next.
absl::Status Confirmer::MakeRoomFor(const Suspect& suspect) {
  if (batch_.size() == options_.quiet_batch_rows) {
    // An old answer will do for the size of a batch, since Settle() asks again.
    if (!NeedsNoWait()) RETURN_IF_ERROR(watcher_.Relate());
    if (NeedsNoWait()) return Decide();
    RETURN_IF_ERROR(batch_.ReportSetAside(report_));
  }
  return batch_.HasRoomFor(suspect) ? absl::OkStatus() : Finish();
}

absl::Status Confirmer::Finish() {
  RETURN_IF_ERROR(Decide());
  return batch_.ReportSetAside(report_);
}

bool Confirmer::NeedsNoWait() const {
  const WaitPolicy& wait_policy = options_.wait_policy;
  return watcher_.IsQuiet() && !wait_policy.settle && wait_policy.wait_command.empty() &&
         wait_policy.heartbeat.empty();
}

absl::Status Confirmer::Decide() {
  const Cases open = batch_.Open();
  RETURN_IF_ERROR(Settle(open, /*insist=*/false));
  ASSIGN_OR_RETURN(const Cases hidden, FindHidden(open));
  RETURN_IF_ERROR(Settle(hidden, /*insist=*/true));
  cleared_ += std::ranges::count_if(open, [](const Case* each) {
    return each->finding == Finding::kCleared && !each->evidence.is_waived() &&
           !each->evidence.NeverDiffered();
  });
  RETURN_IF_ERROR(batch_.ReportSetAside(report_));
  if (shares_values_) RETURN_IF_ERROR(batch_.ReadValuesOfProven());
  batch_.SetAside();
  return absl::OkStatus();
}

absl::Status Confirmer::Settle(Cases open, bool insist) {
  if (open.empty()) return absl::OkStatus();
  const ReadMode mode{.insist = insist};
  RETURN_IF_ERROR(batch_.AskBoth(open, mode));
  RETURN_IF_ERROR(batch_.ReportSetAside(report_));
  const absl::Time start = options_.clock.now();
  RETURN_IF_ERROR(batch_.CollectBoth(open, mode));
  slow_reads_ = open.size() <= kMaxSampledRows && options_.clock.now() - start > kMaxSampleTime;
  NoteBasis(Basis::kReread);
  Close(open, Finding::kCleared,
        [](const Evidence& each) { return each.is_waived() || each.NeverDiffered(); });
  if (open.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(watcher_.Relate());
  if (NeedsNoWait()) {
    Close(open, Finding::kCleared, &Evidence::IsEqual);
    Close(open, Finding::kDrift, [](const Evidence&) { return true; });
    return absl::OkStatus();
  }
  ClearArrived(open);
  if (open.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(RunRounds(std::move(open), insist));
  NoteBasis(waiter_.basis());
  return absl::OkStatus();
}

absl::Status Confirmer::RunRounds(Cases open, bool insist) {
  const Clock& clock = options_.clock;
  const absl::Time deadline = clock.now() + options_.wait_policy.timeout;
  ReadMode mode{.writer_wait = kFirstWriterWait, .insist = insist};
  // By Role, from before the reads that begin the present spans, and the next ones.
  std::array marks = {watcher_.HeaderMark(kSource), watcher_.HeaderMark(kTarget)};
  std::array next_marks = {watcher_.WriteMark(kSource), watcher_.WriteMark(kTarget)};
  fruitless_rounds_ = 0;
  // The rounds read the target and then the source, and Settle() has already read the target.
  RETURN_IF_ERROR(ReadNext(kSource, open, mode, deadline));
  for (int number = 1; !open.empty(); ++number) {
    // Each round that a verdict needs gets the whole timeout, so any lag below it gives a verdict.
    const bool is_needed = number <= Evidence::kRoundsWithoutVersions;
    const auto end = [&] {
      return is_needed ? clock.now() + options_.wait_policy.timeout : deadline;
    };
    if (!is_needed && clock.now() >= deadline) break;
    const size_t before = open.size();
    const Basis basis = waiter_.basis();
    absl::Status read = ReadNext(kTarget, open, mode, end());
    if (read.ok()) read = ReadNext(kSource, open, mode, end());
    // The replica caught up in the earlier rounds, so the rows end as unsettled and not as lag.
    if (!is_needed && !read.ok() && clock.now() >= deadline &&
        (ReasonOf(read) == Reason::kReplicaBehind || ReasonOf(read) == Reason::kLagUnknown))
      break;
    RETURN_IF_ERROR(read);
    if (open.empty()) break;

    ASSIGN_OR_RETURN(const bool is_unchanged, watcher_.Recheck());
    Evidence::Round round{.follows = follows(),
                          .is_exact = basis > Basis::kSettle,
                          .was_sampled = !insist && !slow_reads_ && before <= kMaxSampledRows};
    for (const Role role : {kSource, kTarget}) {
      const std::string mark = watcher_.WriteMark(role);
      round.unwritten[role] = !mark.empty() && mark == marks[role];
      marks[role] = std::exchange(next_marks[role], mark);
    }
    // A round proves nothing if the sides changed roles, or a position was given up, during it.
    if (is_unchanged && basis == waiter_.basis()) Judge(open, round, open.size() < before);
    if (waiter_.basis() == Basis::kUnknown && open.size() == before) break;

    for (const absl::Time gap = clock.now() + kRoundGap; !open.empty() && clock.now() < gap;)
      RETURN_IF_ERROR(SampleAndPause(open, insist));
    mode.writer_wait = std::clamp(deadline - clock.now(), kFirstWriterWait,
                                  std::min(2 * mode.writer_wait, kMaxWriterWait));
  }
  ClearArrived(open);
  return absl::OkStatus();
}

void Confirmer::Judge(Cases& open, const Evidence::Round& round, bool cleared) {
  std::vector<Standing> standings;
  for (Case* each : open) standings.push_back(each->evidence.Judge(round));
  cleared = cleared || std::ranges::count(standings, Standing::kAgrees) > 0;
  fruitless_rounds_ = cleared ? 0 : fruitless_rounds_ + 1;
  // While some rows are still clearing, others may be about to: settling may have been too short
  // for them, or they may have changed and changed back. So only a fruitless round ends those.
  const bool takes_proof =
      round.is_exact || (waiter_.basis() == Basis::kSettle && fruitless_rounds_ > 0);
  const bool takes_repetition =
      takes_proof &&
      fruitless_rounds_ >= (round.was_sampled ? 1 : Evidence::kRoundsWithoutVersions);
  for (size_t i = 0; i < open.size(); ++i) {
    if (standings[i] == Standing::kAgrees) open[i]->finding = Finding::kCleared;
    if ((standings[i] == Standing::kDiffers && takes_proof) ||
        (standings[i] == Standing::kKeepsDiffering && takes_repetition))
      open[i]->finding = Finding::kDrift;
  }
  std::erase_if(open, [](const Case* each) { return each->finding != Finding::kOpen; });
}

void Confirmer::ClearArrived(Cases& open) const {
  Close(open, Finding::kCleared, [followers = follows()](const Evidence& each) {
    return each.is_waived() || each.HasArrived(followers);
  });
}

absl::Status Confirmer::ReadNext(Role role, Cases& open, ReadMode mode, absl::Time deadline) {
  if (open.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(waiter_.Await(role, deadline, [&] { return SampleAndPause(open, mode.insist); }));
  ClearArrived(open);
  // A commit can show on a follower before it does on its leader, so the leader's writers must end.
  if (!waiter_.Follows(Other(role))) mode.writer_wait = absl::ZeroDuration();
  RETURN_IF_ERROR(batch_.Read(role, open, mode));
  ClearArrived(open);
  return absl::OkStatus();
}

absl::Status Confirmer::SampleAndPause(const Cases& open, bool insist) {
  const Clock& clock = options_.clock;
  if (insist || slow_reads_ || (!has_key() && open.size() > kMaxSampledRows))
    return clock.sleep(kUnsampledPause);
  Cases sampled;
  const std::array<bool, 2> followers = follows();
  for (size_t left = open.size(); left > 0 && sampled.size() < kMaxSampledRows; --left) {
    Case* const each = open[next_sampled_++ % open.size()];
    if (!each->evidence.HasArrived(followers)) sampled.push_back(each);
  }
  if (sampled.empty()) return clock.sleep(kMinPause);
  const absl::Time start = clock.now();
  RETURN_IF_ERROR(batch_.ReadBoth(sampled, {.kind = ReadMode::Kind::kSample}));
  // Each database is left alone for at least half of the time.
  return clock.sleep(std::max(kMinPause, clock.now() - start));
}

absl::StatusOr<Confirmer::Cases> Confirmer::FindHidden(const Cases& cases) {
  Cases hidden;
  for (const Role role : {kTarget, kSource}) {
    Cases vanished;
    std::ranges::copy_if(cases, std::back_inserter(vanished), [role](const Case* each) {
      return each->finding != Finding::kOpen && each->evidence.HasVanished(role);
    });
    RETURN_IF_ERROR(batch_.Read(role, vanished, {.kind = ReadMode::Kind::kSample, .insist = true}));
    for (Case* each : vanished) {
      if (each->evidence.HasVanished(role)) continue;
      each->evidence.Forget();
      each->finding = Finding::kOpen;
      hidden.push_back(each);
    }
  }
  return hidden;
}

}  // namespace reckon
