// Reading a MySQL table's rows.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/statement.h"

namespace reckon::mysql {

// A stored value as SQL. Nothing for one that SQL's equality would not find.
std::optional<std::string> LiteralOf(Value value);

absl::StatusOr<Statement> PrepareScan(Connection& connection, const RowRequest& request,
                                      const std::string& condition = "");

// As Database::Lookup().
absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys, const RowConsumer& consume);

}  // namespace reckon::mysql
