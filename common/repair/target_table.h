#pragma once

#include <map>

#include "common/source/writer.h"
#include "common/table/table_reader.h"

namespace reckon::repair {

// A foreign key, as seen from the table at one of its ends.
struct ForeignKeyEnd {
  ForeignKey key;
  // This table's columns in the constraint, as indexes into its own.
  std::vector<size_t> columns;
  // This table is the one that is referred to.
  bool is_parent_end = false;
};

// All that a repair knows of a table that it is about to write to.
struct TargetTable {
  // Fails if the table cannot be written safely, or if its triggers would fire and the user has not
  // asked for that.
  static absl::StatusOr<TargetTable> Open(Writer& writer, TablePlan plan, bool fire_triggers);

  // Fills `samples` from the table's first rows.
  absl::Status TakeSamples(DatabasePool& database, const std::stop_token& stop);

  const std::vector<Column>& columns() const { return plan.layout.table().columns; }
  // Indexes into columns(). Empty for a table with no key.
  std::span<const size_t> key() const {
    return std::span(plan.layout.read_order()).first(plan.layout.key_width());
  }

  // Reads every column verbatim, even the excluded ones, because the undo log needs whole rows.
  TablePlan plan;
  WritableTable writable;
  bool triggers_off = false;
  // The source replicates this table from the target, and must not be sent the repair's writes.
  bool stays_local = false;
  // The foreign keys by which this table refers to its parents, and those that refer to it.
  std::vector<ForeignKeyEnd> parents;
  std::vector<ForeignKeyEnd> children;
  // For each converted column of text, by its place in the layout: one encoded value that it holds.
  // New values are spelled in the same way.
  std::map<size_t, std::string> samples;
};

// Whether a stored value is a good example of how the column at this place spells its values. NULL
// is not, and neither is text that cannot be read as the type that the column is compared as.
bool IsTypical(const Layout& layout, size_t place, Value stored);

}  // namespace reckon::repair
