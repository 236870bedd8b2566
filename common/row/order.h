#pragma once

#include <array>
#include <string>

#include "common/row/schema.h"
#include "common/row/value.h"
#include "common/row/value_rules.h"

namespace reckon {

// The kinds in which a value can be said to be later than another.
inline constexpr std::array kOrderedKinds = {Kind::kNumber, Kind::kTimestamp};

// Bytes that sort as the value does when it is read as one of those. Empty if it cannot be.
std::string OrderOf(Kind kind, Value value, const ValueRules& rules);

}  // namespace reckon
