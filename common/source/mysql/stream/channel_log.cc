#include "common/source/mysql/stream/channel_log.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/source/mysql/applier_error.h"
#include "common/source/mysql/channel_status.h"
#include "common/source/mysql/position.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/backlog_decoder.h"
#include "common/source/mysql/stream/log_reader.h"

namespace reckon::mysql {
namespace {

// An index on a prefix is listed too, since rows that are equal in the whole column collide in it.
constexpr const char* kUniqueKeysQuery = R"(
  SELECT index_name, column_name FROM information_schema.statistics
  WHERE table_schema = DATABASE() AND table_name = {} AND non_unique = 0 ORDER BY index_name, seq_in_index)";

// Whether the channel leaves out or renames any of its source's tables.
bool HasFilters(const Facts& status) {
  return std::ranges::any_of(status, [](const auto& fact) {
    return fact.first.starts_with("replicate_") && !fact.first.ends_with("_ids") &&
           !fact.second.empty();
  });
}

// Says which faults in this table, which is spelled "database.table", can have caused the error.
void AddFaults(Facts& status, const std::string& table, v1::ApplierDetail& detail) {
  const uint32_t code =
      status["replica_sql_running"] == "No" ? NumberOf(status["last_sql_errno"]) : 0;
  const std::string_view failed = FailedTableIn(status["last_sql_error"]);
  const bool lacks_parent = code == ER_NO_REFERENCED_ROW_2 || code == ER_NO_REFERENCED_ROW;
  const bool is_of_row =
      lacks_parent || code == ER_DUP_ENTRY || code == ER_DUP_KEY || code == ER_KEY_NOT_FOUND;
  // A transaction that failed on one row would also fail on its other faults, in every table that
  // the channel applies. With filters, only the table that the error names is sure to be one.
  const bool is_applied =
      !HasFilters(status) || failed.empty() || FoldCase(failed) == FoldCase(table);
  detail.set_may_have_stray_row(is_of_row && is_applied);
  detail.set_may_lack_row(is_of_row && is_applied);
  detail.set_may_lack_parent_row(lacks_parent);
}

std::string HowToResume(const Connection& connection, const std::string& channel) {
  std::string statement = connection.is_mariadb() || connection.IsMysqlSince(kSaysReplicaSince)
                              ? "START REPLICA"
                              : "START SLAVE";
  if (!channel.empty()) {
    statement += fmt::format("{} '{}'", connection.is_mariadb() ? "" : " FOR CHANNEL",
                             absl::StrReplaceAll(Inert(channel), {{"'", "''"}}));
  }
  return fmt::format("to resume replication, run on the replica: {}", statement);
}

absl::StatusOr<std::string> GrantToSelf(Connection& connection, std::string_view privileges) {
  ASSIGN_OR_RETURN(const auto account, connection.Query("SELECT CURRENT_USER()"));
  std::string grant = ValidUtf8(Grant(privileges, account.at(0).at(0)));
  grant.pop_back();
  return grant;
}

// Without the error of the worker that failed, neither its table nor always its event is known.
absl::Status CheckErrorIsKnown(Connection& connection, Facts& status, v1::ApplierDetail& detail) {
  if (!HidesWorkersError(status)) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const std::string grant,
      GrantToSelf(connection, "SELECT ON performance_schema.replication_applier_status_by_worker"));
  *detail.mutable_applier()->mutable_error() +=
      " (to see the worker's own error, run on the replica: " + grant + ")";
  if (detail.failed_at() == 0 || HasFilters(status))
    detail.set_obstacle("without that, the row that blocks it cannot be named");
  return absl::OkStatus();
}

// A remedy relies on the stopped transaction, which will never run if it has been marked as done or
// is counted among those to skip. The error and the position show neither until the next start.
absl::Status CheckIsNotSkipped(Connection& connection, Facts& status, v1::ApplierDetail& detail) {
  bool is_skipped = IsOn(status["skip_counter"]);
  if (!connection.is_mariadb()) {
    // MySQL hands the counter to a channel only when that starts.
    ASSIGN_OR_RETURN(const auto counters,
                     connection.Query("SHOW GLOBAL VARIABLES LIKE 'sql%skip_counter'"));
    for (const Connection::TextRow& counter : counters) is_skipped = is_skipped || IsOn(counter[1]);
  }
  if (const std::string gtid(FailedGtidIn(status["last_sql_error"])); !gtid.empty()) {
    ASSIGN_OR_RETURN(const auto done,
                     connection.Query(fmt::format("SELECT GTID_SUBSET({}, @@global.gtid_executed)",
                                                  Literal(gtid))));
    is_skipped = is_skipped || IsOn(done.at(0).at(0));
  }
  if (is_skipped) detail.set_obstacle("it has been told to skip a transaction, so no row is named");
  // MariaDB skips by a new gtid_slave_pos, which can be set only while both threads are stopped.
  if (connection.is_mariadb() && status["using_gtid"] != "No" &&
      status["replica_io_running"] == "No") {
    detail.set_obstacle(
        "its gtid_slave_pos may have been moved since it failed, so no row is named until it has "
        "been started once more");
  }
  return absl::OkStatus();
}

// MySQL's parallel workers move the position only now and then, and not when one of them fails. So
// it may lie before transactions that they have applied, and only the error says where they are.
void AllowForWorkers(Facts& status, bool may_reorder, v1::ApplierDetail& detail) {
  if (detail.failed_at() == 0) {
    if (detail.may_have_stray_row() && detail.obstacle().empty())
      detail.set_obstacle("its error names no place in the log, so no row is named");
    return;
  }
  // The coordinator tells of the latest failure, which need not be of the earliest transaction.
  if (!may_reorder && !HidesWorkersError(status))
    detail.mutable_applier()->set_acknowledged(detail.failed_at() - 1);
}

absl::StatusOr<LogReader> StartAt(const Url& url, uint64_t offset, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url, stop));
  return LogReader::Start(std::move(connection), {.offset = offset, .stops_at_end = true}, stop);
}

// Visits the log's entries from this offset until `visit` returns false or the log ends. Returns
// false if it gave up at one of the limits.
absl::StatusOr<bool> ReadEntries(const Url& url, uint64_t offset,
                                 absl::FunctionRef<bool(const LogEntry&)> visit,
                                 const std::stop_token& stop) {
  const absl::Time deadline = SteadyNow() + kMaxBacklogTime;
  ASSIGN_OR_RETURN(LogReader log, StartAt(url, offset, stop));
  for (uint64_t bytes = 0; !log.at_end();) {
    if (bytes > kMaxBacklogBytes || SteadyNow() > deadline) return false;
    ASSIGN_OR_RETURN(const std::optional<LogEntry> entry, log.Next(stop));
    if (entry && !visit(*entry)) break;
    if (log.offset() <= offset) continue;
    const bool is_same_file = FileNumberOf(log.offset()) == FileNumberOf(offset);
    bytes += is_same_file ? log.offset() - offset : 0;
    offset = log.offset();
  }
  return true;
}

// The transaction on which the applier stopped.
struct StoppedTransaction {
  uint64_t start = 0;
  // No other lies between the applier's position and it.
  bool is_first = true;
};

absl::StatusOr<StoppedTransaction> FindStoppedTransaction(const Url& url,
                                                          const v1::ApplierDetail& applier,
                                                          const std::stop_token& stop) {
  StoppedTransaction stopped{applier.position()};
  if (applier.failed_at() == 0) return stopped;
  bool is_found = false;
  const auto visit = [&](const LogEntry& entry) {
    if (const auto* begin = std::get_if<Begin>(&entry)) stopped.start = begin->offset;
    if (const auto* end = std::get_if<End>(&entry)) {
      is_found = end->offset >= applier.failed_at();
      stopped.is_first = stopped.is_first && is_found;
    }
    return !is_found;
  };
  RETURN_IF_ERROR(ReadEntries(url, applier.position(), visit, stop).status());
  if (is_found && stopped.start < applier.failed_at()) return stopped;
  return Fail(Reason::kNotFound, "the event on which it failed was not found");
}

absl::StatusOr<BacklogGap> Decode(const Url& url, Connection& connection,
                                  const BacklogRequest& request, ChangeVisitor visit,
                                  const std::stop_token& stop) {
  std::optional<BacklogDecoder> decoder;
  RETURN_IF_ERROR(connection.Interruptibly(stop, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(BacklogTables tables, DescribeBacklogTables(connection, request));
    decoder.emplace(request, std::move(tables));
    return absl::OkStatus();
  }));
  const v1::ApplierDetail& applier = request.applier;
  ASSIGN_OR_RETURN(const StoppedTransaction stopped, FindStoppedTransaction(url, applier, stop));
  // MySQL begins a transaction only after those that wrote the same rows. MariaDB tries it at once,
  // but commits in order and keeps its position exact.
  if (request.only_stopped && connection.is_mariadb() && !stopped.is_first)
    return "the transaction that failed may depend on an earlier one that waits too";
  const bool is_clean_cut = connection.is_mariadb()
                                ? stopped.is_first
                                : applier.applier().acknowledged() >= stopped.start;
  bool may_be_applied = false;
  const auto pass_on = [&](LoggedChange change) {
    change.may_be_applied = may_be_applied;
    return visit(change);
  };
  BacklogGap gap;
  const auto take = [&](const LogEntry& entry) {
    if (const auto* begin = std::get_if<Begin>(&entry))
      may_be_applied = !is_clean_cut && begin->offset != stopped.start;
    gap = decoder->Take(entry, pass_on);
    return gap.empty() && !(request.only_stopped && std::holds_alternative<End>(entry));
  };
  const uint64_t start = request.only_stopped || is_clean_cut ? stopped.start : applier.position();
  ASSIGN_OR_RETURN(const bool is_within_limits, ReadEntries(url, start, take, stop));
  return is_within_limits ? gap : TooLongBacklog();
}

}  // namespace

absl::StatusOr<v1::ApplierDetail> ChannelLog::InspectApplier(const TableName& table,
                                                             const std::string& name,
                                                             bool with_values,
                                                             const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url_, stop));
  ASSIGN_OR_RETURN(const v1::Position position, ReadPosition(connection));
  ASSIGN_OR_RETURN(std::vector<Facts> channels, ReadChannelStatus(connection));
  const auto status = std::ranges::find(
      channels, name, [](Facts& each) { return ValidUtf8(each["channel_name"]); });
  const auto shown = std::ranges::find(position.channels(), name,
                                       [](const auto& each) { return each.applier().name(); });
  if (status == channels.end() || shown == position.channels().end())
    return Fail(Reason::kNotFound, "the channel is gone");

  v1::ApplierDetail detail;
  const v1::Position::Channel channel = ChannelOf(*status, with_values);
  *detail.mutable_applier() = channel.applier();
  detail.set_how_to_resume(HowToResume(connection, name));
  if (shown->applied() == 0) {
    detail.set_obstacle("the replica does not show one position up to which it has applied all");
    return detail;
  }
  detail.set_position(channel.applied());
  AddFaults(*status, url_.database + "." + table.name, detail);
  if ((*status)["replica_sql_running"] == "No")
    detail.set_failed_at(FailedEventIn((*status)["last_sql_error"], detail.position()));
  RETURN_IF_ERROR(CheckErrorIsKnown(connection, *status, detail));
  if (detail.may_have_stray_row() || detail.may_lack_parent_row())
    RETURN_IF_ERROR(CheckIsNotSkipped(connection, *status, detail));
  if (!connection.is_mariadb()) AllowForWorkers(*status, position.may_reorder(), detail);
  if ((*status)["replicate_rewrite_db"].empty()) detail.set_database(url_.database);
  ASSIGN_OR_RETURN(const Schema schema, ReadSchema(connection, TableView{table}));
  for (const Column& column : schema.columns) detail.add_columns(column.name);
  return detail;
}

absl::StatusOr<std::vector<std::vector<std::string>>> ChannelLog::ListUniqueKeys(
    const TableName& table, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url_, stop));
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query(fmt::format(kUniqueKeysQuery, Literal(table.name))));
  std::vector<std::vector<std::string>> keys;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (row == 0 || rows[row][0] != rows[row - 1][0]) keys.emplace_back();
    keys.back().push_back(rows[row][1]);
  }
  // A part of an index that is an expression has no column.
  std::erase_if(keys, [](const auto& columns) { return std::ranges::count(columns, "") > 0; });
  return keys;
}

absl::StatusOr<BacklogGap> ChannelLog::ReadBacklog(const BacklogRequest& request,
                                                   ChangeVisitor visit,
                                                   const std::stop_token& stop) {
  const v1::ApplierDetail& applier = request.applier;
  if (!applier.has_position()) return "the applier's position is unknown";
  if (!applier.database().empty() && FoldCase(applier.database()) != FoldCase(url_.database))
    return "the replica's table is in a database of another name";
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url_, stop));
  absl::StatusOr<BacklogGap> gap = Decode(url_, connection, request, visit, stop);
  if (gap.ok() || ReasonOf(gap.status()) != Reason::kAccessDenied)
    return Within("the primary's binary log cannot be read", std::move(gap));
  ASSIGN_OR_RETURN(const std::string grant,
                   GrantToSelf(connection, connection.is_mariadb()
                                               ? "REPLICATION SLAVE, BINLOG MONITOR ON *.*"
                                               : "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"));
  return Fail(Reason::kAccessDenied,
              "to name the row that blocks it and tell lag from drift, run on the primary: {}",
              grant);
}

}  // namespace reckon::mysql
