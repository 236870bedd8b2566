// The writes that a repair plans, before they are turned into SQL.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "common/repair/finding.h"
#include "common/repair/target_table.h"
#include "common/row/join_values.h"

namespace reckon::repair {

// Stands in an inserted row for a column that is left to its default.
inline constexpr Tag kUnset{0x81};

// One insert, update or delete of one row. The table and the finding must outlive it.
struct RowWrite {
  // Writes that do not depend on each other run in this order, which frees unique values before
  // they are taken.
  enum class Kind { kDelete, kUpdate, kInsert };

  const TargetTable* table = nullptr;
  Finding* finding = nullptr;
  // Each has a verbatim value for every column of the table, or is empty where there is no row.
  std::string before;
  std::string after;
  // How many copies of the row the target has before this write.
  uint64_t copies = 0;
  // This is the second half of a write that was split, so `before` is the interim row that the
  // first half left.
  bool continues = false;
  // Set by AddShelved(): where the values are that `before` and `after` only stand in for.
  const Shelf* shelf = nullptr;
  Shelf::Place shelved;

  Kind kind() const {
    return before.empty() ? Kind::kInsert : after.empty() ? Kind::kDelete : Kind::kUpdate;
  }
  uint64_t copies_after() const {
    return copies + (before.empty() ? 1 : 0) - (after.empty() ? 1 : 0);
  }
};

// Writes that must commit together. Usually that is one write alone. Several form a cycle, in which
// each can only run after another, as when two rows swap a unique value.
struct WriteGroup {
  absl::InlinedVector<const RowWrite*, 1> writes;
  // Only for a cycle: what is run in place of `writes`, in order. Some of the writes are split into
  // two steps here, so that their rows pass through interim values.
  std::vector<RowWrite> steps;

  bool is_cycle() const { return !steps.empty(); }
  bool triggers_off() const {
    return std::ranges::any_of(writes,
                               [](const RowWrite* each) { return each->table->triggers_off; });
  }
};

// Views of a row's values. It is empty where there is no row.
using Row = std::vector<Value>;

// Whether `row` has a value in all of these columns, and `other` does not have the same ones. If
// so, a write from `other` to `row` takes those values, and one from `row` to `other` frees them.
inline bool HasOwnValues(std::span<const size_t> columns, const Row& row, const Row& other) {
  if (row.empty()) return false;
  const auto is_void = [&](size_t i) { return row[i].tag == Tag::kNull || row[i].tag == kUnset; };
  const auto differs = [&](size_t i) { return other.empty() || row[i] != other[i]; };
  return std::ranges::none_of(columns, is_void) && std::ranges::any_of(columns, differs);
}

}  // namespace reckon::repair
