// A cell that is empty, or says NULL, may stand for NULL or for text. It is compared as one of
// them, and in place of its verbatim value it has one of these, which tell a repair of the doubt.
#pragma once

#include "common/row/value.h"

namespace reckon {

// It follows kNumeral and kUnset, and is never part of a canonical row.
inline constexpr Tag kBlank{0x82};

// Its reading is the usual one. It may be written, but not where the target has the other.
inline constexpr Value kLikelyBlank{kBlank, "likely"};
// Nothing speaks for either reading, so it is never written.
inline constexpr Value kUnknownBlank{kBlank, "unknown"};

}  // namespace reckon
