#include "common/row/number.h"

#include <absl/strings/ascii.h>
#include <dragonbox/dragonbox.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

namespace reckon {
namespace {

// Any number of this many digits fits in 64 bits.
constexpr size_t kShortDigits = 19;

constexpr auto kPowersOfFive = [] {
  std::array<uint64_t, 17> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 5 * powers[i - 1];
  return powers;
}();

// Drops the zeros at both ends of `digits`, keeping the value.
void TrimZeros(std::string_view& digits, int64_t& exponent) {
  while (digits.starts_with('0')) digits.remove_prefix(1);
  for (; digits.ends_with('0'); digits.remove_suffix(1)) ++exponent;
}

std::string_view TakeDigits(std::string_view& text) {
  const size_t count = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// Returns whether the sign was a minus.
bool TakeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

template <typename Float>
[[gnu::flatten]] void WriteShortest(Float value, ByteWriter& out) {
  if (std::isnan(value)) return WriteValue({Tag::kNaN, {}}, out);
  if (std::isinf(value)) {
    return WriteValue({value < 0 ? Tag::kNegativeInfinity : Tag::kInfinity, {}}, out);
  }
  if (value == 0) return WriteInteger(0, out);
  // WriteScaled() takes the zeros off.
  const auto shortest =
      jkj::dragonbox::to_decimal(value, jkj::dragonbox::policy::trailing_zero::ignore);
  WriteScaled(shortest.is_negative, shortest.significand, shortest.exponent, out);
}

}  // namespace

void WriteDecimal(const Decimal& number, ByteWriter& out) {
  std::string_view digits = number.digits;
  int64_t exponent = number.exponent;
  TrimZeros(digits, exponent);
  if (digits.size() <= kShortDigits) {
    uint64_t magnitude = 0;
    for (const char digit : digits) magnitude = magnitude * 10 + (digit - '0');
    return WriteScaled(number.negative, magnitude, exponent, out);
  }
  ByteWriter payload;
  payload.Varint(ZigZag(exponent));
  payload.Raw(digits);
  WriteValue({number.negative ? Tag::kLongNegative : Tag::kLongPositive, payload.view()}, out);
}

// Dragonbox branches on the number of digits, which in an embedding is as good as random. For
// floats from 10^-9 to 2^23, 64 bits can hold both candidates exactly, and that takes half the
// time.
void WriteFloat(float value, ByteWriter& out) {
  // Its magnitude is (kLeadingBit + fraction) / 2^halvings.
  constexpr int kFractionBits = 23;
  constexpr int kExponentBias = 127;
  constexpr uint32_t kLeadingBit = 1 << kFractionBits;
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t fraction = bits % kLeadingBit;
  const int halvings = kExponentBias + kFractionBits - static_cast<uint8_t>(bits / kLeadingBit);
  // The library takes the other floats, and powers of two, which lie nearer to one neighbour.
  if (fraction == 0 || halvings < 1 || halvings > 53) return WriteShortest(value, out);

  // Times 10^places, the numbers that read back as the float span more than 1 and less than 10.
  // They are `centre` ± `reach`, with `point` bits after the point. Neither end is a whole number.
  const int places = 1 + halvings * 30'103 / 100'000;  // log10(2)
  const int point = halvings - places + 1;
  const uint64_t reach = kPowersOfFive[places];
  const uint64_t centre = reach * 2 * (kLeadingBit + fraction);
  // A multiple of ten among them is the shortest. Without one it is the nearest, or the even one.
  const uint64_t tens = ((centre + reach) >> point) / 10;
  const int has_tens = 10 * tens > (centre - reach) >> point ? 1 : 0;
  const uint64_t nearest = (centre + (1ULL << (point - 1)) - 1 + (centre >> point & 1)) >> point;
  WriteScaled(value < 0, std::array{nearest, tens}[has_tens], has_tens - places, out);
}

void WriteFloat(double value, ByteWriter& out) {
  // Most stored floats have few decimals. No two decimals of 15 digits read as the same double, so
  // one that reads back is the shortest, and the search can be skipped.
  if (const double size = std::abs(value); size < 1e11) {
    const auto scaled = static_cast<int64_t>(size * 1e4 + 0.5);  // NOLINT(*-incorrect-roundings)
    if (static_cast<double>(scaled) / 1e4 == size) return WriteScaled(value < 0, scaled, -4, out);
  }
  WriteShortest(value, out);
}

std::optional<Decimal> ParseDecimal(std::string_view text) {
  const bool negative = TakeSign(text);
  std::string written(TakeDigits(text));
  int64_t exponent = 0;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view fraction = TakeDigits(text);
    written += fraction;
    exponent = -std::ssize(fraction);
  }
  if (written.empty()) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool shrinks = TakeSign(text);
    const std::string_view digits = TakeDigits(text);
    int32_t power = 0;
    if (std::from_chars(digits.begin(), digits.end(), power).ec != std::errc()) return std::nullopt;
    exponent += shrinks ? -power : power;
  }
  if (!text.empty()) return std::nullopt;
  std::string_view digits = written;
  TrimZeros(digits, exponent);
  if (digits.empty()) return Decimal{};
  if (std::abs(exponent) > kMaxExponent) return std::nullopt;
  return Decimal{negative, std::string(digits), exponent};
}

std::optional<Decimal> DecimalOf(Value value) {
  const bool is_long = value.tag == Tag::kLongPositive || value.tag == Tag::kLongNegative;
  if (!is_long && value.tag != Tag::kPositive && value.tag != Tag::kNegative) return std::nullopt;
  if (value.payload.empty()) return Decimal{};
  ByteReader in(value.payload);
  Decimal number{.negative = value.tag == Tag::kNegative || value.tag == Tag::kLongNegative,
                 .exponent = UnZigZag(in.Varint())};
  if (number.exponent < -kMaxExponent || number.exponent > kMaxExponent) return std::nullopt;
  if (is_long) {
    number.digits = in.rest();
    return number;
  }
  uint64_t magnitude = 0;
  if (in.empty() || in.rest().size() > sizeof magnitude) return std::nullopt;
  for (int shift = 0; !in.empty(); shift += 8) magnitude |= uint64_t{in.Fixed<uint8_t>()} << shift;
  number.digits = std::to_string(magnitude);
  return number;
}

std::string PlainText(const Decimal& number) {
  if (number.digits.empty()) return "0";
  std::string text = number.digits;
  if (number.exponent >= 0) {
    text.append(number.exponent, '0');
  } else {
    const size_t fraction = -number.exponent;
    if (text.size() <= fraction) text.insert(0, fraction + 1 - text.size(), '0');
    text.insert(text.size() - fraction, 1, '.');
  }
  return number.negative ? '-' + text : text;
}

}  // namespace reckon
