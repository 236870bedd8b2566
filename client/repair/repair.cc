#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>

#include "client/commands.h"
#include "client/diff/table_diff.h"
#include "client/repair/ordering.h"
#include "client/repair/script.h"
#include "client/repair/sequences.h"
#include "client/repair/table_repair.h"
#include "client/repair/undo_log.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

// A row that has moved is confirmed and written again, this many times in all.
constexpr int kMaxRounds = 3;

std::string NewLogName() {
  return fmt::format("reckon-undo-{}-{}.log",
                     absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()), getpid());
}

class Repair final : private Witness {
 public:
  Repair(RepairContext& context, std::span<const TableTask> tasks, uint64_t jobs, RunNotes& notes)
      : context_(context), options_(context.options), tasks_(tasks), jobs_(jobs), notes_(notes) {
    for (const TableTask& task : tasks) tables_.emplace_back(context, task, work_.emplace_back());
  }

  void Compare(const EarlierReport* earlier) {
    InParallel(tables_.size(), jobs_, [&](size_t i) { tables_[i].Compare(earlier); });
  }

  // Whatever stops it before its first write also leaves the plan unfinished.
  absl::Status Run() {
    RETURN_IF_ERROR(BeforeWriting(CheckSize(context_.changes, 0)));
    RETURN_IF_ERROR(CheckEach(&TableRepair::CheckReplication));
    ASSIGN_OR_RETURN(std::vector<Change> changes, Plan());
    RETURN_IF_ERROR(CheckEach(&TableRepair::CheckDeletes));
    if (!options_.apply && options_.script.empty()) return absl::OkStatus();
    const auto is_two_way = [](const TableWork& work) {
      return work.target && work.target->stays_local;
    };
    if (!changes.empty() && std::ranges::any_of(work_, is_two_way))
      RETURN_IF_ERROR(BeforeWriting(context_.writer.KeepWritesLocal()));
    if (!options_.apply) {
      RETURN_IF_ERROR(WriteScript(options_.script, context_.writer, Order(changes), work_));
      if (options_.script != "-") notes_.script = options_.script;
      return absl::OkStatus();
    }
    return changes.empty() ? absl::OkStatus() : WriteLogged(std::move(changes));
  }

  absl::Status Report(const EventSink& sink) {
    for (size_t i = 0; i < work_.size(); ++i) {
      // Only what is written counts towards the verdict of a repair.
      if (work_[i].is_writable())
        AddLaggingSequences(context_.databases, tasks_[i], work_[i].summary).IgnoreError();
      RETURN_IF_ERROR(ReportWork(
          work_[i], options_.apply ? v1::Repair::MODE_APPLY : v1::Repair::MODE_PLAN, sink));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status BeforeWriting(const absl::Status& status) {
    return Within("nothing was written", status);
  }

  absl::Status CheckEach(absl::Status (TableRepair::*check)()) {
    for (TableRepair& table : tables_)
      RETURN_IF_ERROR(BeforeWriting(Within(table.work().summary.table(), (table.*check)())));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Change>> Plan() {
    std::vector<Change> changes;
    uint64_t bytes = 0;
    for (TableRepair& table : tables_) {
      const size_t known = changes.size();
      table.Plan(changes);
      for (const Change& change : std::span(changes).subspan(known))
        bytes += std::max(change.before.size(), change.after.size());
      RETURN_IF_ERROR(CheckSize(0, bytes));
    }
    return changes;
  }

  absl::Status WriteLogged(std::vector<Change> changes) {
    const std::string path = options_.undo_log.empty() ? NewLogName() : options_.undo_log;
    absl::StatusOr<UndoLogWriter> log =
        UndoLogWriter::Create(path, context_.writer.dialect().identity);
    RETURN_IF_ERROR(BeforeWriting(Within("the undo log (see --undo-log)", log.status())));
    log_ = *std::move(log);
    absl::Status status = WriteRounds(std::move(changes));
    const absl::StatusOr<bool> kept = log_->Finish();
    if (kept.value_or(true)) notes_.undo_log = path;
    status.Update(kept.status());
    return status;
  }

  absl::Status WriteRounds(std::vector<Change> changes) {
    Applier applier(context_.writer, *this, context_.databases.pool(), context_.progress,
                    context_.stop);
    for (int round = 1; !changes.empty(); ++round) {
      const absl::Time start = SteadyNow();
      const absl::Status applied = applier.Apply(Order(changes));
      notes_.writing_time += SteadyNow() - start;
      MoveSequences(changes);
      RETURN_IF_ERROR(applied);
      InParallel(tables_.size(), jobs_, [&](size_t i) { tables_[i].CompareAgain(); });
      if (round == kMaxRounds) break;
      ASSIGN_OR_RETURN(changes, Plan());
    }
    return absl::OkStatus();
  }

  // One that cannot be moved still lags, and is listed in the report as such.
  void MoveSequences(std::span<const Change> changes) {
    SequenceMoves moves;
    for (const Change& change : changes) {
      if (change.finding->written > 0) moves.Add(change);
    }
    for (const SequenceMove& move : moves.List()) {
      const absl::StatusOr<bool> moved = RunMove(context_.writer, move);
      if (!moved.ok())
        PrintError(
            fmt::format("sequence {} was not moved: {}", move.sequence, MessageOf(moved.status())));
      if (moved.value_or(false)) notes_.moved_sequences[move.sequence] = move.past;
    }
  }

  absl::StatusOr<std::vector<const Change*>> FindOutdated(std::span<const Change* const> changes,
                                                          const std::stop_token& stop) override {
    const auto table = std::ranges::find_if(tables_, [&](const TableRepair& each) {
      return each.work().target && &*each.work().target == changes.front()->table;
    });
    return table->FindOutdated(changes, stop);
  }

  absl::Status BeforeCommit(std::span<const Written> rows) override { return log_->Add(rows); }

  RepairContext& context_;
  const RepairOptions& options_;
  std::span<const TableTask> tasks_;
  uint64_t jobs_;
  RunNotes& notes_;
  // One of each for each task.
  std::deque<TableWork> work_;
  std::deque<TableRepair> tables_;
  std::optional<UndoLogWriter> log_;
};

// Keeps the tasks of the tables that the report has rows for.
absl::Status KeepListed(const EarlierReport& earlier, Selection& selection) {
  std::vector<TableTask>& tasks = selection.tasks;
  std::erase_if(tasks, [&](const TableTask& task) { return NameInReport(earlier, task).empty(); });
  std::set<std::string> names;
  for (const TableTask& task : tasks) names.insert(NameInReport(earlier, task));
  for (const std::string& table : earlier.OtherTables(names)) {
    if (!selection.is_narrowed)
      return Fail(Reason::kTableMissing, "the report is about {}, which is not among the tables",
                  Quoted(table));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunRepair(const DiffOptions& comparison, const RepairOptions& options,
                       const EventSink& sink, RunNotes& notes, const std::stop_token& stop) {
  std::optional<EarlierReport> earlier;
  if (!comparison.earlier_report.empty()) {
    ASSIGN_OR_RETURN(earlier, EarlierReport::Load(comparison.earlier_report, stop));
  }
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Writer> writer,
      Within("target", OpenWriter(comparison.urls[kTarget], {.fire_triggers = options.fire_triggers,
                                                             .stop = stop,
                                                             .only_plans = !options.apply})));
  if (const std::string& obstacle = writer->dialect().read_only; options.apply && !obstacle.empty())
    return Fail(Reason::kAccessDenied, "the target {}", obstacle);
  DiffOptions vouched = comparison;
  vouched.settings.wait_policy.assume_drained = options.assume_drained;
  DatabasePair databases(vouched, stop);
  ASSIGN_OR_RETURN(Selection selection, databases.Select());
  notes.left_out = std::move(selection.left_out);
  notes.partial = earlier.has_value();
  if (earlier) RETURN_IF_ERROR(KeepListed(*earlier, selection));

  absl::Mutex mutex;
  const EventSink progress = [&](const v1::ReconcileResponse& event) {
    absl::MutexLock lock(&mutex);
    return event.has_progress() ? sink(event) : absl::OkStatus();
  };
  RepairContext context{databases, options, *writer, progress, stop};
  Repair repair(context, selection.tasks, comparison.jobs, notes);
  repair.Compare(earlier ? &*earlier : nullptr);
  absl::Status status = repair.Run();
  notes.is_plan = !options.apply && options.script.empty() && status.ok();
  status.Update(repair.Report(sink));
  return status;
}

}  // namespace reckon
