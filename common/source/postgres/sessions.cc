#include "common/source/postgres/sessions.h"

#include "common/base/signals.h"

namespace reckon::postgres {
namespace {

// Each read is one statement, and so has one snapshot. READ COMMITTED takes that snapshot after
// the table's lock; under an older one, a table that was rewritten meanwhile would look empty.
constexpr const char* kBegin = "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY;";

// No verdict depends on these, so one that a server refuses is done without.
struct OptionalSetting {
  const char* sql;
  int since_version = 0;
  // A writer has its own, or does without.
  bool is_for_readers = false;
};

constexpr auto kOptionalSettings = std::to_array<OptionalSetting>({
    {"statement_timeout = 0"},
    {"transaction_timeout = 0", 170000},
    {"max_parallel_workers_per_gather = 0"},
    {"jit = off"},
    // On these depends how a value that is written is parsed, which its read-back checks.
    {"array_nulls = on"},
    {"xmloption = content"},
    {"lock_timeout = '10s'", 0, true},
    {"idle_in_transaction_session_timeout = '60s'", 0, true},
    // Ends a query whose client has been killed, even while it sends nothing. Not on Windows.
    {"client_connection_check_interval = '500ms'", 140000, true},
});

std::string SetLocal(const char* setting) { return fmt::format("SET LOCAL {};", setting); }

// Whether the server turned a command down, and is still there.
bool IsRefusal(const absl::Status& status) {
  return !status.ok() && !SqlStateOf(status).empty() &&
         ReasonOf(status) != Reason::kDatabaseUnavailable;
}

}  // namespace

absl::Status LiftIdleTimeout(Connection& connection) {
  if (connection.server_version() < 140000) return absl::OkStatus();
  // This one cannot be local to a transaction, so it is set only where it has to be.
  return connection
      .Query(
          "SELECT pg_catalog.set_config('idle_session_timeout', '0', false) "
          "WHERE pg_catalog.current_setting('idle_session_timeout', true) <> '0'")
      .status();
}

std::string Sessions::Settings(int server_version, bool for_reader) const {
  std::string sql;
  for (const OptionalSetting& setting : kOptionalSettings) {
    if (server_version >= setting.since_version && (for_reader || !setting.is_for_readers) &&
        !refused_.contains(setting.sql))
      sql += SetLocal(setting.sql);
  }
  for (const char* setting : kValueSettings) sql += SetLocal(setting);
  return sql;
}

absl::StatusOr<Connection> Sessions::Connect(const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url_, /*replication=*/false, stop));
  RETURN_IF_ERROR(LiftIdleTimeout(connection));
  return connection;
}

absl::Status Sessions::Open(const std::stop_token& stop) {
  if (!idle_) {
    ASSIGN_OR_RETURN(idle_, Connect(stop));
  }
  return absl::OkStatus();
}

absl::Status Sessions::BeginOn(Connection& connection, const std::stop_token& stop) const {
  connection.set_stop(stop);
  return connection.Query(kBegin + Settings(connection.server_version(), /*for_reader=*/true))
      .status();
}

absl::Status Sessions::FindRefusedSettings(const std::stop_token& stop) {
  std::optional<Connection> connection;
  for (const OptionalSetting& setting : kOptionalSettings) {
    if (!connection) {
      ASSIGN_OR_RETURN(connection, Connect(stop));
    }
    if (connection->server_version() < setting.since_version) continue;
    const absl::Status tried =
        connection->Query(kBegin + SetLocal(setting.sql) + "COMMIT").status();
    if (!IsRefusal(tried)) {
      RETURN_IF_ERROR(tried);
      continue;
    }
    refused_.insert(setting.sql);
    connection.reset();
  }
  return absl::OkStatus();
}

absl::StatusOr<Connection> Sessions::Begin(const std::stop_token& stop) {
  if (std::optional<Connection> idle = std::exchange(idle_, std::nullopt);
      idle && BeginOn(*idle, stop).ok())
    return *std::move(idle);
  for (bool probed = false;; probed = true) {
    {
      ASSIGN_OR_RETURN(Connection connection, Connect(stop));
      const absl::Status begun = BeginOn(connection, stop);
      if (begun.ok()) return connection;
      if (probed || !IsRefusal(begun)) return begun;
    }
    RETURN_IF_ERROR(FindRefusedSettings(stop));
  }
}

bool Sessions::ShouldRetry(const absl::Status& failure, int tries, const std::stop_token& stop) {
  constexpr int kMaxTries = 30;
  return ReasonOf(failure) == Reason::kScanInterrupted && tries < kMaxTries &&
         Sleep(absl::Milliseconds(10) * tries, stop);
}

}  // namespace reckon::postgres
