#include "client/diff/job_entries.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "common/base/text.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;

// What an entry's names and patterns are held against.
TableName NameInEntries(const TableTask& task) {
  return task.tables[kSource].value_or(TableName{.alias = task.label});
}

bool Fits(const TableTask& task, const Names& names, const Names& excluded = {}) {
  const TableName table = NameInEntries(task);
  return !SelectTables({&table, 1}, names, task.is_named ? Names() : excluded).empty();
}

// A job file may have an entry for each of thousands of tables, so a name's tasks are looked up.
// Only a pattern is tried on all.
class TaskList {
 public:
  explicit TaskList(std::vector<TableTask> tasks) {
    for (TableTask& task : tasks) Add(std::move(task));
  }

  void Add(TableTask task) {
    const TableName table = NameInEntries(task);
    for (const std::string& name : {table.label(), table.qualified()})
      places_by_name_[FoldCase(name)].insert(tasks_.size());
    if (!task.tables[kSource].ok()) lacking_source_.push_back(tasks_.size());
    tasks_.push_back(std::move(task));
  }

  void Drop(const TableTask& task) { dropped_.insert(&task); }

  // In the order in which they were added.
  std::vector<TableTask*> Fitting(const Names& names, const Names& excluded = {}) {
    std::vector<TableTask*> found;
    for (const size_t place : Candidates(names)) {
      TableTask& task = tasks_[place];
      if (!dropped_.contains(&task) && Fits(task, names, excluded)) found.push_back(&task);
    }
    return found;
  }

  // The tasks that have this table of the target's and none of the source's.
  std::vector<const TableTask*> UnpairedWith(const TableName& target) const {
    std::vector<const TableTask*> found;
    for (const size_t place : lacking_source_) {
      const absl::StatusOr<TableName>& own = tasks_[place].tables[kTarget];
      if (own.ok() && *own == target) found.push_back(&tasks_[place]);
    }
    return found;
  }

  std::vector<TableTask> TakeAll() {
    std::vector<TableTask> kept;
    for (TableTask& task : tasks_) {
      if (!dropped_.contains(&task)) kept.push_back(std::move(task));
    }
    return kept;
  }

 private:
  std::set<size_t> Candidates(const Names& names) const {
    std::set<size_t> places;
    if (std::ranges::any_of(names, IsPattern)) {
      for (size_t place = 0; place < tasks_.size(); ++place) places.insert(places.end(), place);
    }
    for (const std::string& name : names) {
      if (const auto named = places_by_name_.find(FoldCase(name)); named != places_by_name_.end())
        places.insert(named->second.begin(), named->second.end());
    }
    return places;
  }

  std::deque<TableTask> tasks_;
  std::map<std::string, std::set<size_t>> places_by_name_;
  std::vector<size_t> lacking_source_;
  std::set<const TableTask*> dropped_;
};

// Gives the entry's settings to the tasks that it covers, and adds a task if it names a new one.
absl::Status Apply(const JobEntry& entry, const SideIndexes& indexes, const DiffOptions& options,
                   TaskList& tasks) {
  const std::string& label = entry.tables.front();
  const TableName named{.alias = label};
  const bool is_excluded = SelectTables({&named, 1}, Names{"*"}, options.excluded_tables).empty();
  // A view or a query is compared because it is named here.
  if (options.tables.empty() && !IsPattern(label) && !is_excluded &&
      tasks.Fitting(entry.tables, entry.excluded_tables).empty())
    tasks.Add({label, {indexes.Find(kSource, label), indexes.Find(kTarget, label)}});
  const absl::StatusOr<TableName> renamed = indexes.Find(kTarget, entry.target_table);
  if (!entry.target_table.empty() && renamed.ok()) {
    for (const TableTask* task : tasks.UnpairedWith(*renamed)) {
      if (!Fits(*task, entry.tables, entry.excluded_tables)) tasks.Drop(*task);
    }
  }
  for (TableTask* task : tasks.Fitting(entry.tables, entry.excluded_tables)) {
    if (!task->entry.empty())
      return Fail(Reason::kBadInput, "both [datasets.{}] and [datasets.{}] cover {}",
                  Inert(task->entry), Inert(entry.name), Quoted(task->label));
    task->entry = entry.name;
    task->settings = entry.settings;
    if (!entry.target_table.empty()) task->tables[kTarget] = renamed;
  }
  return absl::OkStatus();
}

bool HasSource(const JobEntry& entry, std::span<const TableName> tables,
               const SideIndexes& indexes) {
  return !entry.settings.readings[kSource].query.empty() ||
         indexes.Find(kSource, entry.tables.front()).ok() ||
         !SelectTables(tables, entry.tables, {}).empty();
}

}  // namespace

absl::Status ApplyEntries(std::span<const JobEntry> entries,
                          std::span<const TableName> source_tables, const SideIndexes& indexes,
                          const DiffOptions& options, std::vector<TableTask>& tasks) {
  if (entries.empty()) return absl::OkStatus();
  TaskList list(std::move(tasks));
  for (const JobEntry& entry : entries) {
    if (!HasSource(entry, source_tables, indexes))
      return Fail(Reason::kTableMissing, "the source has no table for [datasets.{}]",
                  Inert(entry.name));
    RETURN_IF_ERROR(Apply(entry, indexes, options, list));
  }
  // A task that fits an entry's patterns and did not get its settings is one that it excludes.
  for (const JobEntry& entry : entries) {
    if (entry.excluded_tables.empty()) continue;
    for (const TableTask* task : list.Fitting(entry.tables)) {
      if (task->entry.empty()) list.Drop(*task);
    }
  }
  tasks = list.TakeAll();
  return absl::OkStatus();
}

}  // namespace reckon
