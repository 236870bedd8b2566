#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"

namespace reckon {

// How a file keeps delimiters and line ends inside its cells.
enum class Escape { kUnknown, kQuote, kBackslash };

// What the user says about how a table is to be read.
struct Reading {
  // SQL: a condition on its rows, and a query that takes its place.
  std::string filter;
  std::string query;

  // Of a file. Its header is the first line that holds these columns.
  std::vector<std::string> header_columns;
  // The other side's columns, if that is a database. These are names even if they look like data.
  std::vector<std::string> known_columns;
  // The columns of a file that has no header.
  std::vector<std::string> columns;
  // Zero to find it in the file.
  char delimiter = 0;
  Escape escape = Escape::kUnknown;
  // For one without a byte-order mark. Empty for UTF-8.
  std::string encoding;
  // A cell without quotes that holds this is NULL.
  std::string null_text;
  // Against another file, empty cells are empty, and line ends within cells are those of the file.
  bool against_file = false;

  // Columns, by their index in the table, whose verbatim values follow each row and its version.
  // A NULL then stands for a version that there is not.
  std::vector<size_t> verbatim;

  bool operator==(const Reading&) const = default;
};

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
  Reading reading;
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
  // What follows FROM: the table or its query as `t`, and a WHERE clause to which more can be
  // added.
  std::string RowsSql() const;
  std::string RowsSql(const std::string& table) const;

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
