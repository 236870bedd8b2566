#include "common/repair/repair.h"

#include <absl/synchronization/mutex.h>

#include <set>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/workers.h"
#include "common/repair/applier.h"
#include "common/repair/ordering.h"
#include "common/repair/script.h"
#include "common/repair/sequence_catch_up.h"
#include "common/repair/sequences.h"
#include "common/repair/table_repair.h"
#include "common/repair/unblocking.h"
#include "common/repair/undo_log.h"

namespace reckon::repair {
namespace {

using Mode = Options::Mode;

// A row that changes under the repair is confirmed and written again, this many times in all.
constexpr int kMaxRounds = 3;

absl::Status BeforeWriting(const absl::Status& status) {
  return Within("nothing was written", status);
}

// Takes all tables through each step together, since foreign keys order the writes across tables.
class RepairRun final : private CommitGuard {
 public:
  RepairRun(RepairContext& context, std::span<const TableToRepair> tables, RunResult& result)
      : context_(context),
        options_(context.options),
        writer_(context.target.writer),
        result_(result) {
    for (const TableToRepair& table : tables)
      tables_.emplace_back(context, table, work_.emplace_back(context.target.pool));
  }

  absl::Status Run() {
    return Attempt([this] { return TakeSteps(); });
  }

  absl::Status Report(const EventSink& sink) {
    const auto mode =
        options_.mode == Mode::kApply ? v1::Repair::MODE_APPLY : v1::Repair::MODE_PLAN;
    ExplainHowToResume(work_);
    for (TableRepair& table : tables_) {
      if (options_.sequences == nullptr) table.NoteLaggingSequences();
      RETURN_IF_ERROR(ReportWork(table.work(), mode, sink));
    }
    return absl::OkStatus();
  }

 private:
  // A step that runs out of memory may leave any table's findings incomplete, and the writer
  // within a transaction. The writer is not used again, so that transaction is never committed.
  absl::Status Attempt(absl::FunctionRef<absl::Status()> step) {
    bool has_returned = false;
    absl::Status status = UnlessExhausted([&] {
      absl::Status returned = step();
      has_returned = true;
      return returned;
    });
    if (has_returned) return status;
    for (TableWork& work : work_) work.GiveUp(status);
    return status;
  }

  absl::Status TakeSteps() {
    InParallel(tables_.size(), options_.jobs, [&](size_t i) { tables_[i].Compare(); });
    RETURN_IF_ERROR(BeforeWriting(CheckSize(context_.write_count, 0)));
    context_.can_unblock = CanUnblock(work_);
    if (!options_.deletes) HoldBackPlaceholders(work_);
    RETURN_IF_ERROR(CheckEach(&TableRepair::CheckReplication));
    ASSIGN_OR_RETURN(std::vector<RowWrite> writes, Plan());
    RETURN_IF_ERROR(CheckEach(&TableRepair::CheckDeletes));
    if (options_.mode == Mode::kPlan) return absl::OkStatus();
    const auto is_two_way = [](const TableWork& work) {
      return work.target && work.target->stays_local;
    };
    if (!writes.empty() && std::ranges::any_of(work_, is_two_way))
      RETURN_IF_ERROR(BeforeWriting(writer_.KeepWritesLocal()));
    if (options_.mode == Mode::kScript) return Script(writes);
    return writes.empty() ? absl::OkStatus() : WriteLogged(std::move(writes));
  }

  absl::Status CheckEach(absl::Status (TableRepair::*check)()) {
    for (TableRepair& table : tables_)
      RETURN_IF_ERROR(BeforeWriting(Within(table.work().summary.table(), (table.*check)())));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<RowWrite>> Plan() {
    std::vector<RowWrite> writes;
    uint64_t bytes = 0;
    for (TableRepair& table : tables_) {
      const size_t known = writes.size();
      table.Plan(writes);
      for (const RowWrite& write : std::span(writes).subspan(known))
        bytes += std::max(write.before.size(), write.after.size());
      RETURN_IF_ERROR(CheckSize(0, bytes));
    }
    return writes;
  }

  absl::Status Script(std::span<const RowWrite> writes) {
    StopConditions conditions;
    for (const RowWrite& write : writes) {
      if (write.finding->blocking == nullptr || conditions.contains(write.table)) continue;
      TableRepair& table = TableOf(write);
      ASSIGN_OR_RETURN(conditions[write.table],
                       Within("a script has to check that replication has not moved on",
                              writer_.ApplierStandsStill(table.work().stopped->applier)));
      // The condition describes the applier as it is now, which must be as it was compared.
      RETURN_IF_ERROR(table.CheckStillStopped());
    }
    return WriteScript(writer_, OrderWrites(writes), work_, conditions, options_.script);
  }

  absl::Status WriteLogged(std::vector<RowWrite> writes) {
    absl::StatusOr<UndoLogWriter> log =
        UndoLogWriter::Create(options_.undo_log, writer_.dialect().identity);
    RETURN_IF_ERROR(BeforeWriting(Within("the undo log (see --undo-log)", log.status())));
    log_ = *std::move(log);
    // From here on the caller hears of the log, however the run ends.
    result_.has_undo_log = true;
    absl::Status status = Attempt([&] { return WriteRounds(std::move(writes)); });
    const absl::StatusOr<bool> kept = log_->Finish();
    result_.has_undo_log = kept.value_or(true);
    status.Update(kept.status());
    return status;
  }

  absl::Status WriteRounds(std::vector<RowWrite> writes) {
    Applier applier(writer_, *this, context_.target.pool, context_.progress, context_.stop);
    for (int round = 1; !writes.empty(); ++round) {
      const absl::Time start = SteadyNow();
      const absl::Status applied = applier.Apply(OrderWrites(writes));
      result_.writing_time += SteadyNow() - start;
      MoveSequences(writes);
      RETURN_IF_ERROR(applied);
      InParallel(tables_.size(), options_.jobs, [&](size_t i) { tables_[i].CompareAgain(); });
      // A table whose replication has stopped is not compared again, so it has no second round.
      if (round == kMaxRounds || context_.can_unblock) break;
      ASSIGN_OR_RETURN(writes, Plan());
    }
    return absl::OkStatus();
  }

  void MoveSequences(std::span<const RowWrite> writes) {
    SequenceMoves moves;
    for (const RowWrite& write : writes) {
      if (write.finding->written > 0) moves.Add(write);
    }
    for (const SequenceMove& move : moves.List()) RunAndNote(writer_, move, result_);
  }

  TableRepair& TableOf(const RowWrite& write) {
    return *std::ranges::find_if(tables_, [&](const TableRepair& each) {
      return each.work().target && &*each.work().target == write.table;
    });
  }

  absl::StatusOr<std::vector<const RowWrite*>> FindOutdated(std::span<const RowWrite* const> writes,
                                                            const std::stop_token& stop) override {
    return TableOf(*writes.front()).FindOutdated(writes, stop);
  }

  absl::Status BeforeCommit(std::span<const PendingWrite> rows) override {
    std::set<const TargetTable*> checked;
    for (const PendingWrite& row : rows) {
      if (row.write->finding->blocking != nullptr && checked.insert(row.write->table).second)
        RETURN_IF_ERROR(TableOf(*row.write).CheckStillStopped());
    }
    return log_->Add(rows);
  }

  RepairContext& context_;
  const Options& options_;
  Writer& writer_;
  RunResult& result_;
  // One of each for each table.
  std::deque<TableWork> work_;
  std::deque<TableRepair> tables_;
  std::optional<UndoLogWriter> log_;
};

}  // namespace

RowList RowList::Of(ListedRows listed, bool is_whole) {
  // The suspects point into a std::set, whose elements stay in place when it is moved.
  std::optional<std::vector<Suspect>> suspects = listed.suspects();
  return {std::move(listed.listing), std::move(suspects), is_whole};
}

RunResult Repair(std::span<const TableToRepair> tables, const Target& target,
                 const Options& options, const EventSink& sink, const std::stop_token& stop) {
  absl::Mutex mutex;
  const EventSink progress = [&](const v1::ReconcileResponse& event) {
    absl::MutexLock lock(&mutex);
    return event.has_progress() ? sink(event) : absl::OkStatus();
  };
  RepairContext context{target, options, progress, stop};
  RunResult result;
  RepairRun run(context, tables, result);
  result.status = run.Run();
  CatalogFindings findings;
  if (options.sequences != nullptr && result.status.ok())
    findings = CatchUpSequences(target, options, stop, result);
  const EventSink annotate = [&](const v1::ReconcileResponse& event) {
    if (!event.has_summary()) return sink(event);
    v1::Summary summary = event.summary();
    findings.Annotate(summary);
    return sink(ToEvent(std::move(summary)));
  };
  // The caller has to hear of the undo log, even if the rows cannot be listed.
  result.status.Update(UnlessExhausted([&] { return run.Report(annotate); }));
  result.status.Update(findings.ReportDatabase("", sink));
  return result;
}

}  // namespace reckon::repair
