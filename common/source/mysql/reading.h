// Reading a MySQL table's rows.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/statement.h"

namespace reckon::mysql {

// A range of the first column of a table's own key. Whatever the column's order, each row is in one
// of the ranges, since the first and the last are open.
struct KeyRange {
  // Begins with AND, unless it is empty.
  std::string condition;
  // As in a PartEnd.
  KeyCursor last_key;
};

// The whole table, unless the part has a size and the table a key.
absl::StatusOr<KeyRange> FindKeyRange(Connection& connection, const RowRequest& request,
                                      const TablePart& part);

absl::StatusOr<Statement> PrepareScan(Connection& connection, const RowRequest& request,
                                      const std::string& condition = "");

// As Database::Lookup().
absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys, const RowConsumer& consume);

}  // namespace reckon::mysql
