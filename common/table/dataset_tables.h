// Which tables of its database a daemon's dataset stands for, and how each is compared.
#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "common/source/table_index.h"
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

// A position for this shows all that feeds any table of the database, since a query may read any.
inline TableView EveryTable() { return {.options = {.query = "SELECT 1"}}; }

// The tables that a dataset stood for when its database was listed. The dataset must outlive it.
// Thread-safe.
class DatasetMembers {
 public:
  // Fails for a dataset of one table that is not there.
  static absl::StatusOr<DatasetMembers> List(const DatasetTables& dataset, Database& database,
                                             const std::stop_token& stop);

  // Returns their labels, and any of the dataset's names or patterns that fits none. It fails if a
  // setting names a column or table that is not there.
  absl::StatusOr<std::vector<std::string>> CheckedLabels(Database& database,
                                                         const std::stop_token& stop) const;

  // Unchecked. One that is read through a query has only a label.
  std::vector<TableName> tables() const;

  // These two fail for a table that is not part of the dataset, even if the database has it.
  absl::StatusOr<TableView> Find(const std::string& label) const;
  absl::StatusOr<TablePlan> Plan(const std::string& label, const Hasher& hasher, Database& database,
                                 const std::stop_token& stop) const;

 private:
  DatasetMembers(const DatasetTables& dataset, std::vector<TableName> tables)
      : dataset_(&dataset), tables_(std::move(tables)), index_(tables_) {}

  const DatasetTables* dataset_;
  std::vector<TableName> tables_;
  TableIndex index_;
};

}  // namespace reckon
