#include "common/row/printed_float.h"

#include <fmt/core.h>

#include <limits>
#include <optional>

#include "common/base/units.h"
#include "common/row/number.h"

namespace reckon {
namespace {

template <typename Float>
bool WriteIfPrinted(const Decimal& number, ByteWriter& out) {
  // A whole number with so few digits is a float exactly, and is its shortest decimal.
  if (std::ssize(number.digits) + number.exponent <= std::numeric_limits<Float>::digits10)
    return false;
  const auto nearest = ParseWhole<Float>(fmt::format("{}e{}", number.digits, number.exponent));
  if (!nearest) return false;
  const std::optional<Decimal> rounded =
      ParseDecimal(fmt::format("{:.{}e}", *nearest, number.digits.size() - 1));
  if (!rounded || rounded->digits != number.digits || rounded->exponent != number.exponent)
    return false;
  WriteFloat(number.negative ? -*nearest : *nearest, out);
  return true;
}

// Programs disagree on whether a decimal midway between two floats stands for one of them. Such a
// decimal can be the shortest only where it is a whole number.
bool IsWholeNumber(Value value) {
  return IsNumber(value.tag) && !value.payload.empty() &&
         UnZigZag(ByteReader(value.payload).Varint()) >= 0;
}

}  // namespace

void WritePrintedFloat(Value value, int bits, ByteWriter& out) {
  const auto write = bits == 32 ? WriteIfPrinted<float> : WriteIfPrinted<double>;
  const std::optional<Decimal> number = IsWholeNumber(value) ? DecimalOf(value) : std::nullopt;
  if (!number || !write(*number, out)) WriteValue(value, out);
}

}  // namespace reckon
