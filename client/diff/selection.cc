#include "client/diff/selection.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/diff/job_entries.h"
#include "client/diff/side_indexes.h"
#include "common/base/text.h"
#include "common/catalog/inspection.h"
#include "common/row/names.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
using Tables = std::vector<TableName>;

// Keeps the tables of the named schemas, and labels them so that they pair.
absl::Status KeepSchemas(const DiffOptions& options, Role role, Tables& tables,
                         std::set<std::string>& others) {
  if (!options.schemas.empty() && std::ranges::none_of(options.urls, [](const std::string& url) {
        return EngineOf(url).has_schemas;
      }))
    return Fail(Reason::kBadInput,
                "--schema needs a database with schemas; here the URL names the only one");
  if (options.schemas.empty() || !EngineOf(options.urls[role]).has_schemas) return absl::OkStatus();
  Tables kept;
  for (const std::string& pair : options.schemas) {
    const std::string source = pair.substr(0, pair.find('='));
    const std::string own = role == kSource ? source : pair.substr(pair.find('=') + 1);
    const size_t known = kept.size();
    for (TableName table : tables) {
      table.alias = options.schemas.size() == 1 ? table.name : source + "." + table.name;
      if (table.schema == own) kept.push_back(std::move(table));
    }
    if (kept.size() == known)
      return Fail(Reason::kTableMissing, "the {} has no table in schema {}", NameOf(role),
                  Quoted(own));
  }
  for (const TableName& table : tables) {
    if (std::ranges::count(kept, table.schema, &TableName::schema) == 0)
      others.insert(table.schema);
  }
  tables = std::move(kept);
  return absl::OkStatus();
}

// A file or a query is one table.
bool IsSingle(const DiffOptions& options, Role role) {
  return !options.settings.readings[role].query.empty() || EngineOf(options.urls[role]).is_file;
}

// Gives a file or a query the label of the table that it is to pair with: the one that --table
// names, or else the only one that the other side has.
absl::Status LabelSingles(const DiffOptions& options, std::array<Tables, 2>& tables) {
  std::array<bool, 2> single{};
  for (const Role role : {kSource, kTarget}) {
    if (!options.settings.readings[role].query.empty()) tables[role] = {{.alias = "query"}};
    single[role] = IsSingle(options, role);
  }
  if (!single[kSource] && !single[kTarget]) return absl::OkStatus();
  const Tables& named_by = tables[single[kSource] && !single[kTarget] ? kTarget : kSource];
  const Tables candidates = SelectTables(
      named_by, options.tables.empty() ? Names{"*"} : options.tables, options.excluded_tables);
  const bool by_name = options.tables.size() == 1 && !IsPattern(options.tables[0]);
  if (!by_name && candidates.size() != 1)
    return Fail(Reason::kBadInput,
                "a file or a query pairs with one table, and there are {}; name one with --table",
                candidates.size());
  for (const Role role : {kSource, kTarget}) {
    if (single[role])
      tables[role].front().alias = by_name ? options.tables[0] : candidates[0].label();
  }
  return absl::OkStatus();
}

// Whether --table, --exclude-table or the job file picks the table out by its name or a pattern.
bool IsMentioned(const TableName& table, const DiffOptions& options,
                 std::span<const JobEntry> entries) {
  Names names = options.tables;
  names.insert(names.end(), options.excluded_tables.begin(), options.excluded_tables.end());
  for (const JobEntry& entry : entries)
    names.insert(names.end(), entry.tables.begin(), entry.tables.end());
  std::erase(names, "*");
  return !SelectTables({&table, 1}, names, {}).empty();
}

// Gives one label to two tables whose labels differ only in style. It is the source's, unless the
// options mention only the target's. Returns the two labels that each such one stands for.
std::map<std::string, NamePair> LabelRestyled(const DiffOptions& options,
                                              std::span<const JobEntry> entries,
                                              std::array<Tables, 2>& tables) {
  std::array<Names, 2> labels;
  for (const Role role : {kSource, kTarget}) {
    for (const TableName& table : tables[role]) labels[role].push_back(table.label());
  }
  std::map<std::string, NamePair> restyled;
  for (const NamePair& pair : PairByStyle(labels[kSource], labels[kTarget])) {
    TableName& source = *std::ranges::find(tables[kSource], pair.source, &TableName::label);
    TableName& target = *std::ranges::find(tables[kTarget], pair.target, &TableName::label);
    const auto pairs_by_hand = [&](const JobEntry& entry) {
      return !entry.target_table.empty() && (FindTable({&target, 1}, entry.target_table).ok() ||
                                             FindTable({&source, 1}, entry.tables.front()).ok());
    };
    if (std::ranges::any_of(entries, pairs_by_hand)) continue;
    const bool by_target =
        IsMentioned(target, options, {}) && !IsMentioned(source, options, entries);
    (by_target ? source : target).alias = by_target ? pair.target : pair.source;
    restyled[FoldCase(source.label())] = pair;
  }
  return restyled;
}

std::vector<TableTask> Pair(const std::array<Tables, 2>& tables, const SideIndexes& indexes,
                            const DiffOptions& options) {
  Names patterns;
  std::vector<TableTask> tasks;
  for (const std::string& name : options.tables.empty() ? Names{"*"} : options.tables) {
    const auto fits = [&](const Tables& side) {
      return !SelectTables(side, {&name, 1}, {}).empty();
    };
    const bool is_pattern = IsPattern(name) && !indexes.Find(kSource, name).ok() &&
                            (options.tables.empty() || std::ranges::any_of(tables, fits));
    if (is_pattern) patterns.push_back(name);
    if (!is_pattern)
      tasks.push_back({.label = name,
                       .tables = {indexes.Find(kSource, name), indexes.Find(kTarget, name)},
                       .is_named = true});
  }
  std::array<Names, 2> labels;
  for (const Role role : {kSource, kTarget}) {
    for (const TableName& table : SelectTables(tables[role], patterns, options.excluded_tables)) {
      if (std::ranges::none_of(tasks, [&](const TableTask& task) {
            return task.tables[role].value_or(TableName()) == table;
          }))
        labels[role].push_back(table.label());
    }
  }
  for (const TablePair& pair : PairTables(labels[kSource], labels[kTarget])) {
    const auto side = [&](Role role) {
      return pair.lacking == NameOf(role) ? pair.status() : indexes.Find(role, pair.label);
    };
    tasks.push_back({pair.label, {side(kSource), side(kTarget)}});
  }
  return tasks;
}

void NoteLeftOut(std::string_view what, const std::set<std::string>& names, Selection& selection) {
  if (!names.empty()) selection.left_out.push_back(NameSome(what, names));
}

// Drops the tasks for unlogged tables if a side is a standby, which has none of their rows.
// Returns their labels.
std::set<std::string> DropUnreplicated(std::array<Tables, 2>& tables, Selection& selection) {
  std::set<std::string> labels;
  std::erase_if(selection.tasks, [&](const TableTask& task) {
    const TableName source = task.tables[kSource].value_or(TableName());
    const TableName target = task.tables[kTarget].value_or(TableName());
    if (task.is_named || !task.entry.empty() || !source.is_unlogged || !target.is_unlogged ||
        !(source.is_on_standby || target.is_on_standby))
      return false;
    std::erase(tables[kSource], source);
    std::erase(tables[kTarget], target);
    labels.insert(task.label);
    return true;
  });
  return labels;
}

void DescribeLeftOut(const std::array<Tables, 2>& tables, const DiffOptions& options,
                     Selection& selection) {
  std::set<std::string> unselected;
  std::set<std::string> derived;
  std::set<std::string> columns;
  std::set<std::string> filtered;
  for (const Role role : {kSource, kTarget}) {
    std::set<std::string> compared;
    for (const TableTask& task : selection.tasks) {
      if (task.tables[role].ok()) compared.insert(task.tables[role]->qualified());
      for (const std::string& column : task.settings.rules.exclude)
        columns.insert(task.entry.empty() ? column : task.label + "." + column);
      if (!task.settings.readings[role].filter.empty() || task.settings.ignore_newer)
        filtered.insert(task.label);
    }
    for (const TableName& table : tables[role]) {
      if (!compared.contains(table.qualified()) && !table.is_partition)
        (table.is_user_table ? unselected : derived).insert(table.label());
    }
  }
  // A user who names tables one by one need not be told that there are others.
  if (options.tables.empty() || std::ranges::any_of(options.tables, IsPattern)) {
    NoteLeftOut("tables", unselected, selection);
    NoteLeftOut(options.definitions ? kRowsOfDerived : "views and foreign tables", derived,
                selection);
  }
  NoteLeftOut("columns", columns, selection);
  NoteLeftOut("rows filtered out of", filtered, selection);
  if (selection.tasks.size() == 1 && !options.definitions) return;
  for (std::string& note : DescribeUninspected({options.definitions, options.sequences}))
    selection.left_out.push_back(std::move(note));
}

}  // namespace

absl::StatusOr<Selection> SelectTasks(std::array<Tables, 2> tables, const DiffOptions& options,
                                      std::span<const JobEntry> entries) {
  std::set<std::string> other_schemas;
  for (const Role role : {kSource, kTarget})
    RETURN_IF_ERROR(KeepSchemas(options, role, tables[role], other_schemas));
  RETURN_IF_ERROR(LabelSingles(options, tables));
  const auto restyled = IsSingle(options, kSource) || IsSingle(options, kTarget)
                            ? std::map<std::string, NamePair>()
                            : LabelRestyled(options, entries, tables);
  const SideIndexes indexes(tables);
  Selection selection{Pair(tables, indexes, options)};
  for (TableTask& task : selection.tasks) task.settings = options.settings;
  RETURN_IF_ERROR(ApplyEntries(entries, tables[kSource], indexes, options, selection.tasks));
  NoteLeftOut("unlogged tables", DropUnreplicated(tables, selection), selection);
  selection.is_narrowed = !options.tables.empty() || !options.excluded_tables.empty() ||
                          std::ranges::any_of(entries, [](const JobEntry& entry) {
                            return !entry.excluded_tables.empty();
                          });
  selection.is_by_pattern =
      !IsSingle(options, kSource) && !IsSingle(options, kTarget) &&
      (options.tables.empty() || std::ranges::any_of(options.tables, IsPattern));
  if (selection.tasks.empty()) {
    return Fail(Reason::kTableMissing, "neither database has a table to compare{}",
                selection.is_narrowed ? " that is not excluded" : "");
  }
  for (TableTask& task : selection.tasks) {
    const auto pair = restyled.find(FoldCase(task.tables[kSource].value_or(TableName()).label()));
    if (pair != restyled.end()) task.restyled = pair->second;
    for (const Role role : {kSource, kTarget}) {
      ReadOptions& reading = task.settings.readings[role];
      reading.against_file = EngineOf(options.urls[Other(role)]).is_file;
      reading.memory_bytes = options.memory_bytes;
      if (!reading.query.empty())
        task.tables[role] = TableName{.is_user_table = false, .alias = task.label};
    }
  }
  NoteLeftOut("schemas", other_schemas, selection);
  DescribeLeftOut(tables, options, selection);
  return selection;
}

void AddPairings(const TableTask& task, const TablePlans& plans, v1::Summary& summary) {
  const auto add = [&](const char* kind, const NamePair& names) {
    v1::Pairing& pairing = *summary.add_paired();
    pairing.set_kind(kind);
    pairing.set_source(ValidUtf8(names.source));
    pairing.set_target(ValidUtf8(names.target));
  };
  if (task.restyled) add("table", *task.restyled);
  if (!plans[kSource].ok() || !plans[kTarget].ok()) return;
  for (const NamePair& names : RestyledColumns(plans[kSource]->layout.table(),
                                               plans[kTarget]->layout.table(), task.settings.rules))
    add("column", names);
}

}  // namespace reckon
