#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/row/integer.h"
#include "common/row/layout.h"

namespace reckon {

// Both ends belong to it.
struct IntegerRange {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
};

// The range of the stored keys, if scanning it is quicker than looking each one up. That is so for
// many integers that fill much of their range, as when most of a table differs.
inline std::optional<IntegerRange> DenseRangeOf(std::span<const std::string_view> keys,
                                                const Layout& layout) {
  // Fewer take only milliseconds either way.
  constexpr size_t kLeastKeys = 1000;
  // A lookup costs a server and its client about as much as scanning this many rows.
  constexpr uint64_t kRowsPerLookup = 4;
  if (keys.size() < kLeastKeys || layout.key_width() != 1) return std::nullopt;
  const Column& column = layout.table().columns[layout.read_order().front()];
  if (column.type != Type{Kind::kNumber} || column.form != Form::kPlain) return std::nullopt;
  IntegerRange range;
  for (const std::string_view key : keys) {
    const std::optional<int64_t> number = IntegerOf(FirstValue(key));
    if (!number) return std::nullopt;
    range = {std::min(range.first, *number), std::max(range.last, *number)};
  }
  const uint64_t length = static_cast<uint64_t>(range.last) - static_cast<uint64_t>(range.first);
  return length < kRowsPerLookup * keys.size() ? std::optional(range) : std::nullopt;
}

}  // namespace reckon
