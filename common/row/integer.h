#pragma once

#include <cstdint>
#include <optional>

#include "common/row/value.h"

namespace reckon {

// The inverse of WriteInteger(). Nothing for any other value, and for INT64_MIN.
inline std::optional<int64_t> IntegerOf(Value value) {
  if (value.tag != Tag::kPositive && value.tag != Tag::kNegative) return std::nullopt;
  if (value.payload.empty()) return 0;
  ByteReader in(value.payload);
  int64_t exponent = UnZigZag(in.Varint());
  int64_t magnitude = 0;
  if (exponent < 0 || in.empty() || in.rest().size() > sizeof magnitude) return std::nullopt;
  for (int shift = 0; !in.empty(); shift += 8) magnitude |= int64_t{in.Fixed<uint8_t>()} << shift;
  for (; exponent > 0 && magnitude > 0 && magnitude <= INT64_MAX / 10; --exponent) magnitude *= 10;
  if (exponent > 0 || magnitude < 0) return std::nullopt;
  return value.tag == Tag::kNegative ? -magnitude : magnitude;
}

}  // namespace reckon
