#pragma once

#include <array>

#include "common/source/role.h"
#include "common/source/table_index.h"

namespace reckon {

// Finds either side's tables by name.
class SideIndexes {
 public:
  // By Role.
  explicit SideIndexes(const std::array<std::vector<TableName>, 2>& tables)
      : indexes_{TableIndex(tables[kSource]), TableIndex(tables[kTarget])} {}

  // Where there is no such table, the failure says which side lacks it.
  absl::StatusOr<TableName> Find(Role role, const std::string& name) const {
    absl::StatusOr<TableName> table = indexes_[role].Find(name);
    return table.ok() || ReasonOf(table.status()) != Reason::kTableMissing
               ? table
               : TablePair{name, NameOf(role)}.status();
  }

 private:
  std::array<TableIndex, 2> indexes_;
};

}  // namespace reckon
