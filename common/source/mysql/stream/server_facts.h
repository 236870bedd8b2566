// What following needs of a server as a whole: its settings, the user's grants, and a performance
// schema that misses no write.
#pragma once

#include "common/source/database.h"
#include "common/source/mysql/stream/session_pool.h"

namespace reckon::mysql {

struct ServerFacts {
  std::vector<Obstacle> obstacles;
  // Changes with a restart, another server, or a reset of the log. Offsets of two histories cannot
  // be compared.
  std::string history;
  // Changes whenever a statement starts that may change a table's definition or files.
  std::string definitions_mark;
  bool is_replica = false;
};

absl::StatusOr<ServerFacts> ReadServerFacts(Session& session);

// As ServerFacts::history.
absl::StatusOr<std::string> ReadHistory(Session& session);

// Whether a statement that moves ServerFacts::definitions_mark may be running now.
absl::StatusOr<bool> MayBeChangingDefinitions(Connection& connection);

// Such as "GRANT PROCESS ON *.* TO `reckon`@`%`;", for the connection's user.
absl::StatusOr<std::string> GrantSql(Connection& connection, std::string_view privileges);

}  // namespace reckon::mysql
