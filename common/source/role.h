#pragma once

#include <cstddef>
#include <string>

namespace reckon {

// Indexes whatever there is one of for each side.
enum Role : size_t { kSource, kTarget };

inline Role Other(Role role) { return role == kSource ? kTarget : kSource; }
inline std::string NameOf(Role role) { return role == kSource ? "source" : "target"; }

}  // namespace reckon
