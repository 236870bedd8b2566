// Ranges of a table's own key, in the order of its index. Each call runs within a transaction of
// the caller's.
#pragma once

#include <string>

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

// As PartReader::FindCut().
absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows);

// Sets the transaction up to read the part, and returns its condition. That begins with AND, unless
// the part is the whole table.
absl::StatusOr<std::string> PrepareKeyRange(Connection& connection, const RowRequest& request,
                                            const Table& table, const TablePart& part);

// Whether a range can be found without sorting the table, or a large child of it.
absl::StatusOr<bool> IndexServesKeyRanges(Connection& connection, const RowRequest& request);

}  // namespace reckon::postgres
