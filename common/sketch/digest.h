#pragma once

#include <cstdint>
#include <span>

#include "common/row/element.h"

namespace reckon {

// Summarises a set of elements in 32 bytes. Adding, removing and merging are exact, associative
// and commutative. Two sets that differ share a digest with a chance of about 2^-185.
struct Digest {
  uint64_t count = 0;
  uint64_t xored = 0;
  // These two are modulo the prime 2^61 - 1.
  uint64_t sum = 0;
  uint64_t square_sum = 0;

  static Digest Of(const Element& element);
  static Digest OfAll(std::span<const Entry> entries);

  // The union with a disjoint set.
  Digest& operator+=(const Digest& other);
  // The inverse of +=. The result may stand for a change rather than a set.
  Digest& operator-=(const Digest& other);

  friend Digest operator+(Digest left, const Digest& right) { return left += right; }
  friend Digest operator-(Digest left, const Digest& right) { return left -= right; }
  bool operator==(const Digest&) const = default;
};

}  // namespace reckon
