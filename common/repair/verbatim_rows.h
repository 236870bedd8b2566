#pragma once

#include "common/repair/finding.h"
#include "common/table/table_reader.h"

namespace reckon::repair {

// One side's row as it is now, with its values spelled as the database spells them.
struct VerbatimRow {
  RowState state;
  // Its stored values, and then its verbatim ones.
  std::string values;
  // Only in a table with no key: the row's copies compare equal, but are not all spelled alike.
  bool is_mixed = false;
};

// Reads one side's row for each of the findings, of which there may be any number. The reader's
// plan says which columns are read verbatim.
absl::StatusOr<std::vector<VerbatimRow>> ReadVerbatim(TableReader& reader, Role role,
                                                      std::span<Finding* const> findings);

// The same, from whatever reads such rows. No call of `read` has more keys than an exchange takes.
using RowReading = absl::FunctionRef<absl::Status(std::span<const WantedRow>, RowVisitor)>;
absl::StatusOr<std::vector<VerbatimRow>> ReadVerbatim(RowReading read, Role role,
                                                      std::span<Finding* const> findings);

}  // namespace reckon::repair
