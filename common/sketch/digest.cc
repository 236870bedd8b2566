#include "common/sketch/digest.h"

#include "common/sketch/element_hash.h"

namespace reckon {
namespace {

constexpr int kPrimeBits = 61;
constexpr uint64_t kPrime = (uint64_t{1} << kPrimeBits) - 1;

uint64_t Reduce(uint64_t value) {
  value = (value & kPrime) + (value >> kPrimeBits);
  return value >= kPrime ? value - kPrime : value;
}

uint64_t Square(uint64_t reduced) {
  const __uint128_t product = __uint128_t{reduced} * reduced;
  return Reduce(static_cast<uint64_t>(product & kPrime) +
                static_cast<uint64_t>(product >> kPrimeBits));
}

}  // namespace

Digest Digest::Of(const Element& element) {
  return {.count = 1,
          .xored = HashOf(element, HashLabel::kDigestXor),
          .sum = Reduce(HashOf(element, HashLabel::kDigestSum)),
          .square_sum = Square(Reduce(HashOf(element, HashLabel::kDigestSquare)))};
}

[[gnu::flatten]] Digest Digest::OfAll(std::span<const Entry> entries) {
  Digest digest;
  for (const Entry& entry : entries) digest += Of(entry.element);
  return digest;
}

Digest& Digest::operator+=(const Digest& other) {
  count += other.count;
  xored ^= other.xored;
  sum = Reduce(sum + other.sum);
  square_sum = Reduce(square_sum + other.square_sum);
  return *this;
}

Digest& Digest::operator-=(const Digest& other) {
  count -= other.count;
  xored ^= other.xored;
  sum = Reduce(sum + kPrime - other.sum);
  square_sum = Reduce(square_sum + kPrime - other.square_sum);
  return *this;
}

}  // namespace reckon
