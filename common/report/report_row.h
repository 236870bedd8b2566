#pragma once

#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/protocol/replica.h"
#include "common/row/schema.h"
#include "common/row/value.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// Rows that are equal, or both absent, count as changed.
inline v1::Change ChangeBetween(const CurrentRow& source, const CurrentRow& target) {
  if (source.copies == target.copies) return v1::CHANGE_CHANGED;
  return source.copies > target.copies ? v1::CHANGE_MISSING : v1::CHANGE_EXTRA;
}

// Turns canonical keys and rows into what a report says about them.
class RowDescriber {
 public:
  // Without `shows_values`, a column that differs is only named.
  explicit RowDescriber(Schema schema, bool shows_values = true);

  // Describes how two rows differ. Their values are optional. Rows that are equal, or both absent,
  // come out as changed in no column.
  v1::Row Describe(std::string_view key, const CurrentRow& source, const CurrentRow& target) const;
  // The same, into an empty row.
  void Describe(std::string_view key, const CurrentRow& source, const CurrentRow& target,
                v1::Row& row) const;

  // Writes the bytes by which the row takes its place in a report. `values` is the whole row or
  // nothing, and matters only in a table with no key.
  void WriteOrder(std::string_view key, std::string_view values, ByteWriter& out) const;

  const Schema& schema() const { return schema_; }
  bool has_key() const { return !schema_.key.empty(); }

 private:
  // Calls visit(column, value) for each of the columns that name a row in a report.
  template <typename Visitor>
  void VisitName(std::string_view key, std::string_view values, Visitor visit) const;

  Schema schema_;
  bool shows_values_;
  // For each of the schema's columns, its place in a canonical row.
  std::vector<size_t> places_;
};

}  // namespace reckon
