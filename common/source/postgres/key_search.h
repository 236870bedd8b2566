#pragma once

#include <string>

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

// Narrows a query of the table to the rows with certain keys, in the form that finds them soonest,
// and sets the transaction up to run it. Its parameters are one array for each column of the
// layout's key. Empty if a column has no equality.
absl::StatusOr<std::string> PrepareKeySearch(Connection& connection, const RowRequest& request,
                                             const Table& table, const std::string& query,
                                             size_t keys);

}  // namespace reckon::postgres
