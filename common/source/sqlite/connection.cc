#include "common/source/sqlite/connection.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "common/base/text.h"

namespace reckon::sqlite {
namespace {

constexpr int kBusyTimeoutMillis = 10'000;
// A few milliseconds of work.
constexpr int kStepsBetweenStopChecks = 100'000;

// Through SQLite's own descriptor, since closing another would drop this process's locks.
bool IsInWalMode(sqlite3* handle) {
  constexpr int kWriteVersionOffset = 18;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
  char version = 0;
  return file->pMethods->xRead(file, &version, 1, kWriteVersionOffset) == SQLITE_OK && version == 2;
}

// Even a reader creates the side files of a WAL database, and leaves them. If they are another
// user's, the database's owner can write no more. As root, SQLite hands them to the owner.
absl::Status CheckHarmless(sqlite3* handle, const std::string& path) {
  const std::string file = sqlite3_db_filename(handle, "main");
  struct stat info {};
  if (geteuid() == 0 || stat(file.c_str(), &info) != 0 || info.st_uid == geteuid() ||
      !IsInWalMode(handle) || access((file + "-shm").c_str(), F_OK) == 0) {
    return absl::OkStatus();
  }
  return Fail(Reason::kAccessDenied,
              "SQLite: {} is in WAL mode and not in use, so reading it would leave files that lock "
              "its owner out; run Reckon as the file's owner",
              Inert(path));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path,
                                                             std::stop_token stop, bool writable) {
  auto connection = std::make_unique<Connection>(path, std::move(stop));
  // With a folder in front, no path is taken for ":memory:" or a "file:" URI.
  const std::filesystem::path file = std::filesystem::path(".") / path;
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(
      file.c_str(), &handle,
      (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) | SQLITE_OPEN_NOMUTEX, nullptr);
  connection->handle_.reset(handle);
  if (opened != SQLITE_OK) return connection->LastFailure();
  RETURN_IF_ERROR(CheckHarmless(handle, path));
  sqlite3_busy_timeout(handle, kBusyTimeoutMillis);
  sqlite3_progress_handler(
      handle, kStepsBetweenStopChecks,
      [](void* token) { return static_cast<std::stop_token*>(token)->stop_requested() ? 1 : 0; },
      &connection->stop_);
  // A writer's first read rolls back the journal of a write that was cut short.
  RETURN_IF_ERROR(connection->Query(writable ? "PRAGMA schema_version" : "BEGIN").status());
  return connection;
}

Connection::~Connection() {
  // The lock must be gone before the hold is, and the hold before the handle that it interrupts.
  if (hold_) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

absl::StatusOr<Statement> Connection::Prepare(const std::string& sql) {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    return LastFailure();
  }
  return Statement(statement, sqlite3_finalize);
}

absl::Status Connection::ForEachRow(const Statement& statement,
                                    absl::FunctionRef<absl::Status()> visit) {
  if (!hold_) hold_.emplace(Hold::Kind::kFileLock, [this] { sqlite3_interrupt(handle_.get()); });
  int stepped = SQLITE_ROW;
  while ((stepped = sqlite3_step(statement.get())) == SQLITE_ROW) RETURN_IF_ERROR(visit());
  if (stepped != SQLITE_DONE) return LastFailure();
  sqlite3_reset(statement.get());
  if (sqlite3_txn_state(handle_.get(), nullptr) == SQLITE_TXN_NONE) hold_.reset();
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Connection::TextRow>> Connection::Query(
    const std::string& sql, const std::vector<std::string>& parameters) {
  ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
  for (int i = 0; i < std::ssize(parameters); ++i) {
    sqlite3_bind_text(statement.get(), i + 1, parameters[i].c_str(), -1, SQLITE_STATIC);
  }
  std::vector<TextRow> rows;
  RETURN_IF_ERROR(ForEachRow(statement, [&] {
    TextRow& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i) {
      const unsigned char* text = sqlite3_column_text(statement.get(), i);
      row.emplace_back(text, text + sqlite3_column_bytes(statement.get(), i));
    }
    return absl::OkStatus();
  }));
  return rows;
}

absl::Status Connection::LastFailure() const {
  const int code = sqlite3_errcode(handle_.get());
  if (code == SQLITE_INTERRUPT) return stop_.stop_requested() ? Cancelled() : Hold::GivenUp();
  if (sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_ROLLBACK) {
    return Fail(Reason::kDatabaseUnavailable,
                "SQLite: {}: a write was cut short, and a reader cannot roll it back; open the "
                "database once with write access, and do not delete its journal",
                Inert(path_));
  }
  const bool unavailable = code == SQLITE_BUSY || code == SQLITE_CANTOPEN || code == SQLITE_IOERR ||
                           code == SQLITE_FULL || code == SQLITE_READONLY || code == SQLITE_NOMEM;
  const int os_error = code == SQLITE_CANTOPEN ? sqlite3_system_errno(handle_.get()) : 0;
  return Fail(
      unavailable ? Reason::kDatabaseUnavailable : Reason::kDatabaseError, "SQLite: {}: {}",
      Inert(path_),
      os_error != 0 ? std::generic_category().message(os_error) : sqlite3_errmsg(handle_.get()));
}

}  // namespace reckon::sqlite
