#include "client/output/run_report.h"

#include "client/output/csv_printer.h"
#include "client/output/jsonl_printer.h"
#include "client/output/progress_bar.h"
#include "client/output/text_printer.h"
#include "common/base/exhaustion.h"
#include "common/report/job_kind.h"

namespace reckon {
namespace {

// A repair that fails for any other reason, and sends no outcome, never got as far as writing.
bool MayHaveCutOff(Reason reason) {
  return reason == Reason::kCancelled || reason == Reason::kPeerUnavailable ||
         reason == Reason::kInterrupted || reason == Reason::kDiskError;
}

class RunReport {
 public:
  RunReport(Printer& printer, uint64_t limit) : printer_(printer), limit_(limit) {}

  RunNotes& notes() { return tally_.notes; }

  absl::Status Print(const v1::ReconcileResponse& event) {
    if (event.has_progress()) {
      progress_.Show(event.progress());
      return absl::OkStatus();
    }
    progress_.Hide();
    if (event.has_job()) Print(event.job());
    if (event.has_outcome()) Note(event.outcome());
    if (event.has_rows()) Print(event.rows());
    if (event.has_summary()) Print(event.summary());
    return FlushOutput();
  }

  ExitStatus Finish(absl::Status status) {
    progress_.Hide();
    if (tally_.same + tally_.different + tally_.incomplete == 0 && !tally_.notes.partial &&
        !tally_.notes.may_be_empty) {
      status.Update(Fail(Reason::kInternal, "nothing was compared"));
    }
    tally_.failed = !status.ok();
    if (tally_.failed) tally_.notes.is_plan = false;
    if (tally_.failed) Print(IncompleteSummary("", "", status));
    if (!open_repair_.empty() && MayHaveCutOff(ReasonOf(status)))
      PrintError("rows may have been written; to take any back: reckon undo --job " + open_repair_);
    printer_.Print(tally_);
    if (const absl::Status flushed = FlushOutput(); !flushed.ok() && status.ok()) {
      PrintError(MessageOf(flushed));
      return kExitIncomplete;
    }
    if (tally_.incomplete > 0) return kExitIncomplete;
    return tally_.different > 0 ? kExitDifferent : kExitSame;
  }

 private:
  void Print(const v1::Job& job) {
    printer_.Print(job);
    if (job.writing_case() == v1::Job::WRITING_NOT_SET) return;
    RunNotes& notes = tally_.notes;
    notes.is_plan = !MayWrite(job);
    notes.partial = !job.repair().job().empty();
    notes.may_be_empty = job.has_undo();
    if (job.repair().apply() && job.state() == v1::Job::STATE_RUNNING) open_repair_ = job.id();
    notes.undo_log = job.undo_log();
  }

  void Note(const v1::RepairOutcome& outcome) {
    RunNotes& notes = tally_.notes;
    open_repair_.clear();
    notes.undo_log = outcome.undo_log();
    notes.writing_time = absl::Seconds(outcome.writing_seconds());
    notes.moved_sequences = {outcome.moved_sequences().begin(), outcome.moved_sequences().end()};
    for (const std::string& warning : outcome.warnings()) PrintError(warning);
  }

  void Print(const v1::Rows& rows) {
    const uint64_t room = limit_ - printed_;
    printed_ += std::min<uint64_t>(room, rows.rows_size());
    if (std::cmp_less_equal(rows.rows_size(), room)) return printer_.Print(rows);
    if (room == 0) return;
    v1::Rows first = rows;
    first.mutable_rows()->DeleteSubrange(static_cast<int>(room),
                                         rows.rows_size() - static_cast<int>(room));
    printer_.Print(first);
  }

  void Print(const v1::Summary& summary) {
    printed_ = 0;
    printer_.Print(summary);
    tally_.notes.LeaveOut(summary.not_compared());
    if (!summary.not_replicated().empty())
      tally_.not_replicated.insert(SubjectOf(summary.table(), summary.peer()));
    if (summary.verdict() == v1::VERDICT_SAME) {
      ++tally_.same;
    } else if (summary.verdict() == v1::VERDICT_DIFFERENT) {
      ++tally_.different;
    } else {
      ++tally_.incomplete;
      FlushOutput().IgnoreError();
      const std::string subject = SubjectOf(summary.table(), summary.peer());
      PrintError(subject + (subject.empty() ? "" : ": ") + summary.failure().message());
    }
  }

  Printer& printer_;
  uint64_t limit_;
  // Of the current table.
  uint64_t printed_ = 0;
  ProgressBar progress_;
  Tally tally_;
  // The id of a job that writes, until its outcome has come.
  std::string open_repair_;
};

}  // namespace

ExitStatus ReportRun(const ReportOptions& options,
                     absl::FunctionRef<absl::Status(const EventSink&, RunNotes&)> run) {
  std::unique_ptr<Printer> printer = std::make_unique<TextPrinter>(options.is_undo);
  if (options.format == Format::kJsonl) printer = std::make_unique<JsonlPrinter>();
  if (options.format == Format::kCsv) printer = std::make_unique<CsvPrinter>();
  if (options.format == Format::kSummaryOnly) printer = std::make_unique<SummaryPrinter>();
  RunReport report(*printer, options.limit);
  const EventSink print = [&](const v1::ReconcileResponse& event) { return report.Print(event); };
  return report.Finish(UnlessExhausted([&] { return run(print, report.notes()); }));
}

}  // namespace reckon
