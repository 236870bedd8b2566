#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace reckon {

struct TableName {
  std::string schema;
  std::string name;
  // Whether the database finds it by `name` alone.
  bool on_default_path = true;
  // False for what is compared only when named: a view, a partition or a foreign table.
  bool is_user_table = true;
  // Its rows are read through its parent.
  bool is_partition = false;
  // Takes the place of its label.
  std::string alias;
  // An unlogged table is not replicated, so on a standby it has no rows to read.
  bool is_unlogged = false;
  bool is_on_standby = false;

  std::string qualified() const { return schema + "." + name; }
  // The name in reports, by which it pairs with the other side's table.
  std::string label() const {
    return !alias.empty() ? alias : on_default_path ? name : qualified();
  }
  // Quoted, for use in a query.
  std::string sql() const;

  bool operator==(const TableName&) const = default;
};

// The table with this label or qualified name, or else the one that differs only in letter case.
absl::StatusOr<TableName> FindTable(std::span<const TableName> tables, std::string_view name);

// Whether it has one of the shell's * ? and [].
bool IsPattern(std::string_view name);

// The tables that `included` names, and the user tables whose label or qualified name fits one of
// its patterns and none of `excluded`.
std::vector<TableName> SelectTables(std::span<const TableName> tables,
                                    std::span<const std::string> included,
                                    std::span<const std::string> excluded);

struct TablePair {
  std::string label;
  // "source" or "target" if that side has no such table; otherwise empty.
  std::string lacking;

  // A failure if a side lacks the table.
  absl::Status status() const;
};

// Pairs the labels of two sides one to one, in order: by their spelling, or else in another letter
// case where that leaves no choice.
std::vector<TablePair> PairTables(std::span<const std::string> source,
                                  std::span<const std::string> target);

}  // namespace reckon
