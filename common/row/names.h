// Pairs names that differ only in style, such as UnitPrice, unit_price and "Unit Price".
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reckon {

struct NamePair {
  std::string source;
  std::string target;

  bool operator==(const NamePair&) const = default;
};

// The name with its case folded, and without the underscores, dashes and spaces between its words.
// Those at either end stay, as do those between digits: `_id` is not `id`, nor `q1_1` `q11`.
std::string Unstyled(std::string_view name);

// Pairs two names if neither has a match on the other side in any letter case, and each is the
// other's only candidate.
std::vector<NamePair> PairByStyle(std::span<const std::string> source,
                                  std::span<const std::string> target);

}  // namespace reckon
