#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <optional>
#include <set>
#include <string>

#include "common/base/status.h"
#include "common/source/postgres/connection.h"

namespace reckon::postgres {

// Those on which it depends what rows are seen, and how their values are spelled. With row_security
// off, a policy that would hide rows is an error instead.
inline constexpr std::array kValueSettings = {
    "row_security = off",         "TimeZone = 'UTC'",       "DateStyle = 'ISO, YMD'",
    "IntervalStyle = 'postgres'", "extra_float_digits = 3", "bytea_output = 'hex'",
    "lc_monetary = 'C'"};

// Keeps a role's idle_session_timeout from ending a connection that waits for the other side.
absl::Status LiftIdleTimeout(Connection& connection);

// Runs short, read-only transactions on one connection, which it opens when first needed and again
// after a failure. Not thread-safe.
class Sessions {
 public:
  explicit Sessions(std::string url) : url_(std::move(url)) {}

  // Opens the connection now, unless it is open.
  absl::Status Open(const std::stop_token& stop);

  // If `work` fails, the connection closes, and the server lets go of whatever it held.
  template <typename Work>
  auto Once(const std::stop_token& stop, Work work) -> decltype(work(std::declval<Connection&>())) {
    ASSIGN_OR_RETURN(Connection connection, Begin(stop));
    const bool on_standby = connection.is_standby();
    auto result = work(connection);
    // A standby that is waiting to send ends the session instead, and cannot say why.
    if (on_standby && !result.ok() && connection.is_lost())
      return Fail(Reason::kScanInterrupted, "the standby closed the connection");
    if (result.ok() && connection.IsAtRest() && connection.Query("COMMIT").ok())
      idle_ = std::move(connection);
    return result;
  }

  // The same, but it starts over where a standby cancels it for a conflict with recovery.
  template <typename Work>
  auto Run(const std::stop_token& stop, Work work) {
    auto result = Once(stop, work);
    for (int tries = 1; !result.ok() && ShouldRetry(result.status(), tries, stop); ++tries)
      result = Once(stop, work);
    return result;
  }

  // Statements that make the value settings and a few more local to a transaction, so that none
  // outlives it behind a connection pooler. They leave out what this server was seen to refuse.
  std::string Settings(int server_version, bool for_reader) const;

 private:
  absl::StatusOr<Connection> Connect(const std::stop_token& stop) const;
  absl::Status BeginOn(Connection& connection, const std::stop_token& stop) const;
  absl::Status FindRefusedSettings(const std::stop_token& stop);
  absl::StatusOr<Connection> Begin(const std::stop_token& stop);
  static bool ShouldRetry(const absl::Status& failure, int tries, const std::stop_token& stop);

  std::string url_;
  std::set<std::string_view> refused_;
  std::optional<Connection> idle_;
};

}  // namespace reckon::postgres
