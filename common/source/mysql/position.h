#pragma once

#include "common/source/mysql/connection.h"
#include "reckon/v1/position.pb.h"

namespace reckon::mysql {

// The server's place in replication. What this user may not see is left out, and named.
absl::StatusOr<v1::Position> ReadPosition(Connection& connection);

// Only Position::write_mark, which is quicker to read.
absl::StatusOr<std::string> ReadWriteMark(Connection& connection);

}  // namespace reckon::mysql
