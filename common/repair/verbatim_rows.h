#pragma once

#include "common/repair/finding.h"
#include "common/table/table_reader.h"

namespace reckon::repair {

// One side's row as it is now, with its values spelled as the database spells them.
struct VerbatimRow {
  RowState state;
  // Its stored values, and then its verbatim ones.
  std::string_view values;
  // Only in a table with no key: the row's copies compare equal, but are not all spelled alike.
  bool is_mixed = false;
};

// Takes a finding's row, whose values last until it returns. A failure stops the reading.
using VerbatimVisitor = absl::FunctionRef<absl::Status(Finding&, const VerbatimRow&)>;

// The first findings, as many as one read should take. That is at least one.
std::span<Finding* const> FirstRead(std::span<Finding* const> findings);

// Visits one side's row for each of the findings in turn, of which there may be any number. The
// reader's plan says which columns are read verbatim.
absl::Status ReadVerbatim(TableReader& reader, Role role, std::span<Finding* const> findings,
                          VerbatimVisitor visit);

// The same, from whatever reads such rows. No call of `read` has more keys than an exchange takes.
using RowReading = absl::FunctionRef<absl::Status(std::span<const WantedRow>, RowVisitor)>;
absl::Status ReadVerbatim(RowReading read, Role role, std::span<Finding* const> findings,
                          VerbatimVisitor visit);

// Keeps the rows of a read, within a pool's budget. Not thread-safe.
class VerbatimRows {
 public:
  explicit VerbatimRows(PagePool& pool) : values_(pool, kOwnBytesOfRead) {}

  absl::Status Add(const VerbatimRow& row);
  // Its values last until the next call.
  absl::StatusOr<VerbatimRow> At(size_t index);

 private:
  Shelf values_;
  // Each row without its values, and where those are.
  std::vector<std::pair<VerbatimRow, Shelf::Place>> rows_;
  ByteWriter buffer_;
};

}  // namespace reckon::repair
