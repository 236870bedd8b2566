// What a dataset's settings stand for in its database.
#pragma once

#include "common/config/config.h"
#include "common/table/table_reader.h"

namespace reckon {

// The labels of its tables, and any of its names or patterns that fits none. Fails if a rule names
// a column that no table has.
absl::StatusOr<std::vector<std::string>> ListDatasetTables(const DatasetConfig& dataset,
                                                           Database& database,
                                                           const std::stop_token& stop);

// No table outside of the dataset is found.
absl::StatusOr<TableView> FindDatasetTable(const DatasetConfig& dataset, const std::string& label,
                                           Database& database, const std::stop_token& stop);

absl::StatusOr<TablePlan> PlanDatasetTable(const DatasetConfig& dataset, const Hasher& hasher,
                                           const std::string& label, Database& database,
                                           const std::stop_token& stop);

}  // namespace reckon
