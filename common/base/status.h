// Errors. Whatever a user, peer, disk or database can cause is an absl::Status made by Fail().
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace reckon {

// The names of these are part of the reports, and stay as they are.
enum class Reason {
  kBadInput,
  kNotFound,
  kRequestIdTaken,
  kTableMissing,
  kIncompatible,
  kDuplicateKey,
  kAmbiguousValue,
  kTooFewRows,
  kAccessDenied,
  kDatabaseUnavailable,
  kDatabaseError,
  kSchemaChanged,
  kNoSource,
  kPeerUnavailable,
  kProtocolError,
  kInconsistentState,
  kNoState,
  kBoundaryGone,
  kReplicaBehind,
  kReplicationStopped,
  kLagUnknown,
  kUnsettled,
  kScanInterrupted,
  kLeaseExpired,
  kLimitExceeded,
  kBusy,
  kDiskError,
  kCancelled,
  kInterrupted,
  kInternal,
};

std::string_view NameOf(Reason reason);
// kInternal for a name that this version does not know.
Reason ReasonNamed(std::string_view name);
bool IsRetryable(Reason reason);

absl::Status MakeFailure(Reason reason, const std::string& message);

template <typename... Args>
absl::Status Fail(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return MakeFailure(reason, fmt::format(format, std::forward<Args>(args)...));
}

// A kDiskError: "cannot ACTION: " and the text of the current errno.
absl::Status FailFromErrno(std::string_view action);
absl::Status Cancelled();

Reason ReasonOf(const absl::Status& status);
std::string MessageOf(const absl::Status& status);

// Puts "CONTEXT: " before the message of a failure.
absl::Status Within(std::string_view context, const absl::Status& status);

template <typename T>
absl::StatusOr<T> Within(std::string_view context, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Within(context, result.status());
}

}  // namespace reckon

#define RECKON_PASTE_TOKENS(a, b) a##b
#define RECKON_PASTE(a, b) RECKON_PASTE_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define RECKON_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return result.status();                 \
  target = *std::move(result)
#define RECKON_RETURN_IF_ERROR(status, expression)                       \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) [[unlikely]] { \
      return status;                                                     \
    }                                                                    \
  } while (false)
// NOLINTEND(bugprone-macro-parentheses)
#define RETURN_IF_ERROR(expression) \
  RECKON_RETURN_IF_ERROR(RECKON_PASTE(status_, __COUNTER__), expression)
#define ASSIGN_OR_RETURN(target, expression) \
  RECKON_ASSIGN_OR_RETURN(RECKON_PASTE(result_, __COUNTER__), target, expression)
