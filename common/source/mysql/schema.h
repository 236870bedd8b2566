// Reading a MySQL table's definition.
#pragma once

#include "common/row/schema.h"
#include "common/source/mysql/connection.h"
#include "common/source/table_view.h"

namespace reckon::mysql {

inline std::string RowsSql(const TableView& table) {
  return table.RowsSql(Identifier(table.name.name));
}

// A table's CREATE statement, less its counter. Empty for a view, whose columns can change beneath
// it.
absl::StatusOr<std::string> ReadDefinition(Connection& connection, const std::string& table_sql);

absl::StatusOr<Schema> ReadSchema(Connection& connection, const TableView& table);

}  // namespace reckon::mysql
