// The canonical encoding. A value is a tag, a varint length and a payload; a row or a key is its
// values one after another. Two values mean the same exactly when their bytes are equal.
// docs/protocol.md gives each payload.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "common/base/bytes.h"

namespace reckon {

// Changes whenever any value would be encoded differently.
inline constexpr uint32_t kCanonicalVersion = 1;

enum class Tag : uint8_t {
  kNull = 0,
  kPositive = 1,
  kNegative = 2,
  kLongPositive = 3,
  kLongNegative = 4,
  kNaN = 5,
  kInfinity = 6,
  kNegativeInfinity = 7,
  kText = 8,
  kBytes = 9,
  kTimestamp = 10,
  kDate = 11,
  kTime = 12,
  kInterval = 13,
  kUuid = 14,
  kJson = 15,
  kArray = 16,
};

inline bool IsNumber(Tag tag) { return tag >= Tag::kPositive && tag <= Tag::kNegativeInfinity; }

// Timestamps count microseconds, and dates days, from 2000-01-01 UTC. The extremes are infinities.
inline constexpr int64_t kEndOfTime = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kStartOfTime = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400 * kMicrosPerSecond;

inline constexpr size_t kUuidBytes = 16;
// PostgreSQL's limit.
inline constexpr int kMaxArrayDimensions = 6;

struct Interval {
  int64_t micros = 0;
  int32_t days = 0;
  int32_t months = 0;
};

// A view of one encoded value.
struct Value {
  Tag tag = Tag::kNull;
  std::string_view payload;

  bool operator==(const Value&) const = default;
};

inline void WriteValue(Value value, ByteWriter& out) {
  char* const start = out.Room(1 + kMaxVarintBytes + value.payload.size());
  *start = static_cast<char>(value.tag);
  out.EndAt(PutBytes(PutVarint(start + 1, value.payload.size()), value.payload));
}

inline void WriteNull(ByteWriter& out) { WriteValue({Tag::kNull, {}}, out); }
inline void WriteText(std::string_view text, ByteWriter& out) {
  WriteValue({Tag::kText, text}, out);
}

// For kTimestamp, kDate and kTime.
inline void WriteTicks(Tag tag, int64_t ticks, ByteWriter& out) {
  WriteValue({tag, BytesOf(ticks)}, out);
}

// `elements` are encoded values: arrays again, in an array of several dimensions.
inline void WriteArray(int64_t lower_bound, std::string_view elements, ByteWriter& out) {
  out.Fixed(Tag::kArray);
  out.Varint(VarintBytes(ZigZag(lower_bound)) + elements.size());
  out.Varint(ZigZag(lower_bound));
  out.Raw(elements);
}

[[gnu::always_inline]] inline Value ReadValue(ByteReader& in) {
  const auto tag = in.Fixed<Tag>();
  return {tag, in.Sized()};
}

inline Value FirstValue(std::string_view encoded) {
  ByteReader in(encoded);
  return ReadValue(in);
}

inline std::vector<Value> SplitValues(std::string_view encoded) {
  std::vector<Value> values;
  for (ByteReader in(encoded); !in.empty();) values.push_back(ReadValue(in));
  return values;
}

// The bytes of the first `count` values.
inline std::string_view LeadingValues(std::string_view encoded, size_t count) {
  ByteReader in(encoded);
  for (size_t i = 0; i < count; ++i) ReadValue(in);
  return encoded.substr(0, encoded.size() - in.rest().size());
}

}  // namespace reckon
