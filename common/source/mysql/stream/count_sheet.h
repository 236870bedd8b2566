// The server's counts for any number of tables, from a few queries.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

// What the performance schema has counted for one table.
struct TableCounts {
  uint64_t writes = 0;
  uint64_t updates = 0;
  uint64_t deletes = 0;
  // Reads and writes.
  uint64_t accesses = 0;
  uint64_t write_locks = 0;
};

// The counts are read at once. The rest is read when it is first asked for, and so after them. The
// connection must outlive it. Not thread-safe.
class CountSheet {
 public:
  // `counted` holds the `followed` tables and their ancestors.
  static absl::StatusOr<CountSheet> Read(Connection& connection, std::set<QualifiedName> followed,
                                         const std::set<QualifiedName>& counted);

  // Null if the performance schema has none.
  const TableCounts* CountsOf(const QualifiedName& table) const;

  // How many statements that can hide a write the server has begun, on any table.
  absl::StatusOr<uint64_t> HidingStatements();

  // As ListOpenWriters().
  absl::StatusOr<std::optional<std::set<std::string>>> OpenWriters(
      std::span<const QualifiedName> tables);

  // Of a followed table. Empty if InnoDB has seen no commit since it last loaded the table.
  absl::StatusOr<std::string> LastCommit(const QualifiedName& table);

 private:
  CountSheet(Connection& connection, std::set<QualifiedName> followed)
      : connection_(&connection), followed_(std::move(followed)) {}

  Connection* connection_;
  std::set<QualifiedName> followed_;
  std::map<QualifiedName, TableCounts> counts_;
  std::optional<uint64_t> hiding_statements_;
  // MariaDB lists the same writers for every table.
  std::optional<std::optional<std::set<std::string>>> all_writers_;
  std::optional<std::map<QualifiedName, std::string>> last_commits_;
};

// Where an UPDATE or DELETE runs as a join, the server may count its writes as reads. It still
// counts the statement's write lock, and the log names each lock of a statement that it holds. So
// where any such statement may run as a join, locks are counted along with the rows. Other servers
// join only in multi-table statements, which are few enough to count as hiding ones.
bool CountsLocks(const Connection& connection);

}  // namespace reckon::mysql
