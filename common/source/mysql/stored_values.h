// How MySQL's numbers and times are stored, whether a query or the binary log gives them.
#pragma once

#include <mysql.h>

#include "common/row/number.h"
#include "common/row/schema.h"

namespace reckon::mysql {

// Of up to eight bytes.
inline uint64_t BigEndianNumber(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

inline void WriteUnsigned(uint64_t value, ByteWriter& out) {
  value <= INT64_MAX ? WriteInteger(static_cast<int64_t>(value), out)
                     : WriteDecimal({.digits = std::to_string(value)}, out);
}

// `kind` is kDate, kTime or kTimestamp.
void WriteTime(Kind kind, const MYSQL_TIME& time, ByteWriter& out);

}  // namespace reckon::mysql
