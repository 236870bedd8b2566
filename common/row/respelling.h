// Spells a value in the way in which a column of text already spells its others.
#pragma once

#include <string>
#include <string_view>

#include "common/row/value_rules.h"

namespace reckon {

// `like` is one of the column's values, or empty for the spelling that databases print. It is only
// imitated, so the caller has to check that the result reads as the value.
std::string SpellLike(Value value, std::string_view like, const ValueRules& rules);

// How many digits follow the first `mark` in the text.
size_t DecimalsIn(std::string_view text, char mark);

}  // namespace reckon
