// Offsets in the binary log, as in a v1::Position: the number of a file, and a place in that file.
#pragma once

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/links/mysql.h"

namespace reckon::mysql {

inline uint64_t FileNumberOf(uint64_t offset) { return offset >> kFileOffsetBits; }
inline uint64_t PlaceOf(uint64_t offset) { return offset & ((uint64_t{1} << kFileOffsetBits) - 1); }

// Takes a name such as "binlog.000012". Zero if that does not end in a number.
inline uint64_t LogOffset(std::string_view file, uint64_t place) {
  const std::optional<uint64_t> number = ParseWhole<uint64_t>(file.substr(file.rfind('.') + 1));
  return number ? *number << kFileOffsetBits | place : 0;
}

inline std::string LogFileName(std::string_view file_prefix, uint64_t offset) {
  return fmt::format("{}{:06}", file_prefix, FileNumberOf(offset));
}

// Such as "binlog.000012:4711".
inline std::string FormatLogOffset(std::string_view file_prefix, uint64_t offset) {
  return fmt::format("{}:{}", ValidUtf8(LogFileName(file_prefix, offset)), PlaceOf(offset));
}

}  // namespace reckon::mysql
