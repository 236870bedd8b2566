// The transactions that a server has not finished: those that are still writing, and those that are
// in the binary log and not yet visible to readers.
#pragma once

#include <optional>
#include <set>
#include <span>

#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

// Names for the open transactions that may have written to these tables. A name stays in the set
// for as long as its transaction is open. MariaDB does not say which tables a transaction has
// written, so there all writers are listed. Nothing if there are too many.
absl::StatusOr<std::optional<std::set<std::string>>> ListOpenWriters(
    Connection& connection, std::span<const QualifiedName> tables);

struct InnodbWriters {
  // By their ids. Those that are prepared are among those that are open.
  std::set<std::string> open;
  std::set<std::string> prepared;
};

// Reads the text of SHOW ENGINE INNODB STATUS. Nothing if the server has cut its list short.
std::optional<InnodbWriters> ParseInnodbStatus(std::string_view status);

// What has been read of the binary log, and has to become visible.
struct LoggedCommits {
  // Every transaction that starts before this.
  uint64_t offset = 0;
  // Those of them that commit a prepared XA transaction.
  std::set<std::string> xids;
  // An offset that an earlier wait was for. Zero if there was none.
  uint64_t visible_offset = 0;
};

// A server logs a transaction, and sends it to its replicas, before its own readers can see it.
// Returns whether they could see all of these before the deadline, which is on SteadyNow().
absl::StatusOr<bool> AwaitCommits(Connection& connection, const LoggedCommits& commits,
                                  absl::Time deadline, const std::stop_token& stop);

}  // namespace reckon::mysql
