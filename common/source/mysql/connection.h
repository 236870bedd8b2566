#pragma once

#include <absl/functional/function_ref.h>
#include <mysql.h>

#include <memory>
#include <stop_token>
#include <vector>

#include "common/source/mysql/url.h"

namespace reckon::mysql {

// The server's or the library's error number, if it was one of them that refused.
unsigned ErrorNumberOf(const absl::Status& status);
absl::Status FailureOf(unsigned number, const char* message);

std::string Identifier(std::string_view name);
// Text as a literal, under any SQL mode.
std::string Literal(std::string_view text);

// One connection in UTC and utf8mb4, read-only unless a transaction says otherwise. After a failure
// its state is unknown: drop it. Not thread-safe.
class Connection {
 public:
  using TextRow = std::vector<std::string>;

  static absl::StatusOr<Connection> Open(const Url& url);

  // For small results. NULL reads as "". `names`, if given, receives those of the columns.
  absl::StatusOr<std::vector<TextRow>> Query(const std::string& sql, TextRow* names = nullptr);

  // Runs `work`. If `stop` fires meanwhile, the server is told to end the session.
  absl::Status Interruptibly(const Url& url, const std::stop_token& stop,
                             absl::FunctionRef<absl::Status()> work);

  MYSQL* get() const { return handle_.get(); }
  bool is_mariadb() const { return mariadb_connection(get()) != 0; }

 private:
  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_{mysql_init(nullptr), mysql_close};
};

}  // namespace reckon::mysql
