#include "common/protocol/shard.h"

#include <utility>

#include "common/protocol/messages.h"

namespace reckon {

absl::Status Shard::Send(const v1::ExchangeRequest& request) {
  if (channel_->is_metered()) metered_bytes_ += request.ByteSizeLong();
  return Within(name_, channel_->Send(request));
}

absl::StatusOr<v1::ExchangeResponse> Shard::Receive() {
  ASSIGN_OR_RETURN(v1::ExchangeResponse frame, Within(name_, channel_->Receive()));
  if (channel_->is_metered()) metered_bytes_ += frame.ByteSizeLong();
  if (frame.has_failure()) return Within(name_, ToStatus(frame.failure()));
  return frame;
}

absl::StatusOr<uint64_t> Shard::ReadVarint() {
  if (ByteReader at_hand(std::string_view(data_).substr(offset_));
      at_hand.rest().size() >= kMaxVarintBytes) {
    const uint64_t value = at_hand.Varint();
    offset_ = data_.size() - at_hand.rest().size();
    if (at_hand.ok()) return value;
    return Blame("sent a malformed number");
  }
  // It may go on in the next frame.
  std::string bytes;
  do {
    ASSIGN_OR_RETURN(const char byte, Read<char>());
    bytes += byte;
  } while ((bytes.back() & 0x80) != 0 && bytes.size() < kMaxVarintBytes);
  ByteReader in(bytes);
  const uint64_t value = in.Varint();
  if (!in.ok()) return Blame("sent a malformed number");
  return value;
}

absl::StatusOr<std::string_view> Shard::ReadSized(size_t max_bytes) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ReadVarint());
  if (bytes > max_bytes) return Blame("sent a record that is too large");
  return Read(bytes);
}

absl::Status Shard::EndAnswer() {
  if (offset_ == data_.size() && !got_last_frame_) RETURN_IF_ERROR(AppendFrame());
  if (offset_ < data_.size()) return Blame("sent more than was asked for");
  got_last_frame_ = false;
  return absl::OkStatus();
}

absl::Status Shard::Blame(std::string_view fault) const {
  return Fail(Reason::kProtocolError, "{} {}", name_, fault);
}

absl::Status Shard::Fill(size_t bytes) {
  while (data_.size() - offset_ < bytes) {
    if (got_last_frame_) return Blame("sent less than was asked for");
    RETURN_IF_ERROR(AppendFrame());
  }
  return absl::OkStatus();
}

absl::Status Shard::AppendFrame() {
  ASSIGN_OR_RETURN(const v1::ExchangeResponse frame, Receive());
  if (!frame.has_data() || (frame.data().empty() && !frame.last())) {
    return Blame("sent a frame without the data that was asked for");
  }
  data_.erase(0, std::exchange(offset_, 0));
  data_ += frame.data();
  got_last_frame_ = frame.last();
  return absl::OkStatus();
}

}  // namespace reckon
