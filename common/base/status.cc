#include "common/base/status.h"

#include <absl/strings/cord.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace reckon {
namespace {

constexpr const char* kReasonPayload = "reckon.reason";

struct ReasonInfo {
  Reason reason;
  std::string_view name;
  absl::StatusCode code;
  bool retryable;
};

using Code = absl::StatusCode;
constexpr auto kReasons = std::to_array<ReasonInfo>({
    {Reason::kBadInput, "bad_input", Code::kInvalidArgument, false},
    {Reason::kNotFound, "not_found", Code::kNotFound, false},
    {Reason::kRequestIdTaken, "request_id_taken", Code::kAlreadyExists, false},
    {Reason::kNoSource, "no_source", Code::kFailedPrecondition, true},
    {Reason::kInterrupted, "interrupted", Code::kAborted, true},
    {Reason::kTableMissing, "table_missing", Code::kNotFound, false},
    {Reason::kIncompatible, "incompatible", Code::kFailedPrecondition, false},
    {Reason::kDuplicateKey, "duplicate_key", Code::kFailedPrecondition, false},
    {Reason::kAmbiguousValue, "ambiguous_value", Code::kFailedPrecondition, false},
    {Reason::kTooFewRows, "too_few_rows", Code::kFailedPrecondition, false},
    {Reason::kAccessDenied, "access_denied", Code::kPermissionDenied, false},
    {Reason::kDatabaseUnavailable, "database_unavailable", Code::kUnavailable, true},
    {Reason::kDatabaseError, "database_error", Code::kFailedPrecondition, false},
    {Reason::kSchemaChanged, "schema_changed", Code::kAborted, true},
    {Reason::kPeerUnavailable, "peer_unavailable", Code::kUnavailable, true},
    {Reason::kProtocolError, "protocol_error", Code::kInternal, false},
    {Reason::kInconsistentState, "inconsistent_state", Code::kDataLoss, true},
    {Reason::kNoState, "no_state", Code::kFailedPrecondition, true},
    {Reason::kBoundaryGone, "boundary_gone", Code::kOutOfRange, false},
    {Reason::kReplicaBehind, "replica_behind", Code::kDeadlineExceeded, true},
    {Reason::kReplicationStopped, "replication_stopped", Code::kFailedPrecondition, false},
    {Reason::kLagUnknown, "lag_unknown", Code::kFailedPrecondition, false},
    {Reason::kUnsettled, "unsettled", Code::kDeadlineExceeded, true},
    {Reason::kScanInterrupted, "scan_interrupted", Code::kAborted, true},
    {Reason::kLeaseExpired, "lease_expired", Code::kAborted, true},
    {Reason::kLimitExceeded, "limit_exceeded", Code::kResourceExhausted, false},
    {Reason::kBusy, "busy", Code::kResourceExhausted, true},
    {Reason::kDiskError, "disk_error", Code::kUnavailable, true},
    {Reason::kCancelled, "cancelled", Code::kCancelled, true},
    {Reason::kInternal, "internal", Code::kInternal, false},
});

const ReasonInfo& InfoOf(Reason reason) {
  return *std::ranges::find(kReasons, reason, &ReasonInfo::reason);
}

}  // namespace

std::string_view NameOf(Reason reason) { return InfoOf(reason).name; }

Reason ReasonNamed(std::string_view name) {
  const auto* info = std::ranges::find(kReasons, name, &ReasonInfo::name);
  return info == kReasons.end() ? Reason::kInternal : info->reason;
}

bool IsRetryable(Reason reason) { return InfoOf(reason).retryable; }

absl::Status MakeFailure(Reason reason, const std::string& message) {
  absl::Status status(InfoOf(reason).code, message);
  status.SetPayload(kReasonPayload, absl::Cord(std::string(NameOf(reason))));
  return status;
}

absl::Status FailFromErrno(std::string_view action) {
  return Fail(Reason::kDiskError, "cannot {}: {}", action, std::generic_category().message(errno));
}

absl::Status Cancelled() { return Fail(Reason::kCancelled, "cancelled"); }

Reason ReasonOf(const absl::Status& status) {
  return ReasonNamed(std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord())));
}

std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

absl::Status Within(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return Fail(ReasonOf(status), "{}: {}", context, MessageOf(status));
}

}  // namespace reckon
