#pragma once

#include <optional>
#include <vector>

#include "common/protocol/key_step.h"
#include "common/report/earlier_report.h"
#include "common/row/layout.h"

namespace reckon {

// The rows of a table that an earlier report lists.
struct ListedRows {
  ListedRows() = default;
  // Takes each side's layout as it is now, or null if that side's table cannot be described.
  ListedRows(EarlierReport::Listing listed, const Layout* source_layout,
             const Layout* target_layout);

  // They point into `listing`. Nothing if the rows cannot be read by key.
  std::optional<std::vector<Suspect>> suspects() const;

  EarlierReport::Listing listing;
  bool has_key = false;
  Suspect::Sighting source;
  Suspect::Sighting target;
};

}  // namespace reckon
