#include "common/report/report.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"
#include "common/row/format.h"

namespace reckon {

RowReport::RowReport(const RowDescriber& describer, PagePool& pool, const EventSink& sink,
                     v1::Summary& summary)
    : describer_(describer),
      sink_(sink),
      summary_(summary),
      keyless_rows_(pool),
      columns_(describer.schema()) {
  summary.set_rules_id(describer.schema().Id());
  batch_.mutable_rows()->set_table(summary.table());
  batch_.mutable_rows()->set_peer(summary.peer());
}

absl::Status RowReport::Add(std::string_view key, const CurrentRow& source,
                            const CurrentRow& target, bool settled) {
  v1::Row row = describer_.Describe(key, source, target);
  if (!settled) row.set_change(v1::CHANGE_UNSETTLED);
  if (settled && describer_.has_key() && std::max(source.copies, target.copies) > 1) {
    return Fail(Reason::kDuplicateKey, "the key {} is on more than one shard of the {}",
                DescribeKey(describer_.schema(), key), source.copies > 1 ? "source" : "target");
  }
  if (settled && !row.columns().empty()) columns_.Add(source.values, target.values);
  if (describer_.has_key()) return Emit(std::move(row));
  ByteWriter order;
  describer_.WriteOrder(key, std::max(source.values, target.values), order);
  return keyless_rows_.Add(order.view(), row.SerializeAsString());
}

absl::Status RowReport::AddBlocking(std::string_view key, const CurrentRow& source,
                                    const CurrentRow& target, v1::Change change) {
  v1::Row row = describer_.Describe(key, source, target);
  row.set_change(change);
  row.set_blocks_replication(true);
  if (change != v1::CHANGE_CHANGED) row.clear_columns();
  return Emit(std::move(row));
}

absl::Status RowReport::Finish() {
  RETURN_IF_ERROR(keyless_rows_.Drain([this](std::string_view record) {
    v1::Row row;
    if (row.ParseFromArray(record.data(), static_cast<int>(record.size()))) {
      return Emit(std::move(row));
    }
    return Fail(Reason::kDiskError, "a temporary file is damaged");
  }));
  columns_.Finish(summary_);
  return Flush();
}

absl::Status RowReport::Emit(v1::Row row) {
  CountRows(row.change(), std::max<uint64_t>(row.copies(), 1), summary_);
  batch_bytes_ += row.ByteSizeLong();
  *batch_.mutable_rows()->add_rows() = std::move(row);
  return batch_bytes_ < kDataFrameBytes ? absl::OkStatus() : Flush();
}

absl::Status RowReport::Flush() {
  if (std::exchange(batch_bytes_, 0) == 0) return absl::OkStatus();
  absl::Status sent = sink_(batch_);
  batch_.mutable_rows()->clear_rows();
  return sent;
}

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
