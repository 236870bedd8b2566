#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <optional>
#include <string>

#include "common/row/value.h"

namespace reckon {

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// What a number counts since 1970. Each one's value is its decimals of a second.
enum class EpochUnit { kSeconds = 0, kMillis = 3, kMicros = 6, kNanos = 9 };

// What the user says does not count as a difference, and how to read text that has two readings.
struct ValueRules {
  // Decimals of a second, from 0 to 6, and of a number.
  std::optional<int> timestamp_precision;
  std::optional<int> number_scale;
  // Cut those two off, instead of rounding half away from zero.
  bool truncate = false;
  // Of timestamps that have none.
  std::optional<absl::TimeZone> zone;
  bool trim_spaces = false;
  bool empty_as_null = false;
  DateOrder date_order = DateOrder::kUnknown;
  // '.' or ','; zero if unknown.
  char decimal_mark = 0;

  // Equal for equal rules, and empty for none. It is part of the schema id.
  std::string text() const;

  // Whether they call different values equal.
  bool is_lossy() const {
    return timestamp_precision || number_scale || trim_spaces || empty_as_null;
  }

  // Writes the value as these rules leave it.
  void Apply(Value value, ByteWriter& out) const;
  // Takes a timestamp that was read as if it were in UTC.
  int64_t InZone(int64_t micros) const;
  // The reverse.
  int64_t AsLocal(int64_t micros) const;
};

absl::StatusOr<absl::TimeZone> ParseZone(std::string_view name);
absl::StatusOr<DateOrder> ParseDateOrder(std::string_view text);
absl::StatusOr<char> ParseDecimalMark(std::string_view text);

inline constexpr int kMaxTimestampPrecision = 6;
inline constexpr int kMaxNumberScale = 100;

}  // namespace reckon
