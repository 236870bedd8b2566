#include "common/repair/table_work.h"

#include "common/base/text.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"

namespace reckon::repair {
namespace {

const char* NameOf(Skip::Why why) {
  constexpr std::array kNames = {"needs_delete", "inexact", "moved",    "locked",
                                 "foreign_key",  "refused", "unlisted", "unsure"};
  return kNames[static_cast<size_t>(why)];
}

// Passes rows on in batches, and counts them in the summary.
class Lister {
 public:
  Lister(const TableWork& work, v1::Summary& summary, const EventSink& sink)
      : work_(work), summary_(summary), sink_(sink) {
    batch_.mutable_rows()->set_table(summary.table());
  }

  absl::Status AddWritten(const Finding& finding) {
    if (finding.written == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(v1::Row row, work_.DescriptionOf(finding));
    row.set_written(true);
    CountWrites(row.change(), finding.written);
    return Add(std::move(row), finding.written);
  }

  absl::Status AddLeft(const Finding& finding, bool is_planned) {
    const uint64_t left = finding.write_count() - finding.written;
    if (left == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(v1::Row row, work_.DescriptionOf(finding));
    if (finding.skip) {
      v1::Failure& skipped = *row.mutable_skipped();
      skipped.set_reason(NameOf(finding.skip->why));
      skipped.set_message(ValidUtf8(finding.skip->message));
      skipped.set_retryable(finding.skip->is_transient());
      summary_.mutable_repair()->set_skipped(summary_.repair().skipped() + left);
    } else if (is_planned) {
      CountWrites(row.change(), left);
    }
    CountRows(row.change(), left, summary_);
    return Add(std::move(row), left);
  }

  absl::Status Flush() {
    if (std::exchange(bytes_, 0) == 0) return absl::OkStatus();
    absl::Status sent = sink_(batch_);
    batch_.mutable_rows()->clear_rows();
    return sent;
  }

 private:
  void CountWrites(v1::Change write, uint64_t rows) {
    v1::Repair& repair = *summary_.mutable_repair();
    if (write == v1::CHANGE_MISSING) repair.set_inserts(repair.inserts() + rows);
    if (write == v1::CHANGE_CHANGED) repair.set_updates(repair.updates() + rows);
    if (write == v1::CHANGE_EXTRA) repair.set_deletes(repair.deletes() + rows);
  }

  absl::Status Add(v1::Row row, uint64_t copies) {
    if (row.copies() > 0) row.set_copies(copies);
    bytes_ += row.ByteSizeLong();
    *batch_.mutable_rows()->add_rows() = std::move(row);
    return bytes_ < kDataFrameBytes ? absl::OkStatus() : Flush();
  }

  const TableWork& work_;
  v1::Summary& summary_;
  const EventSink& sink_;
  v1::ReconcileResponse batch_;
  size_t bytes_ = 0;
};

}  // namespace

void TableWork::GiveUp(const absl::Status& cause) {
  if (!cause.ok() && is_writable()) {
    *summary.mutable_failure() = ToFailure(cause);
    is_being_unblocked = false;
  }
}

absl::Status TableWork::Add(Finding finding, const v1::Row& description) {
  ASSIGN_OR_RETURN(finding.description, shelf.Put(description.SerializeAsString()));
  findings.push_back(std::move(finding));
  return absl::OkStatus();
}

absl::StatusOr<v1::Row> TableWork::DescriptionOf(const Finding& finding) const {
  ASSIGN_OR_RETURN(const std::string bytes, shelf.Copy(finding.description));
  v1::Row row;
  if (!row.ParseFromString(bytes)) return Fail(Reason::kDiskError, "a temporary file is damaged");
  if (finding.blocking == nullptr) return row;
  // What is wrong with it as of the applier's position, whatever the source holds now.
  row.set_blocks_replication(true);
  if (finding.is_delete()) row.set_change(v1::CHANGE_EXTRA);
  if (finding.states[kTarget].copies == 0) row.set_change(v1::CHANGE_MISSING);
  if (row.change() != v1::CHANGE_CHANGED) row.clear_columns();
  return row;
}

absl::Status FindingSorter::Note(const RowDescriber& describer, std::string_view key,
                                 std::string_view values) {
  ByteWriter order;
  describer.WriteOrder(key, values, order);
  const uint64_t index = sorter_.size();
  return sorter_.Add(order.view(), BytesOf(index));
}

absl::Status FindingSorter::Sort(std::deque<Finding>& findings) {
  std::vector<uint64_t> order;
  RETURN_IF_ERROR(sorter_.Drain([&](std::string_view index) {
    order.push_back(Load<uint64_t>(index.data()));
    return absl::OkStatus();
  }));
  if (order.size() != findings.size()) return absl::OkStatus();
  std::deque<Finding> sorted;
  for (const uint64_t index : order) sorted.push_back(std::move(findings[index]));
  findings = std::move(sorted);
  return absl::OkStatus();
}

absl::Status ReportWork(const TableWork& work, v1::Repair::Mode mode, const EventSink& sink) {
  v1::Summary summary = work.summary;
  summary.mutable_repair()->set_mode(mode);
  summary.clear_missing();
  summary.clear_extra();
  summary.clear_changed();
  summary.clear_unsettled();
  Lister lister(work, summary, sink);
  for (const auto* findings : {&work.written, &work.findings}) {
    for (const Finding& finding : *findings) RETURN_IF_ERROR(lister.AddWritten(finding));
  }
  for (const Finding& finding : work.findings)
    RETURN_IF_ERROR(lister.AddLeft(finding, mode == v1::Repair::MODE_PLAN && work.is_writable()));
  RETURN_IF_ERROR(lister.Flush());
  if (mode != v1::Repair::MODE_PLAN && summary.has_source() && !summary.partial())
    summary.set_target_rows(summary.target_rows() + summary.repair().inserts() -
                            summary.repair().deletes());
  summary.set_verdict(DifferingRows(summary) > 0 ? v1::VERDICT_DIFFERENT : v1::VERDICT_SAME);
  if (!summary.has_failure() && !work.caveat.ok()) MakeIncomplete(work.caveat, summary);
  if (summary.has_failure()) summary.set_verdict(v1::VERDICT_INCOMPLETE);
  return sink(ToEvent(std::move(summary)));
}

}  // namespace reckon::repair
