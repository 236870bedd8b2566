#pragma once

#include <span>
#include <string>

#include "common/row/value.h"

namespace reckon {

// Encodes the values one after another. It is the inverse of SplitValues().
inline std::string JoinValues(std::span<const Value> values) {
  ByteWriter out;
  for (const Value value : values) WriteValue(value, out);
  return std::string(out.view());
}

}  // namespace reckon
