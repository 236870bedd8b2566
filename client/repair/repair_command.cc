// `reckon repair`: connects the repair library to the comparisons of `reckon diff`, and to the
// files that the command line names.
#include <absl/time/clock.h>
#include <unistd.h>

#include "client/diff/catalog_sources.h"
#include "client/diff/table_diff.h"
#include "client/repair/commands.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/compare/repair_policy.h"
#include "common/repair/database_source.h"
#include "common/repair/repair.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

using Mode = repair::Options::Mode;

// Compares one table of two databases that this process reaches itself.
class DirectComparer final : public repair::TableComparer {
 public:
  DirectComparer(DatabasePair& databases, const TableTask& task)
      : databases_(databases), task_(task) {}

  const WaitPolicy& wait_policy() const override { return task_.settings.wait_policy; }

  v1::Summary Compare(std::optional<std::vector<Suspect>> only, RowObserver on_row,
                      repair::StopObserver on_stopped, const EventSink& progress) override {
    return DiffTable(databases_, task_, {std::move(only), std::move(on_row), std::move(on_stopped)},
                     progress);
  }

  absl::StatusOr<Relation> Relate() override { return databases_.Relate(task_); }

  absl::StatusOr<repair::OpenedTable> Open() override {
    plans_ = databases_.Plan(task_);
    for (const Role role : {kSource, kTarget})
      RETURN_IF_ERROR(Within(NameOf(role), plans_[role].status()));
    const auto is_filtered = [&](Role role) { return !plans_[role]->table.options.filter.empty(); };
    return repair::OpenedTable{
        std::make_unique<repair::DatabaseSource>(databases_.database(kSource), *plans_[kSource],
                                                 is_filtered(kTarget), databases_.pool()),
        *plans_[kTarget], is_filtered(kSource)};
  }

  absl::Status AwaitSource(const Relation& checked, const std::stop_token& stop) override {
    Sides sides = databases_.OpenSides(plans_, wait_policy(), /*scan=*/false);
    ComparisonOptions options = databases_.OptionsFor(task_.label, wait_policy());
    options.clock = Clock::Real(stop);
    return AwaitSourceOfRepair(sides, options, checked);
  }

  absl::Status AddLaggingSequences(v1::Summary& summary) override {
    return reckon::AddLaggingSequences(databases_, task_, summary);
  }

 private:
  DatabasePair& databases_;
  const TableTask& task_;
  DatabasePair::Plans plans_;
};

// Keeps the tasks of the tables that the report has rows for.
absl::Status KeepListed(const EarlierReport& earlier, Selection& selection) {
  std::set<std::string> names;
  std::erase_if(selection.tasks, [&](const TableTask& task) {
    return names.insert(NameInReport(earlier, task)).first->empty();
  });
  const std::vector<std::string> others = earlier.OtherTables(names);
  if (others.empty() || selection.is_narrowed) return absl::OkStatus();
  return Fail(Reason::kTableMissing, "the report is about {}, which is not among the tables",
              Quoted(others.front()));
}

// The file is made only once there is a script to put in it, and only its owner can read it.
repair::ScriptSink ScriptFile(const std::string& path) {
  return [path, file = std::make_shared<Descriptor>()](std::string_view sql) -> absl::Status {
    if (!file->valid()) {
      ASSIGN_OR_RETURN(*file,
                       path == "-" ? Descriptor(dup(STDOUT_FILENO)) : CreatePrivateFile(path));
    }
    return WriteAll(*file, sql, "the script");
  };
}

std::string NewLogName() {
  return fmt::format("reckon-undo-{}-{}.log",
                     absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()), getpid());
}

repair::Options LibraryOptions(const RepairOptions& options, uint64_t jobs) {
  const Mode unless_applied = options.script.empty() ? Mode::kPlan : Mode::kScript;
  return {.mode = options.apply ? Mode::kApply : unless_applied,
          .deletes = options.deletes,
          .max_deletes = options.max_deletes,
          .fire_triggers = options.fire_triggers,
          .jobs = jobs,
          .script = ScriptFile(options.script),
          .undo_log = options.undo_log.empty() ? NewLogName() : options.undo_log};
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
  if (options.apply) RETURN_IF_ERROR(repair::CheckTakesWrites(*writer));
  DiffOptions vouched = comparison;
  vouched.settings.wait_policy.assume_drained = options.assume_drained;
  // A repair lists its rows itself, once it knows what has become of them.
  vouched.limit = 0;
  DatabasePair databases(vouched, stop);
  ASSIGN_OR_RETURN(Selection selection, databases.Select());
  notes.left_out = std::move(selection.left_out);
  notes.partial = earlier.has_value();
  const CatalogSources catalogs = CatalogSourcesOf(databases, selection.tasks, comparison);
  if (earlier) RETURN_IF_ERROR(KeepListed(*earlier, selection));

  std::vector<repair::TableToRepair> tables(selection.tasks.size());
  InParallel(tables.size(), comparison.jobs, [&](size_t i) {
    const TableTask& task = selection.tasks[i];
    tables[i].comparer = std::make_unique<DirectComparer>(databases, task);
    if (!earlier) return;
    tables[i].only = repair::RowList::Of(ListRows(databases, task, *earlier),
                                         earlier->IsWhole(NameInReport(*earlier, task)));
  });
  repair::Options settings = LibraryOptions(options, comparison.jobs);
  if (comparison.sequences) settings.sequences = &catalogs;
  repair::RunResult result = repair::Repair(
      tables, {*writer, databases.database(kTarget), databases.pool()}, settings, sink, stop);

  for (const std::string& warning : result.warnings) PrintError(warning);
  notes.is_plan = settings.mode == Mode::kPlan && result.status.ok();
  if (options.script != "-" && result.status.ok()) notes.script = options.script;
  if (result.has_undo_log) notes.undo_log = settings.undo_log;
  notes.LeaveOut(result.not_compared);
  notes.writing_time = result.writing_time;
  notes.moved_sequences = std::move(result.moved_sequences);
  return result.status;
}

}  // namespace reckon
