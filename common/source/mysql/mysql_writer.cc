#include "common/source/mysql/mysql_writer.h"

#include <absl/strings/str_replace.h>
#include <mysqld_error.h>

#include "common/base/text.h"
#include "common/source/links/mysql.h"
#include "common/source/mysql/position.h"
#include "common/source/mysql/reading.h"
#include "common/source/mysql/statement.h"
#include "common/source/mysql/writable.h"

namespace reckon {
namespace mysql {
namespace {

// The server would cascade into tables that this user cannot see, so foreign keys are left to the
// statements' own guards.
constexpr const char* kSettings =
    "SET time_zone = '+00:00', foreign_key_checks = 0, innodb_lock_wait_timeout = 1, ";
constexpr const char* kLenientMode = "sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";
constexpr const char* kStrictMode =
    "sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'";

constexpr const char* kUnlogged = "SET sql_log_bin = 0";

// Neither server shows a replica's file and offset to a query. MariaDB records the GTID of all that
// it applies, even if it does not replicate by GTIDs. MySQL forgets when a worker failed as soon as
// its channel, whose name goes in the braces, is started again.
constexpr const char* kMariadbApplierState = R"(CONCAT(@@gtid_slave_pos, ' ', (
  SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Slaves_running')))";
constexpr const char* kMysqlApplierState = R"((
  SELECT CAST(MAX(last_error_timestamp) AS CHAR) FROM performance_schema.replication_applier_status_by_worker
  WHERE channel_name = {} AND last_error_number <> 0))";

absl::Status AsWriteFailure(const absl::Status& failure) {
  const unsigned number = ErrorNumberOf(failure);
  if (number == ER_LOCK_WAIT_TIMEOUT || number == ER_LOCK_DEADLOCK)
    return MakeFailure(Reason::kBusy, MessageOf(failure));
  const bool lasts = number == ER_OPTION_PREVENTS_STATEMENT || number == ER_RECORD_FILE_FULL;
  return lasts ? MakeFailure(Reason::kDatabaseUnavailable, MessageOf(failure)) : failure;
}

class MysqlWriter final : public Writer {
 public:
  MysqlWriter(Connection connection, Dialect dialect)
      : connection_(std::move(connection)), dialect_(std::move(dialect)) {}

  const Dialect& dialect() const override { return dialect_; }
  std::string Identifier(std::string_view name) const override { return mysql::Identifier(name); }

  std::string Literal(const Parameter& value) const override {
    if (value.tag == Tag::kNull) return "NULL";
    if (value.tag == Tag::kBytes) return "X'" + Hex(value.text) + "'";
    if (value.tag == kNumeral) return value.text;
    if (Inert(value.text) != value.text || value.text.find('\\') != std::string::npos)
      return mysql::Literal(value.text);
    return "'" + absl::StrReplaceAll(value.text, {{"'", "''"}}) + "'";
  }

  // A numeral is a decimal, of up to 65 digits, unless it has an exponent.
  Parameter Spell(const WritableColumn& column, Value verbatim) const override {
    Parameter parameter = Parameter::Of(verbatim);
    if (parameter.tag == kNumeral && column.storage != WritableColumn::Storage::kExact &&
        parameter.text.find_first_of("eE") == std::string::npos)
      parameter.text += "e0";
    return parameter;
  }

  std::vector<std::string> Opening(const TransactionNeeds& /*needs*/) const override {
    return {"START TRANSACTION READ WRITE"};
  }

  absl::StatusOr<std::string> ApplierStandsStill(const v1::ApplierDetail& applier) override {
    const std::string state =
        connection_.is_mariadb()
            ? kMariadbApplierState
            : fmt::format(kMysqlApplierState, Literal({Tag::kText, applier.applier().name()}));
    ASSIGN_OR_RETURN(const auto now, connection_.Query("SELECT " + state));
    return state + " = " + Literal({Tag::kText, now[0][0]});
  }

  absl::StatusOr<WritableTable> Describe(const TableName& table, const Schema& schema) override {
    return DescribeWritable(connection_, table, schema);
  }

  absl::Status Run(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) override {
    absl::Status ran = RunInTurn(statements, rows);
    // The failure may have come while the mode was lenient.
    if (!ran.ok()) RETURN_IF_ERROR(connection_.Query(dialect_.strict).status());
    return ran;
  }

  absl::StatusOr<bool> Read(const RowRequest& request, std::span<const std::string_view> keys,
                            const RowConsumer& consume) override {
    if (!keys.empty()) return LookUpRows(connection_, request, keys, consume);
    ASSIGN_OR_RETURN(Statement statement, PrepareScan(connection_, request));
    RETURN_IF_ERROR(statement.Fetch([&](const RowBatch& rows) { return consume(rows); }));
    return true;
  }

 private:
  absl::Status RunInTurn(std::span<const BoundSql> statements, std::vector<uint64_t>& rows) {
    std::optional<Statement> prepared;
    const std::string* sql = nullptr;
    for (const BoundSql& statement : statements) {
      absl::StatusOr<uint64_t> count;
      if (statement.parameters.empty()) {
        const auto given = connection_.Query(statement.sql);
        count = given.ok() ? absl::StatusOr<uint64_t>(mysql_affected_rows(connection_.get()))
                           : given.status();
      } else {
        if (sql == nullptr || *sql != statement.sql) {
          ASSIGN_OR_RETURN(prepared, Statement::Prepare(connection_, statement.sql));
          sql = &statement.sql;
        }
        count = prepared->Execute(statement.parameters);
      }
      if (!count.ok()) return AsWriteFailure(count.status());
      rows.push_back(*count);
    }
    return absl::OkStatus();
  }

  Connection connection_;
  Dialect dialect_;
};

// Empty if the server takes writes.
absl::StatusOr<std::string> DescribeReadOnly(Connection& connection) {
  ASSIGN_OR_RETURN(const auto on,
                   connection.Query("SHOW GLOBAL VARIABLES WHERE Value <> 'OFF' AND "
                                    "Variable_name IN ('read_only', 'super_read_only')"));
  if (on.empty()) return "";
  // Switching read_only off does the same to super_read_only, and switching that on restores both.
  const Connection::TextRow& strictest = *std::ranges::max_element(on);
  return fmt::format(
      "has {0} on; lift that for the repair with SET GLOBAL read_only = OFF; and restore it "
      "afterwards with SET GLOBAL {0} = {1};",
      strictest[0], strictest[1]);
}

absl::StatusOr<Dialect> SetUp(Connection& connection, const WriterOptions& options) {
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query("SELECT CONCAT(@@hostname, ':', @@datadir, DATABASE()), "
                                    "@@log_bin, CONCAT(@@server_id, ':', @@port)"));
  ASSIGN_OR_RETURN(const v1::Position position, ReadPosition(connection));
  const std::string mode = options.restores ? kLenientMode : kStrictMode;
  const std::string settings = kSettings + mode;
  RETURN_IF_ERROR(connection.Query(settings).status());
  Dialect dialect{
      .identity = "MySQL " + rows[0][0],
      .instance = rows[0][2],
      .preamble = fmt::format(
          "-- Run it as mysql < FILE, which stops at an error.\nSET NAMES utf8mb4;\n{};\n",
          settings),
      .for_update = " FOR UPDATE",
      .for_share = " LOCK IN SHARE MODE",
      .lenient = std::string("SET ") + kLenientMode,
      .strict = "SET " + mode};
  if (rows[0][1] == "1" && KeepsWritesOutOfLog(position)) {
    dialect.preamble += fmt::format("{};\n", kUnlogged);
    if (!connection.Query(kUnlogged).ok())
      dialect.read_only = "is a replica, and this user may not keep writes out of its binary log";
  }
  ASSIGN_OR_RETURN(const std::string read_only, DescribeReadOnly(connection));
  if (!read_only.empty()) dialect.read_only = read_only;
  return dialect;
}

}  // namespace
}  // namespace mysql

absl::StatusOr<std::unique_ptr<Writer>> OpenMysqlWriter(const std::string& url,
                                                        const WriterOptions& options) {
  ASSIGN_OR_RETURN(const mysql::Url parsed, mysql::Url::Parse(url));
  ASSIGN_OR_RETURN(mysql::Connection connection, mysql::Connection::Open(parsed, options.stop));
  ASSIGN_OR_RETURN(Dialect dialect, mysql::SetUp(connection, options));
  return std::make_unique<mysql::MysqlWriter>(std::move(connection), std::move(dialect));
}

}  // namespace reckon
