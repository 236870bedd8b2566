#include "common/source/capacity.h"

#include <cmath>
#include <limits>

namespace reckon {
namespace {

using Meaning = v1::ColumnMeaning;

Capacity NumbersBetween(double least, double most, int scale) {
  Capacity capacity = CapacityOf(Meaning::FAMILY_EXACT_NUMBER);
  capacity.set_least(least);
  capacity.set_most(most);
  capacity.set_precision(scale);
  return capacity;
}

}  // namespace

Capacity CapacityOf(Meaning::Family family) {
  Capacity capacity;
  capacity.set_family(family);
  return capacity;
}

Capacity IntegerCapacity(int bits, bool is_signed) {
  const double beyond = std::ldexp(1, is_signed ? bits - 1 : bits);
  return NumbersBetween(is_signed ? -beyond : 0, beyond - 1, 0);
}

Capacity BooleanCapacity() { return IntegerCapacity(1, /*is_signed=*/false); }

Capacity DecimalCapacity(int digits, int scale) {
  const double most = std::pow(10, digits - scale) - std::pow(10, -scale);
  return NumbersBetween(-most, most, scale);
}

Capacity FloatCapacity(bool is_double) {
  Capacity capacity = CapacityOf(Meaning::FAMILY_FLOAT);
  capacity.set_precision(is_double ? std::numeric_limits<double>::digits
                                   : std::numeric_limits<float>::digits);
  return capacity;
}

Capacity LengthCapacity(Meaning::Family family, std::optional<uint64_t> length) {
  constexpr uint64_t kUnlimited = 1'000'000'000;
  Capacity capacity = CapacityOf(family);
  if (length && *length < kUnlimited) capacity.set_length(*length);
  return capacity;
}

Capacity ClockCapacity(Meaning::Family family, int digits) {
  Capacity capacity = CapacityOf(family);
  capacity.set_precision(digits);
  return capacity;
}

Capacity DateCapacity() { return ClockCapacity(Meaning::FAMILY_MOMENT, -1); }

}  // namespace reckon
