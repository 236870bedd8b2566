// Tables for tests of a repair's pure parts, made without a database.
#pragma once

#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "common/repair/row_write.h"
#include "common/row/format.h"
#include "common/row/number.h"
#include "tests/support/testing.h"

namespace reckon::repair {

// A row of integers and NULLs.
using Numbers = std::vector<std::optional<int64_t>>;

inline std::string Encode(const Numbers& row) {
  ByteWriter out;
  for (const std::optional<int64_t>& value : row)
    value ? WriteInteger(*value, out) : WriteNull(out);
  return std::string(out.view());
}

inline Numbers Decode(std::string_view row) {
  Numbers numbers;
  for (const Value value : SplitValues(row)) {
    numbers.emplace_back();
    if (value.tag != Tag::kNull) numbers.back() = std::stoll(FormatValue(value));
  }
  return numbers;
}

// Its first column is its key, and the others take NULL.
inline TargetTable TableOf(const std::string& name, const std::vector<Column>& columns,
                           const Rules& rules = {}) {
  TargetTable table{.plan = {{{"", name}},
                             Must(Layout::Make({.columns = columns, .key = {0}}, rules)),
                             Hasher({}, HashAlgorithm::kSha256)},
                    .writable = {.sql = name, .unique = {{0}}}};
  table.writable.columns.resize(columns.size());
  table.writable.columns[0].nullable = false;
  return table;
}

inline TargetTable TableOfNumbers(const std::string& name, const std::vector<std::string>& names) {
  std::vector<Column> columns;
  for (const std::string& column : names) columns.push_back({column, {Kind::kNumber}});
  return TableOf(name, columns);
}

// Makes a column of `child` refer to the key of `parent`, which may be the same table.
inline void AddReference(TargetTable& child, size_t column, TargetTable& parent) {
  const ForeignKey key{.child = child.writable.sql,
                       .parent = parent.writable.sql,
                       .child_columns = {child.columns()[column].name},
                       .parent_columns = {parent.columns()[0].name}};
  child.parents.push_back({key, {column}});
  parent.children.push_back({key, {0}, /*is_parent_end=*/true});
}

}  // namespace reckon::repair
