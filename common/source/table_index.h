#pragma once

#include <map>

#include "common/base/text.h"
#include "common/source/table_name.h"

namespace reckon {

// Finds what FindTable() would among these tables, without looking at each. Thread-safe.
class TableIndex {
 public:
  explicit TableIndex(std::span<const TableName> tables) {
    for (const TableName& table : tables) {
      const std::string label = FoldCase(table.label());
      const std::string qualified = FoldCase(table.qualified());
      by_folded_name_[label].push_back(table);
      if (qualified != label) by_folded_name_[qualified].push_back(table);
    }
  }

  absl::StatusOr<TableName> Find(std::string_view name) const {
    const auto alike = by_folded_name_.find(FoldCase(name));
    return alike == by_folded_name_.end() ? FindTable({}, name) : FindTable(alike->second, name);
  }

 private:
  std::map<std::string, std::vector<TableName>> by_folded_name_;
};

}  // namespace reckon
