#include "common/protocol/messages.h"

#include "common/base/exhaustion.h"
#include "common/base/text.h"

namespace reckon {

v1::Failure ToFailure(const absl::Status& status) {
  // Keeps a message that names long keys within a frame.
  constexpr size_t kMaxMessageBytes = 64 << 10;
  const Reason reason = ReasonOf(status);
  v1::Failure failure;
  failure.set_reason(std::string(NameOf(reason)));
  failure.set_message(WithWayOut(ValidUtf8(MessageOf(status).substr(0, kMaxMessageBytes))));
  failure.set_retryable(IsRetryable(reason));
  return failure;
}

absl::Status ToStatus(const v1::Failure& failure) {
  return MakeFailure(ReasonNamed(failure.reason()), failure.message());
}

google::protobuf::Timestamp ToTimestamp(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  google::protobuf::Timestamp timestamp;
  timestamp.set_seconds(parts.tv_sec);
  timestamp.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return timestamp;
}

absl::Time ToTime(const google::protobuf::Timestamp& timestamp) {
  return absl::FromUnixSeconds(timestamp.seconds()) + absl::Nanoseconds(timestamp.nanos());
}

google::protobuf::Duration ToMessage(absl::Duration duration) {
  const timespec parts = absl::ToTimespec(duration);
  google::protobuf::Duration message;
  message.set_seconds(parts.tv_sec);
  message.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return message;
}

absl::Duration ToDuration(const google::protobuf::Duration& message) {
  return absl::Seconds(message.seconds()) + absl::Nanoseconds(message.nanos());
}

absl::Duration FromMicros(uint64_t micros) {
  return absl::Microseconds(std::min<uint64_t>(micros, INT64_MAX));
}

v1::Boundary ToMessage(const Boundary& boundary) {
  v1::Boundary message;
  *message.mutable_as_of() = ToTimestamp(boundary.as_of);
  message.set_position(boundary.position);
  message.set_generation(boundary.generation);
  if (boundary.watermark) message.set_watermark(*boundary.watermark);
  return message;
}

}  // namespace reckon
