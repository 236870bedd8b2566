#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/table/table_reader.h"

namespace reckon {

// Looks rows up through a unique index, by the database's own idea of equality, which may ignore
// case or padding. `columns` are the index's, as indexes into the table's, and each of `values` has
// a stored value for each of them. Gives for each the stored key of the row that holds it, or "".
absl::StatusOr<std::vector<std::string>> LookUpByUniqueIndex(
    Database& database, const TablePlan& plan, std::span<const size_t> columns,
    std::span<const std::string_view> values, const std::stop_token& stop);

}  // namespace reckon
