#include "common/config/dataset_tables.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

absl::StatusOr<std::vector<TableName>> Members(const DatasetConfig& dataset, Database& database,
                                               const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::vector<TableName> tables, database.ListTables(stop));
  for (TableName& table : tables) {
    if (EngineOf(dataset.url).is_file) table.alias = dataset.table;
  }
  if (dataset.table.empty()) return SelectTables(tables, dataset.tables, dataset.exclude_tables);
  ASSIGN_OR_RETURN(TableName table, FindTable(tables, dataset.table));
  return std::vector{std::move(table)};
}

TableView ViewOf(const DatasetConfig& dataset, TableName name) {
  TableView view{std::move(name), dataset.reading};
  view.options.header_columns = HeaderColumns(dataset.rules);
  return view;
}

absl::Status CheckRules(const Rules& rules, std::span<const Schema> schemas) {
  const std::optional<std::string> column = FindUnknownColumn(rules, schemas);
  if (!column) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "the dataset has a rule for column {}, and no table has such a column",
              Quoted(*column));
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ListDatasetTables(const DatasetConfig& dataset,
                                                           Database& database,
                                                           const std::stop_token& stop) {
  if (!dataset.table.empty()) return std::vector{dataset.table};
  ASSIGN_OR_RETURN(const std::vector<TableName> members, Members(dataset, database, stop));
  if (std::ranges::any_of(dataset.tables, IsPattern))
    RETURN_IF_ERROR(database.CheckAllTablesShow(stop));
  std::vector<std::string> labels;
  std::vector<Schema> schemas;
  for (const TableName& table : members) {
    labels.push_back(table.label());
    if (CheckRules(dataset.rules, schemas).ok()) continue;
    ASSIGN_OR_RETURN(TableInfo info, database.Describe(ViewOf(dataset, table), stop));
    schemas.push_back(std::move(info.schema));
  }
  RETURN_IF_ERROR(CheckRules(dataset.rules, schemas));
  for (const std::string& name : dataset.tables) {
    if (SelectTables(members, {&name, 1}, {}).empty()) labels.push_back(name);
  }
  return labels;
}

absl::StatusOr<TableView> FindDatasetTable(const DatasetConfig& dataset, const std::string& label,
                                           Database& database, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<TableName> members, Members(dataset, database, stop));
  ASSIGN_OR_RETURN(TableName name, FindTable(members, label));
  return ViewOf(dataset, std::move(name));
}

absl::StatusOr<TablePlan> PlanDatasetTable(const DatasetConfig& dataset, const Hasher& hasher,
                                           const std::string& label, Database& database,
                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(TableView table, FindDatasetTable(dataset, label, database, stop));
  ASSIGN_OR_RETURN(const TableInfo info, database.Describe(table, stop));
  if (!dataset.table.empty()) RETURN_IF_ERROR(CheckRules(dataset.rules, {&info.schema, 1}));
  ASSIGN_OR_RETURN(Layout layout, Layout::Make(info.schema, dataset.rules));
  return TablePlan{std::move(table),    std::move(layout), hasher,
                   info.estimated_rows, info.write_mark,   dataset.pace};
}

}  // namespace reckon
