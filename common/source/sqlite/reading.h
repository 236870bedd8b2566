// Reading a SQLite table's definition and rows.
#pragma once

#include "common/source/database.h"
#include "common/source/sqlite/connection.h"

namespace reckon::sqlite {

absl::StatusOr<TableInfo> DescribeTable(Connection& connection, const TableView& table);

// A column of the table, by its index, in a statement of PrepareSelect().
std::string ColumnSql(const Layout& layout, size_t column);

// Selects what AppendRow() takes, and then `more_columns`. The condition begins with AND. Fails if
// the table is no longer what the layout was made for.
absl::StatusOr<Statement> PrepareSelect(Connection& connection, const RowRequest& request,
                                        const std::string& condition,
                                        std::span<const std::string> more_columns = {});

// As PrepareSelect(), but the rows go to a RowFunction in the order of `row_id`, and the statement
// selects only that of each row that fills a batch. `bounds` may test nothing but the row id.
absl::StatusOr<Statement> PrepareRowFunction(Connection& connection, const RowRequest& request,
                                             const std::string& row_id, const std::string& bounds);

// Within the connection's transaction, and on the caller's thread.
absl::Status ReadAllRows(Connection& connection, const RowRequest& request,
                         const RowConsumer& consume);

// Any other is the application's own, and nothing can be compared or searched by it here.
bool IsBuiltInCollation(const std::string& name);

// Takes a stored or a verbatim value, which has to outlive the statement's run.
void Bind(sqlite3_stmt* statement, int place, Value value);

// As Database::Lookup().
absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys, const RowConsumer& consume);

}  // namespace reckon::sqlite
