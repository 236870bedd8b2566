// Reading a MySQL table's definition.
#pragma once

#include "common/row/schema.h"
#include "common/source/mysql/connection.h"
#include "common/source/table_name.h"

namespace reckon::mysql {

inline std::string RowsSql(const TableName& table) { return table.RowsSql(Identifier(table.name)); }

absl::StatusOr<Schema> ReadSchema(Connection& connection, const TableName& table);

}  // namespace reckon::mysql
