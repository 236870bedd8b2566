// Numbers of every type, encoded by value: digits with no zero at either end, times a power of ten.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/bytes.h"
#include "common/row/value.h"

namespace reckon {

// Above anything that PostgreSQL's numeric holds. It bounds the length of a printed number.
inline constexpr int64_t kMaxExponent = 200'000;

// A finite number. Zero has no digits.
struct Decimal {
  bool negative = false;
  std::string digits;
  int64_t exponent = 0;
};

// Writes ±magnitude × 10^exponent. The magnitude has at most 19 digits.
[[gnu::always_inline]] inline void WriteScaled(bool negative, uint64_t magnitude, int64_t exponent,
                                               ByteWriter& out) {
  if (magnitude == 0) return WriteValue({Tag::kPositive, {}}, out);
  for (; magnitude % 10 == 0; magnitude /= 10) ++exponent;
  const size_t magnitude_bytes = (std::bit_width(magnitude) + 7) / 8;
  char* const start = out.Room(2 + kMaxVarintBytes + sizeof magnitude);
  char* const digits = PutVarint(start + 2, ZigZag(exponent));
  PutBytes(digits, BytesOf(magnitude));
  start[0] = static_cast<char>(negative ? Tag::kNegative : Tag::kPositive);
  start[1] = static_cast<char>(digits - (start + 2) + magnitude_bytes);
  out.EndAt(digits + magnitude_bytes);
}

[[gnu::always_inline]] inline void WriteInteger(int64_t value, ByteWriter& out) {
  const auto bits = static_cast<uint64_t>(value);
  WriteScaled(value < 0, value < 0 ? -bits : bits, 0, out);
}

// The digits may have zeros at either end.
void WriteDecimal(const Decimal& number, ByteWriter& out);

// A float is the shortest decimal that reads back to its bits.
void WriteFloat(float value, ByteWriter& out);
void WriteFloat(double value, ByteWriter& out);

// Reads [+-]digits[.digits][e[+-]digits], and nothing around it.
std::optional<Decimal> ParseDecimal(std::string_view text);

// Nothing for a value that is not a well-formed, finite number.
std::optional<Decimal> DecimalOf(Value value);

// Without an exponent.
std::string PlainText(const Decimal& number);

}  // namespace reckon
