#include "common/source/sqlite/readers.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/source/file_mark.h"

namespace reckon::sqlite {
namespace {

constexpr absl::Duration kMaxAge = absl::Seconds(1);
// About 50 narrow tables. A smaller schema takes less time to parse than a table takes to compare.
constexpr int kMinSchemaBytes = 32 << 10;
// BINARY, NOCASE and RTRIM.
constexpr size_t kBuiltInCollations = 3;

bool HasLargeSchema(const Connection& connection) {
  int bytes = 0;
  int unused = 0;
  sqlite3_db_status(connection.get(), SQLITE_DBSTATUS_SCHEMA_USED, &bytes, &unused, 0);
  return bytes >= kMinSchemaBytes;
}

// Ends the read, and returns whether the connection is then as good as new. A scan may have put a
// stand-in for a collation into it.
bool Reset(Connection& connection) {
  sqlite3_collation_needed(connection.get(), nullptr, nullptr);
  const auto collations = connection.Query("PRAGMA collation_list");
  return collations.ok() && collations->size() == kBuiltInCollations &&
         (sqlite3_get_autocommit(connection.get()) != 0 || connection.Query("COMMIT").ok());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Readers::Begin(const std::stop_token& stop) {
  std::string mark = FileMark(StatusOfFile(path_));
  if (std::unique_ptr<Connection> kept = TakeKept(); kept != nullptr && mark == mark_) {
    kept->set_stop(stop);
    // Only a statement that runs notices a new schema. One that is just prepared does not.
    if (kept->Query("SELECT 1 FROM sqlite_schema LIMIT 0").ok() && kept->Query("BEGIN").ok())
      return kept;
  }
  closer_ = {};
  mark_ = std::move(mark);
  expiry_ = SteadyNow() + kMaxAge;
  return Connection::Open(path_, stop);
}

void Readers::KeepIfWorthwhile(std::unique_ptr<Connection> connection) {
  // Measuring the schema walks all of it, so only a new connection is asked.
  if (!(closer_.joinable() || HasLargeSchema(*connection)) || !Reset(*connection)) return;
  const absl::MutexLock lock(&mutex_);
  if (SteadyNow() >= expiry_) return;
  if (!closer_.joinable()) {
    closer_ = std::jthread([this, expiry = expiry_](const std::stop_token& replaced) {
      if (Sleep(expiry - SteadyNow(), replaced)) TakeKept();
    });
  }
  kept_ = std::move(connection);
}

std::unique_ptr<Connection> Readers::TakeKept() {
  const absl::MutexLock lock(&mutex_);
  return std::move(kept_);
}

}  // namespace reckon::sqlite
