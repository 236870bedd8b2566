#include "client/diff/diff.h"

#include <absl/synchronization/mutex.h>

#include "client/diff/catalog_sources.h"
#include "client/diff/rules_id.h"
#include "client/diff/table_diff.h"
#include "common/base/text.h"
#include "common/base/workers.h"

namespace reckon {
namespace {

// Passes on the events of tables that run side by side, as if they had run in turn. Thread-safe.
class InOrder {
 public:
  InOrder(size_t tables, PagePool& pool, const EventSink& sink) : sink_(sink), ended_(tables) {
    while (held_.size() < tables) held_.emplace_back(pool);
  }

  absl::Status Add(size_t table, const v1::ReconcileResponse& event) {
    absl::MutexLock lock(&mutex_);
    if (table == current_) {
      status_.Update(sink_(event));
    } else if (!event.has_progress()) {
      status_.Update(HoldEvent(event, held_[table]));
    }
    ended_[table] = event.has_summary();
    while (current_ < ended_.size() && ended_[current_] && ++current_ < ended_.size())
      status_.Update(Release(held_[current_]));
    return status_;
  }

  absl::Status status() const {
    absl::MutexLock lock(&mutex_);
    return status_;
  }

 private:
  absl::Status Release(Tape& tape) const {
    RETURN_IF_ERROR(
        ReplayEvents(tape, [this](v1::ReconcileResponse& event) { return sink_(event); }));
    tape.Clear();
    return absl::OkStatus();
  }

  const EventSink& sink_;
  mutable absl::Mutex mutex_;
  std::vector<Tape> held_ ABSL_GUARDED_BY(mutex_);
  std::vector<bool> ended_ ABSL_GUARDED_BY(mutex_);
  size_t current_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

// Compares only the rows that an earlier report lists, if it lists all that differed and the table
// has no `min_rows` to be counted against. Otherwise it compares the whole table.
v1::Summary DiffAgain(DatabasePair& databases, const TableTask& task,
                      const std::optional<EarlierReport>& earlier, const EventSink& sink) {
  const bool by_key =
      earlier && task.settings.min_rows == 0 && earlier->IsWhole(NameInReport(*earlier, task));
  const ListedRows listed = by_key ? ListRows(databases, task, *earlier) : ListedRows();
  return DiffTable(databases, task, {listed.suspects()}, sink);
}

// Takes out the tables that the report found the same under the present rules. Returns their
// number.
size_t PassOverSame(const EarlierReport& earlier, const CatalogFindings& findings,
                    DatabasePair& databases, uint64_t jobs, std::vector<TableTask>& tasks) {
  std::vector<std::string> rules_ids(tasks.size());
  InParallel(tasks.size(), jobs, [&](size_t i) {
    const std::string label = ValidUtf8(tasks[i].label);
    if (earlier.WasSame(label) && !findings.HasFaults(label))
      rules_ids[i] = RulesId(databases.Plan(tasks[i]), tasks[i].settings);
  });
  std::vector<TableTask> all = std::exchange(tasks, {});
  for (size_t i = 0; i < all.size(); ++i) {
    if (!earlier.HasRules(ValidUtf8(all[i].label), rules_ids[i]))
      tasks.push_back(std::move(all[i]));
  }
  return all.size() - tasks.size();
}

}  // namespace

absl::Status RunDiff(const DiffOptions& options, const EventSink& sink, RunNotes& notes,
                     const std::stop_token& stop) {
  std::optional<EarlierReport> earlier;
  if (!options.earlier_report.empty()) {
    ASSIGN_OR_RETURN(earlier, EarlierReport::Load(options.earlier_report, stop));
  }
  DatabasePair databases(options, stop);
  ASSIGN_OR_RETURN(Selection selection, databases.Select());
  notes = {std::move(selection.left_out), earlier.has_value()};
  std::vector<TableTask>& tasks = selection.tasks;
  const CatalogFindings findings = InspectCatalogs(CatalogSourcesOf(databases, tasks, options),
                                                   {options.definitions, options.sequences});
  notes.LeaveOut(findings.not_compared);
  const size_t passed_over =
      earlier ? PassOverSame(*earlier, findings, databases, options.jobs, tasks) : 0;
  if (passed_over > 0)
    notes.left_out.push_back(fmt::format("the tables that were the same before ({})", passed_over));

  InOrder output(tasks.size(), databases.pool(), sink);
  InParallel(tasks.size(), options.jobs, [&](size_t i) {
    const EventSink own = [&output, i](const v1::ReconcileResponse& event) {
      return output.Add(i, event);
    };
    const bool goes_on = !stop.stop_requested() && output.status().ok();
    v1::Summary summary = goes_on ? DiffAgain(databases, tasks[i], earlier, own)
                                  : IncompleteSummary(tasks[i].label, "", Cancelled());
    // Without the option these are only listed, and no failure to read them matters.
    if (!options.sequences && summary.verdict() != v1::VERDICT_INCOMPLETE)
      AddLaggingSequences(databases, tasks[i], summary).IgnoreError();
    findings.Annotate(summary);
    own(ToEvent(std::move(summary))).IgnoreError();
  });
  RETURN_IF_ERROR(output.status());
  return findings.ReportDatabase("", sink);
}

}  // namespace reckon
