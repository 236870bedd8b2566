#pragma once

#include <span>
#include <string>
#include <vector>

namespace reckon::csv {

// The contents of one record's cells.
using Line = std::vector<std::string>;

// Whether a cell of a file's first line is more likely a value than a column's name. It is if it
// reads like a number, a date, a uuid or a mail address, or if a line below it has a cell in the
// same place that differs from it only in its digits.
bool LooksLikeData(const Line& first, size_t place, std::span<const Line> below);

// Whether some column holds nothing but such values below, which shows that words above are names.
bool HasColumnOfValues(std::span<const Line> below);

// Whether the lines begin with whole numbers, as under the unnamed index column of pandas.
bool BeginWithIndex(std::span<const Line> below);

}  // namespace reckon::csv
