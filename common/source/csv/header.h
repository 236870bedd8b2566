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
  bool is_all_quoted = false;
  // The first cell of each record is the number that pandas or R gave the row, and is passed over.
  bool has_index = false;
  // Its columns are untyped, and it has no key. If nothing shows that the line is no row of data,
  // its `rules` hold the cells as they are spelled, for CheckFirstLines().
  Schema schema;
  // For each cell of a record, its column. A cell with no name has none, and must be empty
  // unless it is the index.
  std::vector<std::optional<size_t>> columns;
  // The values of the schema's last columns, which come from the file's folders and not its cells.
  std::vector<std::optional<std::string>> folder_values;
  // Where its own line begins, and where the records do.
  size_t start = 0;
  size_t end = 0;
};

// Finds the first line at the start of a file that holds the reading's `header_columns`, under the
// delimiter that gives it the most cells. With no columns to go by, it is the first that is not
// empty, unless that looks like data. Where the reading has `columns`, they stand in for the line.
absl::StatusOr<Header> FindHeader(std::string_view text, const ReadOptions& reading);

}  // namespace reckon::csv
