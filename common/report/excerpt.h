#pragma once

#include <string>
#include <string_view>

namespace reckon {

// Cuts a longer text down to about `max_bytes`, from a little before its first difference.
std::string Excerpt(std::string_view text, size_t first_difference, size_t max_bytes);

}  // namespace reckon
