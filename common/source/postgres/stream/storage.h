#pragma once

#include <vector>

#include "common/source/postgres/catalog.h"

namespace reckon::postgres {

// Finds the table, or the parts of it, whose rows can change without a word in this server's change
// stream, because they are not kept in its ordinary heap.
absl::StatusOr<std::vector<Obstacle>> InspectStorage(Connection& connection,
                                                     const TableName& table);

// Changes whenever an extension takes over a table, or gives one back.
absl::StatusOr<std::string> ReadStorageStamp(Connection& connection);

}  // namespace reckon::postgres
