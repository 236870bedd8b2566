// The words for a file's settings, on the command line and in a config.
#pragma once

#include <string_view>

#include "common/source/table_view.h"

namespace reckon {

// The `null_text` that says that NULL is an empty cell, since an empty one says nothing. No cell is
// spelled so.
inline constexpr std::string_view kEmptyCell{"\0", 1};

// "backslash", "quote" or "none".
absl::StatusOr<Escape> ParseEscape(std::string_view text);

// One punctuation mark, or a tab, which may also be spelled `tab` or `\t`.
absl::StatusOr<char> ParseDelimiter(std::string_view text);

// The settings that decide how a file is cut into cells, as words that are equal
// for equal settings. There are none for the defaults.
std::vector<std::string> DialectSettings(const ReadOptions& reading);

// Names pair in any case and spacing. So if two files have no header, and their first rows differ
// only so, that would go unseen. Fails unless the files or the rules show those lines to be
// headers.
absl::Status CheckFirstLines(const Schema& source, const Schema& target, const Rules& rules);

// The same where the other file is out of sight. It passes if the line is spelled just as names
// pair, since the other side's can then pass and pair only by being equal.
absl::Status CheckFirstLine(const Schema& file, const Rules& rules);

}  // namespace reckon
