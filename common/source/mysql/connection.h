#pragma once

#include <absl/functional/function_ref.h>
#include <mysql.h>

#include <memory>
#include <stop_token>
#include <vector>

#include "common/row/schema.h"
#include "common/source/mysql/login.h"

namespace reckon::mysql {

class WatchedSocket;

// The server's or the library's error number, if it was one of them that refused.
unsigned ErrorNumberOf(const absl::Status& status);
absl::Status FailureOf(unsigned number, const char* message);

std::string Identifier(std::string_view name);
// Text as a literal, under any SQL mode.
std::string Literal(std::string_view text);

// One connection in UTC and utf8mb4, read-only unless a transaction says otherwise. Any of the
// library's calls on it fails if the connection freezes. After a failure its state is unknown: drop
// it. Not thread-safe.
class Connection {
 public:
  using TextRow = std::vector<std::string>;

  // A table's CREATE statement, and what was read of the table while it had that.
  struct KnownTable {
    std::string definition;
    Schema schema;
  };

  static absl::StatusOr<Connection> Open(const Url& url, const std::stop_token& stop = {});

  // For a brief question beside another connection. It has the server's own settings, and a few
  // seconds of silence are a failure.
  explicit Connection(Handle handle);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  // For small results. NULL reads as "". `names`, if given, receives those of the columns.
  absl::StatusOr<std::vector<TextRow>> Query(const std::string& sql, TextRow* names = nullptr);

  // These two are for a command that the library has no call for. A packet lasts until the next is
  // received, and one that reports an error is a failure.
  absl::Status SendCommand(enum_server_command command, std::string_view arguments);
  absl::StatusOr<std::string_view> ReceivePacket(const std::stop_token& stop);

  // Runs `work`. If `stop` fires meanwhile, the server is told to end the session.
  absl::Status Interruptibly(const std::stop_token& stop, absl::FunctionRef<absl::Status()> work);

  // For a failure of the library. If Reckon cut the connection, gives the reason instead.
  absl::Status Explain(const absl::Status& status) const;

  MYSQL* get() const { return handle_.get(); }
  bool is_mariadb() const { return mariadb_connection(get()) != 0; }
  // Takes a version such as 80026, for 8.0.26.
  bool IsMysqlSince(unsigned long version) const {
    return !is_mariadb() && mysql_get_server_version(get()) >= version;
  }
  KnownTable& last_table() { return last_table_; }

 private:
  // Runs `work`, during which the session may hold a snapshot or locks.
  absl::Status Busy(absl::FunctionRef<absl::Status()> work);

  Handle handle_;
  std::unique_ptr<WatchedSocket> socket_;
  bool is_busy_ = false;
  KnownTable last_table_;
};

}  // namespace reckon::mysql
