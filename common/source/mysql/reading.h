// Reading a MySQL table's rows.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/statement.h"

namespace reckon::mysql {

// A range of the first column of a table's own key. Whatever the column's order, each row is in one
// of the ranges, since the first and the last are open.
struct Slice {
  // Begins with AND, unless it is empty.
  std::string condition;
  // A literal. Empty for the last slice.
  std::string end;
};

absl::StatusOr<Slice> NextSlice(Connection& connection, const TableName& table,
                                const Layout& layout, const Slice& previous, uint64_t rows);

absl::StatusOr<Statement> PrepareScan(Connection& connection, const TableName& table,
                                      const Layout& layout, const std::string& condition = "");

// As Database::Lookup().
absl::StatusOr<bool> LookUpRows(Connection& connection, const TableName& table,
                                const Layout& layout, std::span<const std::string_view> keys,
                                const RowConsumer& consume);

}  // namespace reckon::mysql
