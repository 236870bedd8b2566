#include "server/jobs/table_choice.h"

#include "common/base/text.h"
#include "common/source/table_index.h"

namespace reckon {

absl::StatusOr<std::set<std::string>> ChooseLabels(const std::set<std::string>& labels,
                                                   const std::vector<std::string>& names) {
  if (names.empty()) return labels;
  std::vector<TableName> tables;
  tables.reserve(labels.size());
  for (const std::string& label : labels) tables.push_back({.alias = label});
  const TableIndex index(tables);
  std::set<std::string> chosen;
  for (const std::string& name : names) {
    if (const absl::StatusOr<TableName> named = index.Find(name); named.ok() && !IsPattern(name)) {
      chosen.insert(named->label());
      continue;
    }
    const std::vector<TableName> fitting = SelectTables(tables, {&name, 1}, {});
    if (fitting.empty()) {
      return Fail(Reason::kTableMissing, "the dataset has no table that reports call {}",
                  Quoted(name));
    }
    for (const TableName& table : fitting) chosen.insert(table.label());
  }
  return chosen;
}

absl::StatusOr<std::set<std::string>> KeepChosen(std::span<TableList> lists,
                                                 const std::vector<std::string>& names) {
  std::set<std::string> tables;
  for (const TableList& list : lists) {
    for (const auto& [table, status] : list) tables.insert(table);
  }
  const bool lacks_a_listing = tables.erase("") > 0;
  if (!tables.empty()) {
    ASSIGN_OR_RETURN(tables, ChooseLabels(tables, names));
  }
  if (lacks_a_listing) tables.insert("");
  for (TableList& list : lists)
    std::erase_if(list, [&](const auto& table) { return !tables.contains(table.first); });
  return tables;
}

}  // namespace reckon
