#include "common/report/report.h"

#include <cstring>
#include <utility>

#include "common/base/text.h"
#include "common/protocol/messages.h"

namespace reckon {

v1::Summary IncompleteSummary(std::string_view table, std::string_view peer,
                              const absl::Status& failure) {
  v1::Summary summary;
  summary.set_table(ValidUtf8(table));
  summary.set_peer(std::string(peer));
  MakeIncomplete(failure, summary);
  return summary;
}

void MakeIncomplete(const absl::Status& cause, v1::Summary& summary) {
  summary.set_verdict(v1::VERDICT_INCOMPLETE);
  *summary.mutable_failure() = ToFailure(cause);
}

v1::ReconcileResponse ToEvent(v1::Summary summary) {
  v1::ReconcileResponse event;
  *event.mutable_summary() = std::move(summary);
  return event;
}

v1::ReconcileResponse ProgressEvent(const std::string& table, const std::string& peer,
                                    v1::Progress::Phase phase, uint64_t done, uint64_t total) {
  v1::ReconcileResponse event;
  v1::Progress& progress = *event.mutable_progress();
  progress.set_table(table);
  progress.set_peer(peer);
  progress.set_phase(phase);
  progress.set_done(done);
  progress.set_total(total);
  return event;
}

absl::Status HoldEvent(const v1::ReconcileResponse& event, Tape& tape) {
  ByteWriter record;
  record.Sized(event.SerializeAsString());
  return tape.Append(record.view());
}

absl::Status ReplayEvents(const Tape& tape,
                          absl::FunctionRef<absl::Status(v1::ReconcileResponse&)> visit) {
  for (TapeReader records(tape); !records.done();) {
    ASSIGN_OR_RETURN(const std::string_view record, records.Next());
    v1::ReconcileResponse event;
    if (!event.ParseFromArray(record.data(), static_cast<int>(record.size())))
      return Fail(Reason::kDiskError, "a temporary file is damaged");
    RETURN_IF_ERROR(visit(event));
  }
  return absl::OkStatus();
}

void CountRows(v1::Change change, uint64_t rows, v1::Summary& summary) {
  if (change == v1::CHANGE_MISSING) summary.set_missing(summary.missing() + rows);
  if (change == v1::CHANGE_EXTRA) summary.set_extra(summary.extra() + rows);
  if (change == v1::CHANGE_CHANGED) summary.set_changed(summary.changed() + rows);
  if (change == v1::CHANGE_UNSETTLED) summary.set_unsettled(summary.unsettled() + rows);
}

uint64_t DifferingRows(const v1::Summary& summary) {
  return summary.missing() + summary.extra() + summary.changed();
}

std::string_view NameOf(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_SAME) return "same";
  return verdict == v1::VERDICT_DIFFERENT ? "different" : "incomplete";
}

std::string_view NameOf(v1::TableStatus::State state) {
  if (state == v1::TableStatus::STATE_READY) return "READY";
  if (state == v1::TableStatus::STATE_BUILDING) return "BUILDING";
  return state == v1::TableStatus::STATE_STALE ? "STALE" : "NONE";
}

std::string NameOf(v1::Job::State state) {
  return FoldCase(
      v1::Job::State_Name(v1::Job::State_IsValid(state) ? state : v1::Job::STATE_UNSPECIFIED)
          .substr(std::strlen("STATE_")));
}

std::string_view NameOf(v1::Change change) {
  if (change == v1::CHANGE_MISSING) return "missing";
  if (change == v1::CHANGE_EXTRA) return "extra";
  return change == v1::CHANGE_CHANGED ? "changed" : "unsettled";
}

}  // namespace reckon
