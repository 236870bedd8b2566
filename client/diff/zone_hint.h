#pragma once

#include <absl/time/time.h>

#include <optional>
#include <vector>

#include "client/diff/database_pair.h"

namespace reckon {

// Looks for a --zone that would settle a table. Unlike the other hints, that takes both sides'
// column types, since the rule moves only the timestamps that have no zone. Not thread-safe.
class ZoneHint {
 public:
  explicit ZoneHint(const DatabasePair::Plans& plans);

  // Takes two canonical rows that differ.
  void Add(std::string_view source, std::string_view target);

  // Gives the summary a hint, if there is one. The summary has its counts of rows.
  void Finish(v1::Summary& summary) const;

 private:
  bool Settles(absl::TimeZone zone, std::string_view source, std::string_view target) const;

  // For each place of a canonical row, the side whose timestamps the rule moves against the
  // other's.
  std::vector<std::optional<Role>> moved_;
  // Those that have settled every row so far.
  std::vector<absl::TimeZone> zones_;
};

}  // namespace reckon
