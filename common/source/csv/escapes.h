// The backslash escapes that PostgreSQL's COPY, `mysql --batch` and SELECT INTO OUTFILE write.
#pragma once

#include <string>
#include <string_view>

namespace reckon::csv {

// A cell that holds just this is NULL.
inline constexpr std::string_view kEscapedNull = "\\N";

// Whether one of those programs could have written every backslash of the cell. `C:\temp` may hold
// an escaped tab, while `C:\data` can only be meant as it stands.
bool IsWellEscaped(std::string_view cell);

// Replaces `out` with the text that a well-escaped cell stands for.
void Unescape(std::string_view cell, std::string& out);

}  // namespace reckon::csv
