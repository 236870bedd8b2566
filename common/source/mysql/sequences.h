// The sequences that fill a table's unique columns. Only MariaDB has any.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/connection.h"
#include "common/source/writable_table.h"

namespace reckon::mysql {

// The server does not show how much of a sequence's cache is used, so this finds those that lag
// beyond it.
absl::StatusOr<std::vector<LaggingSequence>> ListLagging(Connection& connection,
                                                         const TableName& table);

absl::StatusOr<std::vector<FillingSequence>> ListFilling(Connection& connection,
                                                         const TableName& table,
                                                         const Schema& schema);

}  // namespace reckon::mysql
