#include "common/table/dataset_tables.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "common/base/text.h"

namespace reckon {
namespace {

using Tables = std::vector<TableName>;

// An entry of `per_table` is matched against the label alone, and not the qualified name, because
// the node that runs a job knows only the labels of its peers' tables.
bool Covers(const std::string& name_or_pattern, const std::string& label) {
  // There may be thousands of entries for each of thousands of tables, and most are plain names.
  const auto is_ascii = [](const std::string& text) {
    return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  };
  if (is_ascii(name_or_pattern) && is_ascii(label) && !IsPattern(name_or_pattern))
    return absl::EqualsIgnoreCase(name_or_pattern, label);
  return !SelectTables(Tables{{.alias = label}}, {&name_or_pattern, 1}, {}).empty();
}

absl::StatusOr<Tables> Members(const DatasetTables& dataset, Database& database,
                               const std::stop_token& stop) {
  if (!dataset.spec.readings[kSource].query.empty())
    return Tables{{.is_user_table = false, .alias = dataset.table}};
  ASSIGN_OR_RETURN(Tables tables, database.ListTables(stop));
  if (dataset.is_file) tables.front().alias = dataset.table;
  if (dataset.table.empty()) return SelectTables(tables, dataset.tables, dataset.exclude_tables);
  ASSIGN_OR_RETURN(TableName table, FindTable(tables, dataset.table));
  return Tables{std::move(table)};
}

// A query takes the table's place, so nothing about the table says how to read it.
TableName OrItsQuery(const DatasetTables& dataset, TableName table) {
  if (dataset.SpecFor(table.label()).readings[kSource].query.empty()) return table;
  return TableName{.is_user_table = false, .alias = table.label()};
}

absl::Status CheckColumns(const TableSpec& spec, std::span<const Schema> schemas) {
  const std::optional<std::string> column = FindUnknownColumn(spec, schemas);
  if (!column) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "the dataset has a rule for column {}, and no table has such a column",
              Quoted(*column));
}

// Describes only as many of the tables as it takes to find every column that `spec` names.
absl::Status CheckColumnsAmong(const DatasetTables& dataset, const TableSpec& spec,
                               const Tables& tables, Database& database,
                               const std::stop_token& stop) {
  std::vector<Schema> schemas;
  for (const TableName& table : tables) {
    if (CheckColumns(spec, schemas).ok()) break;
    const TableSpec& own = dataset.SpecFor(table.label());
    ASSIGN_OR_RETURN(const TableInfo info, database.Describe(ViewOf(table, own, kSource), stop));
    schemas.push_back(Renamed(info.schema, own.rules));
  }
  return CheckColumns(spec, schemas);
}

absl::Status CheckEntries(const DatasetTables& dataset, const Tables& members, Database& database,
                          const std::stop_token& stop) {
  std::vector<std::pair<std::string, const TableName*>> labelled;
  for (const TableName& table : members) labelled.emplace_back(table.label(), &table);
  std::map<std::string, std::string> entries_by_label;
  for (const auto& [entry, spec] : dataset.per_table) {
    Tables covered;
    for (const auto& [label, table] : labelled) {
      if (!Covers(entry, label)) continue;
      covered.push_back(*table);
      const auto [other, is_first] = entries_by_label.emplace(label, entry);
      if (!is_first) {
        return Fail(Reason::kBadInput, "in `per_table`, both {} and {} cover {}",
                    Quoted(other->second), Quoted(entry), Quoted(label));
      }
    }
    if (covered.empty()) {
      return Fail(Reason::kTableMissing,
                  "`per_table` has {}, and none of the dataset's tables has that name in reports",
                  Quoted(entry));
    }
    RETURN_IF_ERROR(Within(
        "per_table " + Quoted(entry),
        CheckColumnsAmong(dataset, WithoutInherited(dataset.spec, spec), covered, database, stop)));
  }
  return absl::OkStatus();
}

}  // namespace

const TableSpec& DatasetTables::SpecFor(const std::string& label) const {
  if (const auto named = per_table.find(label); named != per_table.end()) return named->second;
  for (const auto& [entry, own] : per_table) {
    if (Covers(entry, label)) return own;
  }
  return spec;
}

absl::StatusOr<DatasetMembers> DatasetMembers::List(const DatasetTables& dataset,
                                                    Database& database,
                                                    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Tables members, Members(dataset, database, stop));
  return DatasetMembers(dataset, std::move(members));
}

absl::StatusOr<std::vector<std::string>> DatasetMembers::CheckedLabels(
    Database& database, const std::stop_token& stop) const {
  const DatasetTables& dataset = *dataset_;
  if (!dataset.table.empty()) return std::vector{dataset.table};
  if (std::ranges::any_of(dataset.tables, IsPattern))
    RETURN_IF_ERROR(database.CheckAllTablesShow(stop));
  RETURN_IF_ERROR(CheckEntries(dataset, tables_, database, stop));
  RETURN_IF_ERROR(CheckColumnsAmong(dataset, dataset.spec, tables_, database, stop));
  std::vector<std::string> labels;
  for (const TableName& table : tables_) labels.push_back(table.label());
  for (const std::string& name : dataset.tables) {
    if (!index_.Find(name).ok() && SelectTables(tables_, {&name, 1}, {}).empty())
      labels.push_back(name);
  }
  return labels;
}

Tables DatasetMembers::tables() const {
  Tables tables;
  for (const TableName& table : tables_) tables.push_back(OrItsQuery(*dataset_, table));
  return tables;
}

absl::StatusOr<TableView> DatasetMembers::Find(const std::string& label) const {
  ASSIGN_OR_RETURN(const TableName table, index_.Find(label));
  return ViewOf(OrItsQuery(*dataset_, table), dataset_->SpecFor(table.label()), kSource);
}

absl::StatusOr<TablePlan> DatasetMembers::Plan(const std::string& label, const Hasher& hasher,
                                               Database& database,
                                               const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const TableView table, Find(label));
  const TableSpec& spec = dataset_->SpecFor(table.name.label());
  const auto describe = [&](Role, const TableView& view) -> absl::StatusOr<TableInfo> {
    ASSIGN_OR_RETURN(TableInfo info, database.Describe(view, stop));
    // With several tables, a column may be another table's, so the listing checks them instead.
    if (!dataset_->table.empty()) RETURN_IF_ERROR(CheckColumns(spec, {&info.schema, 1}));
    return info;
  };
  return PlanTable(table.name, spec, hasher, describe);
}

}  // namespace reckon
