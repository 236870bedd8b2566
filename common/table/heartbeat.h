#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "common/source/database_pool.h"
#include "reckon/v1/position.pb.h"

namespace reckon {

// Returns the text if it has the form TABLE.COLUMN. The table's name may have dots of its own.
absl::StatusOr<std::string> ParseHeartbeat(std::string_view text);

// Reads that column of every row. Its values must be numbers or times, which text may spell. A
// table with no key counts as one row, with the greatest of them.
absl::StatusOr<v1::Heartbeat> ReadHeartbeat(DatabasePool& database, const std::string& heartbeat,
                                            const std::stop_token& stop);

}  // namespace reckon
