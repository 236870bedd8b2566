// What a column can hold, in the terms in which different engines' types are set against each
// other.
#pragma once

#include <cstdint>
#include <optional>

#include "reckon/v1/catalog.pb.h"

namespace reckon {

using Capacity = v1::ColumnMeaning::Capacity;

// With no limits.
Capacity CapacityOf(v1::ColumnMeaning::Family family);

Capacity IntegerCapacity(int bits, bool is_signed = true);
Capacity BooleanCapacity();
// Numbers of this many digits, `scale` of them after the point.
Capacity DecimalCapacity(int digits, int scale);
Capacity FloatCapacity(bool is_double);
// For text or bytes. A length of a gigabyte or more counts as no limit, since no server takes more
// in one value.
Capacity LengthCapacity(v1::ColumnMeaning::Family family, std::optional<uint64_t> length);
// For a moment or a time, with this many digits of a second.
Capacity ClockCapacity(v1::ColumnMeaning::Family family, int digits);
Capacity DateCapacity();

}  // namespace reckon
