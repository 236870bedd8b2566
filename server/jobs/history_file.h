// The format of the files in which a DriftHistory is kept. docs/jobs.md gives the layout.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/jobs/drift_history.h"

namespace reckon {

struct StoredHistory {
  DriftHistory::Subject subject;
  // Zero if the two nodes never agreed, or if another file says when they did.
  int64_t last_same_unix_micros = 0;
  DatedRows rows;

  bool operator==(const StoredHistory&) const = default;
};

std::string EncodeHistory(std::span<const StoredHistory> tables);

// Returns nothing for bytes that are malformed, or of another version.
std::optional<std::vector<StoredHistory>> DecodeHistory(std::string_view bytes);

}  // namespace reckon
