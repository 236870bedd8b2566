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

}  // namespace reckon::csv
