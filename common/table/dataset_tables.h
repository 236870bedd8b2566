// Which tables of its database a daemon's dataset stands for, and how each is compared.
#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "common/table/plan.h"

namespace reckon {

struct DatasetTables {
  std::string url;
  // The URL is that of a file, which is one table.
  bool is_file = false;
  // Either one table, which may have another name on a peer, or a list of names and patterns.
  std::string table;
  std::vector<std::string> tables;
  std::vector<std::string> exclude_tables;
  TableSpec spec;
  // For some of `tables`, by a name or pattern: `spec` with their own settings added.
  std::map<std::string, TableSpec> per_table;

  // `label` is the table's name in reports.
  const TableSpec& SpecFor(const std::string& label) const;
};

// Returns the labels of the dataset's tables, and any of its names or patterns that fits none. It
// fails if a setting names a column or table that is not there.
absl::StatusOr<std::vector<std::string>> ListDatasetTables(const DatasetTables& dataset,
                                                           Database& database,
                                                           const std::stop_token& stop);

// The tables themselves, unchecked. One that is read through a query has only a label.
absl::StatusOr<std::vector<TableName>> ListDatasetMembers(const DatasetTables& dataset,
                                                          Database& database,
                                                          const std::stop_token& stop);

// These two fail for a table that is not part of the dataset, even if the database has it.
absl::StatusOr<TableView> FindDatasetTable(const DatasetTables& dataset, const std::string& label,
                                           Database& database, const std::stop_token& stop);
absl::StatusOr<TablePlan> PlanDatasetTable(const DatasetTables& dataset, const Hasher& hasher,
                                           const std::string& label, Database& database,
                                           const std::stop_token& stop);

}  // namespace reckon
