#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/row/layout.h"

namespace reckon {

// How a row with this canonical key is likely to store it, for a lookup of a row that no scan has
// seen: in the usual spelling, and in that of `like`, which is another row's stored key or empty.
std::vector<std::string> LikelyStoredKeys(const Layout& layout, std::string_view key,
                                          std::string_view like);

}  // namespace reckon
