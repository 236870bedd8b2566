#include "server/jobs/table_choice.h"

#include "common/base/text.h"
#include "common/source/table_name.h"

namespace reckon {

absl::StatusOr<std::set<std::string>> ChooseLabels(const std::set<std::string>& labels,
                                                   const std::vector<std::string>& names) {
  if (names.empty()) return labels;
  std::vector<TableName> tables;
  tables.reserve(labels.size());
  for (const std::string& label : labels) tables.push_back({.alias = label});
  std::set<std::string> chosen;
  for (const std::string& name : names) {
    const std::vector<TableName> fitting = SelectTables(tables, {&name, 1}, {});
    if (fitting.empty()) {
      return Fail(Reason::kTableMissing, "the dataset has no table that reports call {}",
                  Quoted(name));
    }
    for (const TableName& table : fitting) chosen.insert(table.label());
  }
  return chosen;
}

}  // namespace reckon
