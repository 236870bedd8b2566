#include "common/report/listed_rows.h"

namespace reckon {
namespace {

// A converted key may be stored in a spelling that a lookup misses. Saying that the side has seen
// the row makes it search harder before it calls the row absent.
Suspect::Sighting SightingFor(const Layout* layout) {
  return {layout != nullptr && layout->converts_key() ? 1U : 0U};
}

}  // namespace

ListedRows::ListedRows(EarlierReport::Listing listed, const Layout* source_layout,
                       const Layout* target_layout)
    : listing(std::move(listed)),
      has_key(source_layout != nullptr && source_layout->key_width() > 0),
      source(SightingFor(source_layout)),
      target(SightingFor(target_layout)) {}

std::optional<std::vector<Suspect>> ListedRows::suspects() const {
  if (!listing.canonical_keys || (!has_key && !listing.canonical_keys->empty()))
    return std::nullopt;
  std::vector<Suspect> suspects;
  for (const std::string& key : *listing.canonical_keys) suspects.push_back({key, source, target});
  return suspects;
}

}  // namespace reckon
