#include "common/source/mysql/connection.h"

#include <absl/strings/str_replace.h>
#include <errmsg.h>
#include <mysqld_error.h>
#include <sys/socket.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/source/mysql/ssl_mode.h"

namespace reckon::mysql {
namespace {

constexpr const char* kNumberPayload = "reckon.mysql_error";
constexpr unsigned kConnectSeconds = 10;

// A server's own sql_select_limit would cut a scan short without a word, and a mode could pad CHAR.
constexpr const char* kSettings = R"(
  SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615, autocommit = 1,
      character_set_results = utf8mb4, lock_wait_timeout = 10, net_write_timeout = 600)";

Reason ReasonFor(unsigned number) {
  switch (number) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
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

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

absl::Status SetOptions(MYSQL* handle, const Url& url, SslMode mode) {
  const unsigned off = 0;
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &off);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "reckon");
  mysql_optionsv(handle, MYSQL_READ_DEFAULT_GROUP, url.group().c_str());
  for (const auto& [name, option] : {std::pair("defaults-file", MYSQL_READ_DEFAULT_FILE),
                                     {"ssl-ca", MYSQL_OPT_SSL_CA},
                                     {"ssl-cert", MYSQL_OPT_SSL_CERT},
                                     {"ssl-key", MYSQL_OPT_SSL_KEY}}) {
    if (!url.options.contains(name)) continue;
    // The library passes over an option file that is missing.
    RETURN_IF_ERROR(ReadSmallFile(url.option(name)).status());
    mysql_optionsv(handle, option, url.option(name).c_str());
  }
  const my_bool on = 1;
  if (mode != SslMode::kUnstated) mysql_optionsv(handle, MYSQL_OPT_SSL_ENFORCE, &on);
  if (mode == SslMode::kVerify) mysql_optionsv(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
  return absl::OkStatus();
}

}  // namespace

unsigned ErrorNumberOf(const absl::Status& status) {
  return static_cast<unsigned>(
      std::stoul(std::string(status.GetPayload(kNumberPayload).value_or(absl::Cord("0")))));
}

absl::Status FailureOf(unsigned number, const char* message) {
  absl::Status failure = Fail(ReasonFor(number), "MySQL: {}", message);
  failure.SetPayload(kNumberPayload, absl::Cord(std::to_string(number)));
  return failure;
}

std::string Identifier(std::string_view name) {
  return '`' + absl::StrReplaceAll(std::string(name), {{"`", "``"}}) + '`';
}

std::string Literal(std::string_view text) { return "_utf8mb4 X'" + Hex(text) + "'"; }

absl::StatusOr<Connection> Connection::Open(const Url& url) {
  [[maybe_unused]] static const int library = mysql_library_init(0, nullptr, nullptr);
  Connection connection;
  MYSQL* const handle = connection.get();
  ASSIGN_OR_RETURN(const SslMode mode, FindSslMode(url));
  RETURN_IF_ERROR(SetOptions(handle, url, mode));
  ASSIGN_OR_RETURN(const std::string password,
                   url.password_file.empty() ? url.password : ReadSecret(url.password_file));
  const std::string socket = url.option("socket");
  if (mysql_real_connect(handle, OrNull(url.host), OrNull(url.user), OrNull(password),
                         url.database.c_str(), url.port, OrNull(socket),
                         CLIENT_FOUND_ROWS) == nullptr ||
      mysql_set_character_set(handle, "utf8mb4") != 0) {
    return FailureOf(mysql_errno(handle), mysql_error(handle));
  }
  if (mode >= SslMode::kRequired && mysql_get_ssl_cipher(handle) == nullptr)
    return Fail(Reason::kAccessDenied, "MySQL: the server offers no TLS");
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

absl::StatusOr<std::vector<Connection::TextRow>> Connection::Query(const std::string& sql,
                                                                   TextRow* names) {
  const bool sent = mysql_real_query(get(), sql.data(), sql.size()) == 0;
  const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
      sent ? mysql_store_result(get()) : nullptr, mysql_free_result);
  if (mysql_errno(get()) != 0) return FailureOf(mysql_errno(get()), mysql_error(get()));
  std::vector<TextRow> rows;
  for (MYSQL_ROW row = nullptr;
       result != nullptr && (row = mysql_fetch_row(result.get())) != nullptr;) {
    TextRow& texts = rows.emplace_back();
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i)
      texts.emplace_back(row[i] != nullptr ? row[i] : "");
  }
  for (unsigned i = 0; names != nullptr && result != nullptr && i < mysql_num_fields(result.get());
       ++i)
    names->emplace_back(mysql_fetch_field_direct(result.get(), i)->name);
  return rows;
}

absl::Status Connection::Interruptibly(const Url& url, const std::stop_token& stop,
                                       absl::FunctionRef<absl::Status()> work) {
  const int socket = mysql_get_socket(get());
  const Descriptor held(dup(socket));
  absl::Status status;
  {
    const std::stop_callback interrupt(stop, [&held] { shutdown(held.get(), SHUT_RDWR); });
    status = work();
  }
  if (!stop.stop_requested()) return status;
  // A server that is not sending would not notice, and keep its snapshot.
  if (absl::StatusOr<Connection> other = Open(url); other.ok())
    other->Query(fmt::format("KILL {}", mysql_thread_id(get()))).IgnoreError();
  return Cancelled();
}

}  // namespace reckon::mysql
