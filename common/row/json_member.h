// How a column of Form::kJsonMember stores a JSON value. A null, a number and a string are NULL, a
// number and text. Booleans, arrays and objects are JSON documents.
#pragma once

#include <string>
#include <string_view>

#include "common/row/json_parts.h"
#include "common/row/value.h"

namespace reckon {

void WriteMember(const JsonPart& part, ByteWriter& out);

// A document that has no canonical form, such as one with NaN in it, is stored as it was written.
// A space in front tells it from the others.
inline bool IsCanonicalMember(Value document) { return !document.payload.starts_with(' '); }
inline std::string_view MemberSource(Value document) {
  return document.payload.substr(IsCanonicalMember(document) ? 0 : 1);
}

}  // namespace reckon
