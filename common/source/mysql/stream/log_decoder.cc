// Framing: checksums, offsets and compressed transactions. log_events.cc reads the events' bodies.

#include "common/source/mysql/stream/log_decoder.h"

#include <zlib.h>

#include "common/source/mysql/log_offset.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

constexpr size_t kChecksumBytes = 4;

}  // namespace

absl::Status LogDecoder::Feed(std::string_view event) {
  const auto header = ByteReader(event).Fixed<EventHeader>();
  if (event.size() < sizeof header || header.size != event.size()) return Malformed("header");
  ASSIGN_OR_RETURN(const std::string_view body, CheckedBody(header, event));
  Advance(header, body);
  ByteReader in(body);
  return Decode(header, in);
}

absl::StatusOr<std::string_view> LogDecoder::CheckedBody(const EventHeader& header,
                                                         std::string_view event) {
  std::string_view body = event.substr(sizeof header);
  // The first event of a file ends with the kind of its checksums and room for one. The server
  // changes that event as it sends it, and does not always correct its own checksum.
  if (header.type == EventType::kFormatDescription) {
    if (body.size() <= kChecksumBytes) return Malformed("format description");
    const char algorithm = body[body.size() - kChecksumBytes - 1];
    if (algorithm != 0 && algorithm != 1) return Malformed("format description");
    has_checksums_ = algorithm == 1;
    return body;
  }
  if (!has_checksums_) return body;
  if (body.size() < kChecksumBytes) return Malformed("checksum");
  const size_t checked = event.size() - kChecksumBytes;
  if (crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), checked) !=
      Load<uint32_t>(event.data() + checked))
    return Fail(Reason::kProtocolError, "MySQL: an event of the binary log fails its checksum");
  body.remove_suffix(kChecksumBytes);
  return body;
}

void LogDecoder::Advance(const EventHeader& header, std::string_view body) {
  event_start_ = event_end_;
  if (header.type == EventType::kRotate) {
    ByteReader in(body);
    const auto place = in.Fixed<uint64_t>();
    event_end_ = LogOffset(in.rest(), place);
    return;
  }
  const bool is_heartbeat =
      header.type == EventType::kHeartbeat || header.type == EventType::kHeartbeatV2;
  if (is_heartbeat && FileNumberOf(LogOffset(body, 0)) != FileNumberOf(event_end_)) return;
  // An end of zero is given for a format description that is sent out of turn, and by newer MariaDB
  // for the events inside a transaction.
  const bool is_in_file = !is_heartbeat && (header.flags & EventHeader::kArtificial) == 0 &&
                          (header.end != 0 || header.type != EventType::kFormatDescription);
  const uint64_t counted = event_end_ + (is_in_file ? header.size : 0);
  // The header has only 32 bits, and a large transaction makes a file longer than that. It says
  // more than counting does where the server has left events out.
  const auto correction = static_cast<int32_t>(header.end - static_cast<uint32_t>(counted));
  event_end_ = header.end == 0 ? counted : std::max(event_end_, counted + correction);
  if (is_in_file && event_end_ >= event_start_ + header.size)
    event_start_ = event_end_ - header.size;
}

absl::StatusOr<std::optional<LogEntry>> LogDecoder::Next() {
  while (entries_.empty() && is_in_payload_) RETURN_IF_ERROR(DecodeFromPayload());
  std::optional<LogEntry> entry;
  if (!entries_.empty()) {
    entry = std::move(entries_.front());
    entries_.pop_front();
    is_giving_transaction_ = !std::holds_alternative<End>(*entry);
  }
  if (!is_giving_transaction_ && entries_.empty()) given_ = event_end_;
  return entry;
}

absl::Status LogDecoder::StartPayload(const EventHeader& header, ByteReader& in) {
  constexpr uint64_t kEndOfFields = 0;
  constexpr uint64_t kAlgorithmField = 2;
  constexpr uint64_t kZstd = 0;
  if (is_in_payload_ || state_ != State::kOpening) return Malformed("compressed transaction");
  std::optional<uint64_t> algorithm;
  for (uint64_t field = 0; (field = ReadPacked(in)) != kEndOfFields;) {
    ByteReader value(in.Raw(ReadPacked(in)));
    if (field == kAlgorithmField) algorithm = ReadPacked(value);
  }
  if (algorithm != kZstd) {
    AddUnknown(header, "a transaction is compressed in a way that Reckon does not know");
    return absl::OkStatus();
  }
  payload_.Start(in.rest());
  is_in_payload_ = true;
  return absl::OkStatus();
}

absl::Status LogDecoder::DecodeFromPayload() {
  inner_event_.clear();
  RETURN_IF_ERROR(payload_.Append(sizeof(EventHeader), inner_event_));
  // It holds exactly one transaction.
  if (inner_event_.empty() != (state_ == State::kBetween))
    return Malformed("compressed transaction");
  if (inner_event_.empty()) {
    is_in_payload_ = false;
    return absl::OkStatus();
  }
  const auto header = ByteReader(inner_event_).Fixed<EventHeader>();
  if (header.size < sizeof header || header.size > kMaxEventBytes) return Malformed("header");
  RETURN_IF_ERROR(payload_.Append(header.size - sizeof header, inner_event_));
  if (inner_event_.size() != header.size) return Malformed("compressed transaction");
  ByteReader in(std::string_view(inner_event_).substr(sizeof header));
  return Decode(header, in);
}

}  // namespace reckon::mysql
