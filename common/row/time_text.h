// Dates, times and intervals as text. Reading is strict: what does not name exactly one value, to
// the microsecond, gives nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/row/value.h"

namespace reckon {

// 2030-03-04, or an infinity.
std::optional<int64_t> ParseDate(std::string_view text);
// 09:30, 09:30:15 or 09:30:15.25.
std::optional<int64_t> ParseTime(std::string_view text);
// A date, then perhaps T or a space and a time, then perhaps Z, UTC, GMT or an offset.
std::optional<int64_t> ParseTimestamp(std::string_view text);
// Of text that ParseTimestamp() reads.
bool NamesZone(std::string_view text);
// As PostgreSQL prints it: 1 year 2 mons -3 days +04:05:06.
std::optional<Interval> ParseInterval(std::string_view text);

std::string FormatDate(int64_t days);
std::string FormatTime(int64_t micros);
std::string FormatTimestamp(int64_t micros);
std::string FormatInterval(const Interval& interval);

}  // namespace reckon
