// What has to be known of a table to read its rows in the binary log, which names no columns and
// says nothing of signs, character sets or labels.
#pragma once

#include <string>
#include <vector>

#include "common/row/layout.h"
#include "common/source/mysql/connection.h"
#include "common/source/mysql/stream/field_value.h"

namespace reckon::mysql {

struct QualifiedName {
  std::string database;
  std::string name;

  // Quoted, for a query or a message.
  std::string sql() const { return Identifier(database) + "." + Identifier(name); }
  auto operator<=>(const QualifiedName&) const = default;
};

struct LoggedTable {
  // Spelled as the log spells it.
  QualifiedName name;
  // In the table's order, which is also that of a Schema's columns.
  std::vector<LoggedColumn> columns;
  // MariaDB logs columns of its own after those, as for system versioning.
  bool may_have_hidden_columns = false;

  bool Is(const TableMap& map) const {
    return map.name == name.name && map.database == name.database;
  }
  bool Fits(const TableMap& map) const {
    return may_have_hidden_columns ? map.types.size() >= columns.size()
                                   : map.types.size() == columns.size();
  }
};

// Picks the table's rows in information_schema.
std::string IsTableSql(const QualifiedName& name);

// An empty database stands for the connection's own. This describes the table as it is now, so it
// holds for the log only back to the last DDL on the table.
absl::StatusOr<LoggedTable> DescribeLoggedTable(Connection& connection, const QualifiedName& name);

}  // namespace reckon::mysql
