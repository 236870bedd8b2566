#include "common/source/mysql/stream/gtid_events.h"

#include <algorithm>
#include <bit>

#include "common/base/text.h"
#include "common/row/format.h"
#include "common/source/links/gtids.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

// The integer of MySQL's serialization library, whose lowest bits count the bytes that follow.
uint64_t ReadSerialized(ByteReader& in) {
  const auto first = in.Fixed<uint8_t>();
  const int more = std::countr_one(first);
  const uint64_t rest = LittleEndianNumber(in.Raw(more));
  return more == 8 ? rest : (rest << 8 | first) >> (more + 1);
}

// In that library, each field of a message follows its number.
uint64_t ReadSerializedField(ByteReader& in) {
  ReadSerialized(in);
  return ReadSerialized(in);
}

std::string FormatUuid(std::string_view bytes) { return FormatValue({Tag::kUuid, bytes}); }

}  // namespace

void ReadMysqlGtid(ByteReader& in, Begin& begin) {
  constexpr size_t kLogicalClockBytes = 17;
  constexpr size_t kTimeBytes = 7;
  // The highest bit of the time says whether another time follows.
  constexpr uint64_t kTimeMask = (uint64_t{1} << 55) - 1;
  in.Raw(1);  // Flags.
  const std::string_view uuid = in.Raw(kUuidBytes);
  const auto number = in.Fixed<uint64_t>();
  if (number != 0) begin.gtid = fmt::format("{}:{}", FormatUuid(uuid), number);
  // Before 8.0 it has no time.
  if (in.rest().size() < kLogicalClockBytes + kTimeBytes) return;
  in.Raw(kLogicalClockBytes);
  begin.commit_time = absl::FromUnixMicros(LittleEndianNumber(in.Raw(kTimeBytes)) & kTimeMask);
}

void ReadTaggedGtid(ByteReader& in, Begin& begin) {
  // The format's version, the message's size, and the last field that a reader has to know.
  for (int i = 0; i < 3; ++i) ReadSerialized(in);
  ReadSerializedField(in);  // Flags.
  std::string uuid(1, static_cast<char>(ReadSerializedField(in)));
  while (uuid.size() < kUuidBytes) uuid += static_cast<char>(ReadSerialized(in));
  const int64_t number = UnZigZag(ReadSerializedField(in));
  const std::string_view tag = in.Raw(ReadSerializedField(in));
  begin.gtid = fmt::format("{}:{}:{}", FormatUuid(uuid), ValidUtf8(tag), number);
  for (int i = 0; i < 2; ++i) ReadSerializedField(in);  // The logical clock.
  begin.commit_time = absl::FromUnixMicros(static_cast<int64_t>(ReadSerializedField(in)));
}

MariadbGroup ReadMariadbGtid(ByteReader& in, Begin& begin) {
  constexpr uint8_t kStandalone = 0x01;
  constexpr uint8_t kPreparedXa = 0x40;
  const auto number = in.Fixed<uint64_t>();
  const auto domain = in.Fixed<uint32_t>();
  const auto flags = in.Fixed<uint8_t>();
  begin.gtid = fmt::format("{}-{}-{}", domain, begin.server_id, number);
  return {.is_standalone = (flags & kStandalone) != 0, .is_xa = (flags & kPreparedXa) != 0};
}

std::string EncodeGtidSet(const std::string& text) {
  const auto streams = ParseGtids(text);
  const auto tag_of = [](const auto& stream) {
    return stream.name().substr(std::min(stream.writer().size() + 1, stream.name().size()));
  };
  // A server that knows no tags does not know their format either.
  const bool has_tags =
      std::ranges::any_of(streams, [&](const auto& stream) { return !tag_of(stream).empty(); });
  constexpr uint64_t kTaggedFormat = uint64_t{1} << 56 | 1;
  ByteWriter out;
  out.Fixed<uint64_t>(has_tags ? streams.size() << 8 | kTaggedFormat : streams.size());
  for (const auto& stream : streams) {
    std::string uuid = stream.writer();
    std::erase(uuid, '-');
    out.Raw(FromHex(uuid).value_or(""));
    if (has_tags) {
      out.Fixed(static_cast<uint8_t>(tag_of(stream).size() << 1));
      out.Raw(tag_of(stream));
    }
    out.Fixed<uint64_t>(stream.runs_size() / 2);
    // Here a run ends just past its last number.
    for (int i = 0; i < stream.runs_size(); ++i) out.Fixed<uint64_t>(stream.runs(i) + i % 2);
  }
  return std::string(out.view());
}

}  // namespace reckon::mysql
