#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/row/layout.h"
#include "common/source/table_name.h"

namespace reckon {

// How a file keeps delimiters and line ends inside its cells. With kNone it neither quotes nor
// escapes, so each character of a cell is part of its value.
enum class Escape { kUnknown, kQuote, kBackslash, kNone };

// Which rows of a table count, and how a file's text is split into them.
struct ReadOptions {
  // SQL: a condition on the rows, and a query that takes the table's place.
  std::string filter;
  std::string query;

  // The rest is for files. The header is the first line that holds these columns.
  std::vector<std::string> header_columns;
  // The other side's columns, if that is a database. These are names even if they look like data.
  std::vector<std::string> known_columns;
  // The columns of a file that has no header.
  std::vector<std::string> columns;
  // Zero to find it in the file.
  char delimiter = 0;
  Escape escape = Escape::kUnknown;
  // For a file without a byte-order mark. Empty for UTF-8.
  std::string encoding;
  // A cell without quotes that holds this is NULL.
  std::string null_text;
  // The other side is a file. A file then reads an empty cell as empty text and not as NULL, and a
  // line end within a cell as the file's own.
  bool against_file = false;
  // That file's TableInfo::line_end, if it is at hand, so that both files read their cells alike.
  std::string other_line_end;
  // The process's memory budget, to which a format's library is held. Zero if it is not known.
  uint64_t memory_bytes = 0;

  bool operator==(const ReadOptions&) const = default;
};

// A table as the user wants it compared.
struct TableView {
  TableName name;
  ReadOptions options;

  bool is_query() const { return !options.query.empty(); }
  // What follows FROM: the table or its query as `t`, and a WHERE clause to which more can be
  // added. The second takes the table's name as another dialect quotes it.
  std::string RowsSql() const { return RowsSql(name.sql()); }
  std::string RowsSql(const std::string& quoted_name) const;

  bool operator==(const TableView&) const = default;
};

// What a read is to deliver of each row. DeliveredRow takes such a row apart again. It only refers
// to what it is given.
struct RowRequest {
  const TableView& table;
  const Layout& layout;
  // Add the row's version, where the table has them.
  bool with_versions = false;
  // Add these columns, by their index in the table, in a form that can be written back without
  // loss. It needs `with_versions`.
  std::span<const size_t> verbatim;
};

}  // namespace reckon
