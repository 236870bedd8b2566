#pragma once

#include <string_view>
#include <vector>

#include "common/base/bytes.h"
#include "common/protocol/replica.h"
#include "common/row/schema.h"
#include "common/row/value.h"
#include "reckon/v1/report.pb.h"

namespace reckon {

// Turns canonical keys and rows into what a report says about them.
class RowDescriber {
 public:
  explicit RowDescriber(Schema schema);

  // Describes how two rows differ. Their values are optional. Rows that are equal, or both absent,
  // come out as changed in no column.
  v1::Row Describe(std::string_view key, const CurrentRow& source, const CurrentRow& target) const;

  // Writes the bytes by which the row takes its place in a report. `values` is the whole row or
  // nothing, and matters only in a table with no key.
  void WriteOrder(std::string_view key, std::string_view values, ByteWriter& out) const;

  const Schema& schema() const { return schema_; }
  bool has_key() const { return !schema_.key.empty(); }

 private:
  // The columns that name a row in a report, and their values.
  std::vector<std::pair<std::string_view, Value>> NameOf(std::string_view key,
                                                         std::string_view values) const;

  Schema schema_;
  // For each of the schema's columns, its place in a canonical row.
  std::vector<size_t> places_;
};

}  // namespace reckon
