#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

#include "common/row/schema.h"
#include "common/source/csv/records.h"
#include "common/source/table_view.h"

namespace reckon::csv {

struct Header {
  Dialect dialect;
  // As its own line ends.
  std::string line_end;
  // A name is in quotes, which no program that escapes with backslashes writes.
  bool has_quotes = false;
  // Its columns are untyped, and it has no key.
  Schema schema;
  // For each cell of a record, its column. A cell with no name has none, and must be empty.
  std::vector<std::optional<size_t>> columns;
  // Where the records begin.
  size_t end = 0;
};

// Finds the first line at the start of a file that holds the reading's `header_columns`, under the
// delimiter that gives it the most cells. With no columns to go by, it is the first that is not
// empty, unless that looks like data. Where the reading has `columns`, they stand in for the line.
absl::StatusOr<Header> FindHeader(std::string_view text, const ReadOptions& reading);

}  // namespace reckon::csv
