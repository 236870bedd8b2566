#include "common/source/mysql/stream/blind_spots.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/units.h"

namespace reckon::mysql {
namespace {

// Listing the open writers is too costly for each of the many counts of a busy table.
constexpr absl::Duration kLookPause = absl::Milliseconds(250);

constexpr std::string_view kWriteLocksQuery = R"(
  SELECT count_write_external FROM performance_schema.table_lock_waits_summary_by_table
  WHERE object_type = 'TABLE' AND object_schema = {} AND object_name = {})";

constexpr unsigned long kMariadbJoinsSubqueriesSince = 110100;

// Under LOCK TABLES, any number of statements share one lock.
constexpr const char* kLockTablesQuery = "SHOW GLOBAL STATUS LIKE 'Com_lock_tables'";

constexpr const char* kMultiTableWritesQuery =
    "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_delete_multi', 'Com_update_multi')";

absl::StatusOr<uint64_t> SumLastColumn(Connection& connection, const std::string& query) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(query));
  uint64_t sum = 0;
  for (const Connection::TextRow& row : rows) {
    ASSIGN_OR_RETURN(const uint64_t number, ParseCount(row.back()));
    sum += number;
  }
  return sum;
}

// Empty if InnoDB has seen no commit since it last loaded the table.
absl::StatusOr<std::string> ReadLastCommit(Connection& connection, const QualifiedName& table) {
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query("SELECT update_time FROM information_schema.tables WHERE " +
                                    IsTableSql(table)));
  return rows.empty() ? "" : rows[0][0];
}

}  // namespace

uint64_t LockWeight(const Connection& connection) {
  const bool may_join = !connection.is_mariadb() ||
                        mysql_get_server_version(connection.get()) >= kMariadbJoinsSubqueriesSince;
  return may_join ? uint64_t{1} << 32 : 0;
}

absl::StatusOr<uint64_t> CountWriteLocks(Connection& connection,
                                         std::span<const QualifiedName> tables) {
  uint64_t locks = 0;
  for (const QualifiedName& table : tables) {
    const std::string query =
        fmt::format(kWriteLocksQuery, Literal(table.database), Literal(table.name));
    ASSIGN_OR_RETURN(const uint64_t own, SumLastColumn(connection, query));
    locks += own;
  }
  return locks;
}

absl::StatusOr<uint64_t> BlindSpots::CountHidingStatements(Connection& connection,
                                                           uint64_t write_locks) {
  if (absl::MutexLock lock(&mutex_); write_locks_ == write_locks) return hiding_statements_;
  // A statement is counted before it takes its locks.
  const char* const query = LockWeight(connection) > 0 ? kLockTablesQuery : kMultiTableWritesQuery;
  ASSIGN_OR_RETURN(const uint64_t begun, SumLastColumn(connection, query));
  absl::MutexLock lock(&mutex_);
  write_locks_ = write_locks;
  hiding_statements_ = std::max(hiding_statements_, begun);
  return hiding_statements_;
}

absl::StatusOr<uint64_t> BlindSpots::CountSilentCommits(Connection& connection,
                                                        const QualifiedName& table,
                                                        const Reading& reading) {
  RETURN_IF_ERROR(WatchLastCommit(connection, table, reading));
  absl::MutexLock lock(&mutex_);
  return silent_commits_;
}

absl::Status BlindSpots::WatchLastCommit(Connection& connection, const QualifiedName& table,
                                         const Reading& reading) {
  std::optional<std::string> known;
  {
    absl::MutexLock lock(&mutex_);
    const absl::Time now = SteadyNow();
    if (lull_.writes != reading.writes) lull_ = {reading.writes, now + kLookPause};
    known = lull_.last_commit;
    if (!known && !reading.is_at_rest && now < lull_.next_look) return absl::OkStatus();
    lull_.next_look = now + kLookPause;
  }
  if (!known && !reading.is_at_rest) {
    ASSIGN_OR_RETURN(const bool have_ended, reading.have_writers_ended());
    if (!have_ended) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::string last_commit, ReadLastCommit(connection, table));
  if (known) {
    if (last_commit.empty() || last_commit == *known) return absl::OkStatus();
    // A counted write may have come since the reading.
    ASSIGN_OR_RETURN(const uint64_t writes, reading.count_again());
    if (writes != reading.writes) return absl::OkStatus();
  }
  absl::MutexLock lock(&mutex_);
  if (known) ++silent_commits_;
  if (lull_.writes == reading.writes) lull_.last_commit = std::move(last_commit);
  return absl::OkStatus();
}

}  // namespace reckon::mysql
