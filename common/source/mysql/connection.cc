#include "common/source/mysql/connection.h"

#include <absl/strings/str_replace.h>
#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/err.h>

#include "common/base/text.h"
#include "common/source/detached.h"
#include "common/source/mysql/session_control.h"
#include "common/source/mysql/socket_waits.h"

namespace reckon::mysql {
namespace {

constexpr const char* kNumberPayload = "reckon.mysql_error";

// A server's own sql_select_limit would cut a scan short without a word, and a mode could pad CHAR.
// Without ALLOW_INVALID_DATES, MySQL finds no row by a key such as '2024-02-31'.
constexpr const char* kSettings = R"(
  SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1,
      sql_select_limit = 18446744073709551615, lock_wait_timeout = 10, net_write_timeout = 600)";

Reason ReasonFor(unsigned number) {
  switch (number) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR:
      return Reason::kAccessDenied;
    case ER_NO_SUCH_TABLE:
      return Reason::kTableMissing;
    case ER_CON_COUNT_ERROR:
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_SERVER_SHUTDOWN:
    case ER_QUERY_INTERRUPTED:
    case ER_CONNECTION_KILLED:
      return Reason::kDatabaseUnavailable;
    default:
      return number >= CR_MIN_ERROR && number <= CR_MAX_ERROR ? Reason::kDatabaseUnavailable
                                                              : Reason::kDatabaseError;
  }
}

// "Duplicate entry 'VALUES' for key 'INDEX'" may quote columns that no report is to show.
std::string WithoutValues(unsigned number, std::string_view message) {
  if (number != ER_DUP_ENTRY) return std::string(message);
  const size_t index = message.rfind("' for key '");
  return "Duplicate entry" +
         std::string(index == std::string_view::npos ? "" : message.substr(index + 1));
}

}  // namespace

unsigned ErrorNumberOf(const absl::Status& status) {
  return static_cast<unsigned>(
      std::stoul(std::string(status.GetPayload(kNumberPayload).value_or(absl::Cord("0")))));
}

absl::Status FailureOf(unsigned number, const char* message) {
  absl::Status failure = Fail(ReasonFor(number), "MySQL: {}", WithoutValues(number, message));
  failure.SetPayload(kNumberPayload, absl::Cord(std::to_string(number)));
  return failure;
}

std::string Identifier(std::string_view name) {
  return '`' + absl::StrReplaceAll(std::string(name), {{"`", "``"}}) + '`';
}

std::string Literal(std::string_view text) { return "_utf8mb4 X'" + Hex(text) + "'"; }

absl::StatusOr<Connection> Connection::Open(const Url& url, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Options from_files, ReadOptionFiles(url));
  ASSIGN_OR_RETURN(const Login login, Login::Resolve(url, std::move(from_files)));
  const auto log_in = [login] { return LogIn(login); };
  ASSIGN_OR_RETURN(Handle handle,
                   RunDetached(absl::InfiniteDuration(), stop, log_in).value_or(Cancelled()));
  Connection connection(std::move(handle));
  ASSIGN_OR_RETURN(auto control, ControlOf(login, connection));
  connection.socket_->watch().set_control(std::move(control));
  connection.socket_->watch().set_stop(stop);
  RETURN_IF_ERROR(
      connection
          .Query(std::string(kSettings) + (connection.is_mariadb() ? ", max_statement_time = 0"
                                                                   : ", max_execution_time = 0"))
          .status());
  // Each read is one statement, and so has one snapshot and takes no lock on rows.
  RETURN_IF_ERROR(
      connection.Query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
          .status());
  return connection;
}

Connection::Connection(Handle handle)
    : handle_(std::move(handle)), socket_(std::make_unique<WatchedSocket>(get())) {}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

absl::StatusOr<std::vector<Connection::TextRow>> Connection::Query(const std::string& sql,
                                                                   TextRow* names) {
  std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(nullptr, mysql_free_result);
  RETURN_IF_ERROR(Busy([&] {
    if (mysql_real_query(get(), sql.data(), sql.size()) == 0)
      result.reset(mysql_store_result(get()));
    return mysql_errno(get()) == 0 ? absl::OkStatus()
                                   : FailureOf(mysql_errno(get()), mysql_error(get()));
  }));
  std::vector<TextRow> rows;
  for (MYSQL_ROW row = nullptr;
       result != nullptr && (row = mysql_fetch_row(result.get())) != nullptr;) {
    TextRow& texts = rows.emplace_back();
    const unsigned long* const lengths = mysql_fetch_lengths(result.get());
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
      texts.emplace_back(row[i] != nullptr ? row[i] : "", lengths[i]);
  }
  for (unsigned i = 0; names != nullptr && result != nullptr && i < mysql_num_fields(result.get());
       ++i)
    names->emplace_back(mysql_fetch_field_direct(result.get(), i)->name);
  return rows;
}

absl::Status Connection::SendCommand(enum_server_command command, std::string_view arguments) {
  return Busy([&] {
    const int failed = get()->methods->db_command(get(), command, arguments.data(),
                                                  arguments.size(), /*skip_check=*/1, nullptr);
    return failed == 0 ? absl::OkStatus() : FailureOf(mysql_errno(get()), mysql_error(get()));
  });
}

absl::StatusOr<std::string_view> Connection::ReceivePacket(const std::stop_token& stop) {
  if (stop.stop_requested()) return Cancelled();
  socket_->watch().set_stop(stop);
  ERR_clear_error();
  const unsigned long size = mysql_net_read_packet(get());
  if (size == packet_error) return Explain(FailureOf(mysql_errno(get()), mysql_error(get())));
  return std::string_view(reinterpret_cast<const char*>(get()->net.read_pos), size);
}

absl::Status Connection::Interruptibly(const std::stop_token& stop,
                                       absl::FunctionRef<absl::Status()> work) {
  Watch& watch = socket_->watch();
  watch.set_stop(stop);
  // A server that sends as fast as it is read never makes the watch wait, and so look at the token.
  const std::stop_callback interrupt(stop, [&watch] { watch.Shut(); });
  const absl::Status status = Busy(work);
  watch.set_stop({});
  if (!stop.stop_requested()) return status;
  watch.Cancel();
  return Cancelled();
}

absl::Status Connection::Busy(absl::FunctionRef<absl::Status()> work) {
  Watch& watch = socket_->watch();
  watch.NoteBusy();
  // The library would take what another connection left in this thread's queue for its own error.
  ERR_clear_error();
  const bool is_nested = std::exchange(is_busy_, true);
  const absl::Status status = work();
  is_busy_ = is_nested;
  if (!is_nested && (get()->server_status & SERVER_STATUS_IN_TRANS) == 0) watch.NoteIdle();
  return Explain(status);
}

absl::Status Connection::Explain(const absl::Status& status) const {
  return socket_->watch().Explain(status);
}

}  // namespace reckon::mysql
