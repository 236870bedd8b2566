// Timestamps in forms that no database gives them: counted from 1970, or finer than a microsecond.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string_view>

#include "common/row/number.h"
#include "common/row/value_rules.h"

namespace reckon {

// From 1970-01-01 to the day from which values count.
inline constexpr int64_t kUnixDaysAtZero = 10'957;
inline constexpr int64_t kUnixMicrosAtZero = kUnixDaysAtZero * kMicrosPerDay;

// "s", "ms", "us" or "ns".
std::string_view NameOf(EpochUnit unit);
absl::StatusOr<EpochUnit> ParseEpochUnit(std::string_view name);

// Writes a timestamp or a time that is `nanos`, from 0 to 999, past its microsecond. No such value
// holds those, so unless the rules round them away it becomes text with nine decimals. That equals
// only the same instant.
void WriteWithNanos(Tag tag, int64_t micros, int nanos, const ValueRules& rules, ByteWriter& out);

// Reads text with seven to nine decimals of a second. These two return false, having written
// nothing, for what they cannot read.
bool WriteFineTimestamp(std::string_view text, const ValueRules& rules, ByteWriter& out);
bool WriteEpochTimestamp(Decimal count, EpochUnit unit, const ValueRules& rules, ByteWriter& out);

// Nothing for an infinity, or for a value that is no timestamp.
std::optional<Decimal> EpochCountOf(Value timestamp, EpochUnit unit);

}  // namespace reckon
