#include "common/compare/stopped_confirmer.h"

#include <algorithm>

#include "common/base/units.h"
#include "common/protocol/limits.h"
#include "common/row/format.h"
#include "common/source/applier_log.h"

namespace reckon {
namespace {

using Finding = SuspectBatch::Finding;
using Remedy = BlockingRow::Remedy;

// A commit can show on a replica before it does on its source. Writers that are still open after
// this time leave their rows unsettled.
constexpr absl::Duration kWriterWait = absl::Milliseconds(500);

// What is wrong with the row as of the applier's position, whatever the sides hold now.
v1::Change ChangeOf(Conflict conflict, const RowFacts& row, Role follower) {
  if (!row.knows_all_changes && conflict != Conflict::kStray) return v1::CHANGE_UNSETTLED;
  if (conflict == Conflict::kHoldsValue && row.leader_has_it && row.fate != Fate::kCreated)
    return v1::CHANGE_CHANGED;
  return (conflict == Conflict::kMissing) == (follower == kTarget) ? v1::CHANGE_MISSING
                                                                   : v1::CHANGE_EXTRA;
}

std::string_view Describe(Conflict conflict) {
  if (conflict == Conflict::kMissing) return "which the next change needs and the replica lacks";
  return conflict == Conflict::kStray
             ? "which the replica has before the change that inserts it"
             : "which holds a unique value that the next change gives to another row";
}

}  // namespace

absl::Status StoppedConfirmer::Add(const Suspect& suspect) {
  if (!unreadable_.empty() && !stop_.conflicts.contains(suspect.key)) return absl::OkStatus();
  if (!batch_.HasRoomFor(suspect) || batch_.size() == kMaxTokensPerRequest)
    RETURN_IF_ERROR(Finish());
  batch_.Add(suspect, /*proven=*/false);
  return absl::OkStatus();
}

absl::Status StoppedConfirmer::Finish() {
  const SuspectBatch::Cases cases = batch_.Open();
  if (cases.empty()) return absl::OkStatus();
  // The applier's position was read before these reads, and the log is read after them. So each
  // write that one side shows and the other does not is in that stretch of the log.
  for (const Role role : {stop_.follower, Other(stop_.follower)})
    RETURN_IF_ERROR(batch_.Read(role, cases, {.writer_wait = kWriterWait, .insist = true}));
  ASSIGN_OR_RETURN(const std::vector<Fate> fates, ReadFates(cases));
  for (size_t i = 0; i < cases.size(); ++i) Judge(*cases[i], fates[i]);
  return batch_.Report(report_);
}

absl::StatusOr<std::vector<Fate>> StoppedConfirmer::ReadFates(const SuspectBatch::Cases& cases) {
  std::vector<Fate> fates(cases.size());
  const v1::Applier& applier = stop_.applier.applier();
  // A table that blocks the applier is worth another try, since its remedy may depend on the log.
  if (stop_.conflicts.empty() && history_.HasLongBacklog(replica_name(), applier))
    gap_ = TooLongBacklog();
  if (!unreadable_.empty() || !gap_.empty()) return fates;
  v1::Diagnose question;
  *question.mutable_fates()->mutable_applier() = stop_.applier;
  for (const SuspectBatch::Case* each : cases)
    question.mutable_fates()->add_key_hashes(HashOfKey(each->evidence.key()));
  Side& leader = sides_[Other(stop_.follower)];
  ASSIGN_OR_RETURN(const v1::Diagnosis answer, leader.Diagnose(std::move(question)));
  unreadable_ = answer.obstacle();
  gap_ = answer.gap();
  if (gap_ == TooLongBacklog()) history_.NoteLongBacklog(replica_name(), applier);
  if (!unreadable_.empty() || !gap_.empty()) return fates;
  if (answer.fates().size() != fates.size())
    return leader.shards().front().Blame("did not give the fate of each key");
  std::ranges::transform(answer.fates(), fates.begin(), [](char byte) {
    return std::min(static_cast<Fate>(byte), Fate::kDependent);
  });
  return fates;
}

void StoppedConfirmer::Judge(SuspectBatch::Case& each, Fate fate) {
  const Evidence& seen = each.evidence;
  const CurrentRow& leaders = seen.last_read(Other(stop_.follower));
  const auto logged = stop_.logged_rows.find(seen.key());
  const RowFacts row{
      .fate = fate,
      .knows_all_changes = unreadable_.empty() && gap_.empty(),
      .is_steady = !leaders.unsteady && !seen.last_read(stop_.follower).unsteady,
      .leader_has_it = leaders.copies > 0,
      .sides_agree = seen.IsEqual(),
      .logged_row = logged == stop_.logged_rows.end() ? std::string_view() : logged->second};
  if (const auto conflict = stop_.conflicts.find(seen.key()); conflict != stop_.conflicts.end()) {
    findings_.rows.push_back(Prescribe(seen.key(), conflict->second, row));
    each.finding = Finding::kDrift;
    each.blocks_as = ChangeOf(conflict->second, row, stop_.follower);
    return;
  }
  const LogVerdict verdict = JudgeByLog(row);
  if (verdict == LogVerdict::kLags) ++lagging_;
  if (verdict == LogVerdict::kDrifted) each.finding = Finding::kDrift;
  // Without the log nothing is known of any row, and the whole backlog would be listed.
  if (verdict == LogVerdict::kAgrees || verdict == LogVerdict::kLags || seen.is_waived() ||
      !unreadable_.empty())
    each.finding = Finding::kCleared;
}

std::string StoppedConfirmer::DescribeBlockingRows() const {
  const BlockingRow& first = findings_.rows.front();
  std::string text =
      fmt::format("it is blocked by the row {}, {}", DescribeKey(report_.schema(), first.key),
                  Describe(stop_.conflicts.at(first.key)));
  if (findings_.rows.size() > 1)
    text += fmt::format(", and by {} more", FormatCount(findings_.rows.size() - 1));
  const auto unsure = std::ranges::find(findings_.rows, Remedy::kNone, &BlockingRow::remedy);
  if (unsure != findings_.rows.end()) {
    return text + fmt::format("; a repair cannot mend {}, since {}",
                              DescribeKey(report_.schema(), unsure->key), unsure->doubt);
  }
  const bool deletes =
      std::ranges::count(findings_.rows, Remedy::kRemove, &BlockingRow::remedy) > 0;
  return text + fmt::format("; a repair{} unblocks it", deletes ? " with --delete" : "");
}

absl::Status StoppedConfirmer::Explain() const {
  const v1::Applier& applier = stop_.applier.applier();
  std::string text = MessageOf(StoppedFailure(replica_name(), applier));
  if (!findings_.rows.empty()) {
    text += "; " + DescribeBlockingRows();
  } else if (stop_.search_gap.empty()) {
    text += "; no row of this table was found to block it";
  } else if (stop_.search_gap != unreadable_) {
    text += "; " + stop_.search_gap;
  }
  if (!unreadable_.empty()) text += "; " + unreadable_;
  if (!gap_.empty()) text += "; lag cannot be told from drift, since " + gap_;
  if (lagging_ > 0)
    text += fmt::format("; rows that only lag are left out ({})", FormatCount(lagging_));
  // The error stays after its cause is gone, as it does right after a repair.
  if (findings_.rows.empty() && stop_.search_gap.empty() &&
      applier.state() == v1::Applier::STATE_FAILED)
    text += "; once the cause is gone, " + stop_.applier.how_to_resume();
  return MakeFailure(Reason::kReplicationStopped, text);
}

}  // namespace reckon
