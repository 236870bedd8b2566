#pragma once

#include <string_view>

#include "common/base/bytes.h"

namespace reckon {

inline constexpr size_t kMaxJsonDepth = 512;

// Writes a JSON document by value: members sorted by name, no spacing, and one spelling for each
// string and number. Returns false, having written nothing, if the text is not JSON, nests deeper
// than kMaxJsonDepth, or holds a number beyond 10^308.
bool WriteJson(std::string_view text, ByteWriter& out);

// The same, but what that refuses is written as text.
void WriteJsonOrText(std::string_view text, ByteWriter& out);

}  // namespace reckon
