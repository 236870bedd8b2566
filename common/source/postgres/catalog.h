// What PostgreSQL's catalog says about tables.
#pragma once

#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/source/database.h"
#include "common/source/postgres/columns.h"
#include "common/source/postgres/connection.h"

namespace reckon::postgres {

struct Table {
  TableInfo info;
  // One for each of info.schema.columns.
  std::vector<ColumnAccess> columns;
  bool has_versions = false;
};

// One that fills a column of a table.
struct Sequence {
  std::string name;
  std::string column;
  // What follows FROM, for one row (next, used) if it would give a value that is in use.
  std::string if_lagging;
  bool is_in_unique_index = false;
  // As in a FillingSequence.
  std::string increment;
  std::string last;
};

absl::StatusOr<std::vector<Sequence>> ListSequences(Connection& connection, const TableName& name);

absl::StatusOr<std::vector<TableName>> ListTables(Connection& connection);

absl::StatusOr<Table> DescribeTable(Connection& connection, const TableView& view);
absl::StatusOr<std::vector<LaggingSequence>> FindLaggingSequences(Connection& connection,
                                                                  const TableName& name);
absl::StatusOr<std::vector<Obstacle>> CheckAccess(Connection& connection, const TableName& name);

}  // namespace reckon::postgres
