#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/time.h>

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

namespace reckon {

inline constexpr absl::Duration kDefaultTimeout = absl::Seconds(60);
inline constexpr absl::Duration kDefaultSettle = absl::Seconds(5);

// Time is passed in, so that tests can own it.
struct Clock {
  std::function<absl::Time()> now;
  // Fails if the comparison is cancelled.
  std::function<absl::Status(absl::Duration)> sleep;

  static Clock Real(const std::stop_token& stop);
};

// Is called again and again during a wait, and paces it. A failure ends the wait.
using Meanwhile = absl::FunctionRef<absl::Status()>;

// How a comparison waits for writes that are on their way.
struct WaitPolicy {
  absl::Duration timeout = kDefaultTimeout;
  // Stands in for a position. By default it is kDefaultSettle where no replication feeds the sides,
  // and nothing if no side is written to either. Where the lag is unknown there is no default.
  std::optional<absl::Duration> settle;
  // A shell command that ends once the target has all that the source had when it began.
  std::string wait_command;
  // TABLE.COLUMN: a value that keeps growing on the source, and that the pipeline carries.
  std::string heartbeat;
  // The user vouches for the default settling time, even where the lag is unknown.
  bool assume_drained = false;

  bool operator==(const WaitPolicy&) const = default;
};

// The command is told the table and the target in its environment. Its output goes to standard
// error. At the deadline it is killed, with its children.
absl::Status RunWaitCommand(const std::string& command, const std::string& table,
                            const std::string& target, const Clock& clock, absl::Time deadline,
                            Meanwhile meanwhile);

}  // namespace reckon
