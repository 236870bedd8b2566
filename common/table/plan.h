// The planner, which turns a table's spec and its database's description of it into a TablePlan.
// `reckon diff` and the daemon both use it, so that a setting means the same to both.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>

#include "common/row/names.h"
#include "common/table/spec.h"
#include "common/table/table_reader.h"

namespace reckon {

// By Role. Each failure is that of its own side.
using TablePlans = std::array<absl::StatusOr<TablePlan>, 2>;

// Asks one side's database about its table. It is the planner's only way to do I/O.
using TableDescriber = absl::FunctionRef<absl::StatusOr<TableInfo>(Role, const TableView&)>;

// Plans the two sides of a comparison. `tables` holds each side's table, or why there is none.
// Where both can be described, they fill in for each other what the spec leaves open: a side
// without a key adopts the other's, names in different styles pair, and unlike columns are
// converted where that is certain.
TablePlans PlanTables(const std::array<absl::StatusOr<TableName>, 2>& tables, const TableSpec& spec,
                      const Hasher& hasher, TableDescriber describe);

// The columns that PlanTables() pairs although their names differ in style.
std::vector<NamePair> RestyledColumns(const Schema& source, const Schema& target,
                                      const Rules& rules);

// Plans a table whose other side is out of sight, as a daemon must. It is read as the source.
absl::StatusOr<TablePlan> PlanTable(const TableName& table, const TableSpec& spec,
                                    const Hasher& hasher, TableDescriber describe);

// How one side's table is read. `other` is the other side's table, if that has been described.
TableView ViewOf(const TableName& table, const TableSpec& spec, Role role,
                 const Schema* other = nullptr);

}  // namespace reckon
