#pragma once

#include "common/source/writer.h"
#include "common/table/table_reader.h"

namespace reckon {

// One end of a foreign key, and this table's columns at it.
struct Tie {
  ForeignKey key;
  std::vector<size_t> columns;
  // This table is the parent at this end.
  bool is_parent_end = false;
};

// A table that is about to be written to.
struct TargetTable {
  // Refuses one that cannot be written safely, or not without firing its triggers unasked.
  static absl::StatusOr<TargetTable> Open(Writer& writer, TablePlan plan, bool fire_triggers);

  // Looks at the first rows for how the converted columns spell their values.
  absl::Status TakeSamples(DatabasePool& database, const std::stop_token& stop);

  const std::vector<Column>& columns() const { return plan.layout.table().columns; }
  // Indexes into columns().
  std::span<const size_t> key() const {
    return std::span(plan.layout.read_order()).first(plan.layout.key_width());
  }

  // It reads every column verbatim, the excluded ones too.
  TablePlan plan;
  WritableTable writable;
  bool triggers_off = false;
  // The source replicates it too, and must not be sent these writes.
  bool stays_local = false;
  std::vector<Tie> parents;
  std::vector<Tie> children;
  // By place in the layout: one encoded value that the column holds.
  std::map<size_t, std::string> samples;
};

// Whether a stored value shows how the column at this place spells those of its compared type.
bool IsTypical(const Layout& layout, size_t place, Value stored);

}  // namespace reckon
