#include "common/source/mysql/stream/count_sheet.h"

#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include <utility>
#include <vector>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/stream/open_transactions.h"

namespace reckon::mysql {
namespace {

constexpr unsigned long kMariadbJoinsSubqueriesSince = 110100;

// Each of these three takes a database and a list of its tables.
constexpr const char* kCountsQuery = R"(
  SELECT object_schema, object_name, count_write, count_update, count_delete, count_star
  FROM performance_schema.table_io_waits_summary_by_table
  WHERE object_type = 'TABLE' AND object_schema = {} AND object_name IN ({}))";

constexpr const char* kWriteLocksQuery = R"(
  SELECT object_schema, object_name, count_write_external
  FROM performance_schema.table_lock_waits_summary_by_table
  WHERE object_type = 'TABLE' AND object_schema = {} AND object_name IN ({}))";

constexpr const char* kLastCommitsQuery = R"(
  SELECT table_schema, table_name, update_time FROM information_schema.tables
  WHERE table_schema = {} AND table_name IN ({}))";

// Under LOCK TABLES, any number of statements share one lock.
constexpr const char* kLockTablesQuery = "SHOW GLOBAL STATUS LIKE 'Com_lock_tables'";

constexpr const char* kMultiTableWritesQuery =
    "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_delete_multi', 'Com_update_multi')";

using RowVisitor = absl::FunctionRef<absl::Status(QualifiedName, std::span<const std::string>)>;

// Visits each row's table, and its other columns.
absl::Status QueryTables(Connection& connection, const char* query,
                         const std::set<QualifiedName>& tables, RowVisitor visit) {
  std::map<std::string, std::vector<std::string>> by_database;
  for (const QualifiedName& table : tables)
    by_database[table.database].push_back(Literal(table.name));
  for (const auto& [database, names] : by_database) {
    ASSIGN_OR_RETURN(const auto rows,
                     connection.Query(fmt::format(fmt::runtime(query), Literal(database),
                                                  fmt::join(names, ", "))));
    for (const Connection::TextRow& row : rows)
      RETURN_IF_ERROR(visit({row[0], row[1]}, std::span(row).subspan(2)));
  }
  return absl::OkStatus();
}

// A server that ignores the case of names may list them in lower case.
template <typename Value>
const Value* Find(const std::map<QualifiedName, Value>& values, const QualifiedName& table) {
  auto found = values.find(table);
  if (found == values.end()) found = values.find({FoldCase(table.database), FoldCase(table.name)});
  return found != values.end() ? &found->second : nullptr;
}

}  // namespace

bool CountsLocks(const Connection& connection) {
  return !connection.is_mariadb() ||
         mysql_get_server_version(connection.get()) >= kMariadbJoinsSubqueriesSince;
}

absl::StatusOr<CountSheet> CountSheet::Read(Connection& connection,
                                            std::set<QualifiedName> followed,
                                            const std::set<QualifiedName>& counted) {
  CountSheet sheet(connection, std::move(followed));
  RETURN_IF_ERROR(QueryTables(connection, kCountsQuery, counted, [&](auto table, auto columns) {
    TableCounts& counts = sheet.counts_[std::move(table)];
    ASSIGN_OR_RETURN(counts.writes, ParseCount(columns[0]));
    ASSIGN_OR_RETURN(counts.updates, ParseCount(columns[1]));
    ASSIGN_OR_RETURN(counts.deletes, ParseCount(columns[2]));
    ASSIGN_OR_RETURN(counts.accesses, ParseCount(columns[3]));
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(QueryTables(connection, kWriteLocksQuery, counted, [&](auto table, auto columns) {
    if (const auto found = sheet.counts_.find(table); found != sheet.counts_.end()) {
      ASSIGN_OR_RETURN(found->second.write_locks, ParseCount(columns[0]));
    }
    return absl::OkStatus();
  }));
  return sheet;
}

const TableCounts* CountSheet::CountsOf(const QualifiedName& table) const {
  return Find(counts_, table);
}

absl::StatusOr<uint64_t> CountSheet::HidingStatements() {
  if (hiding_statements_) return *hiding_statements_;
  ASSIGN_OR_RETURN(
      const auto rows,
      connection_->Query(CountsLocks(*connection_) ? kLockTablesQuery : kMultiTableWritesQuery));
  uint64_t sum = 0;
  for (const Connection::TextRow& row : rows) {
    ASSIGN_OR_RETURN(const uint64_t number, ParseCount(row.back()));
    sum += number;
  }
  return hiding_statements_.emplace(sum);
}

absl::StatusOr<std::optional<std::set<std::string>>> CountSheet::OpenWriters(
    std::span<const QualifiedName> tables) {
  if (all_writers_) return *all_writers_;
  ASSIGN_OR_RETURN(auto writers, ListOpenWriters(*connection_, tables));
  if (connection_->is_mariadb()) all_writers_.emplace(writers);
  return writers;
}

absl::StatusOr<std::string> CountSheet::LastCommit(const QualifiedName& table) {
  if (!last_commits_) {
    std::map<QualifiedName, std::string> read;
    RETURN_IF_ERROR(
        QueryTables(*connection_, kLastCommitsQuery, followed_, [&](auto name, auto columns) {
          read[std::move(name)] = columns[0];
          return absl::OkStatus();
        }));
    last_commits_ = std::move(read);
  }
  const std::string* const found = Find(*last_commits_, table);
  return found != nullptr ? *found : "";
}

}  // namespace reckon::mysql
