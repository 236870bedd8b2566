#pragma once

#include <absl/functional/function_ref.h>
#include <sqlite3.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/hold.h"
#include "common/base/status.h"

namespace reckon::sqlite {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// A connection that is read-only and within one read transaction, unless it is opened to write.
// Statements end when the stop token fires. Not thread-safe.
class Connection {
 public:
  using TextRow = std::vector<std::string>;

  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& path,
                                                          std::stop_token stop,
                                                          bool writable = false);

  Connection(std::string path, std::stop_token stop)
      : path_(std::move(path)), stop_(std::move(stop)) {}
  ~Connection();

  sqlite3* get() const { return handle_.get(); }
  void set_stop(std::stop_token stop) { stop_ = std::move(stop); }

  // Absolute, with links resolved.
  std::string file() const { return sqlite3_db_filename(handle_.get(), "main"); }

  // Whether its path now leads to another file, or to none.
  bool HasMoved() const {
    int moved = 1;
    sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
  }

  void SetTriggers(bool on) {
    sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_ENABLE_TRIGGER, on ? 1 : 0, nullptr);
  }
  // By the last statement itself.
  uint64_t changed_rows() const { return sqlite3_changes64(handle_.get()); }

  std::string CollationOf(const std::string& table, const std::string& column) const {
    const char* collation = nullptr;
    sqlite3_table_column_metadata(handle_.get(), "main", table.c_str(), column.c_str(), nullptr,
                                  &collation, nullptr, nullptr, nullptr);
    return collation != nullptr ? collation : "BINARY";
  }

  absl::StatusOr<Statement> Prepare(const std::string& sql);

  // Steps the statement to its end, and resets it.
  absl::Status ForEachRow(const Statement& statement, absl::FunctionRef<absl::Status()> visit);

  // For small results. NULL reads as "".
  absl::StatusOr<std::vector<TextRow>> Query(const std::string& sql,
                                             const std::vector<std::string>& parameters = {});

 private:
  absl::Status LastFailure() const;

  std::string path_;
  std::stop_token stop_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
  // Set while the file may be locked.
  std::optional<Hold> hold_;
};

}  // namespace reckon::sqlite
