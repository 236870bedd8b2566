// The grammar of a delimited file, in its three dialects. No I/O.
//
// In CSV, a quote opens a field only at its start, and is otherwise just a character. A line ends
// in LF, CR or both. With backslashes, a quote is always just a character, and so is CR, which
// mysql does not escape; a backslash takes the meaning from a delimiter or LF that follows it. In
// bare text, as sqlite3 prints it, not even a backslash has a meaning.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>
#include <vector>

#include "common/source/csv/marks.h"

namespace reckon::csv {

struct Dialect {
  char delimiter = ',';
  // At most one of these holds. With neither it is CSV.
  bool backslashes = false;
  bool is_bare = false;
  // Not for CSV: a CR before LF is part of the line end.
  bool crlf = false;

  bool has_quotes() const { return !backslashes && !is_bare; }
};

struct Cell {
  // Within any quotes. A quote in it is still doubled.
  std::string_view text;
  bool quoted = false;
  // Its text is its content. It is not with an escape, a doubled quote, or a CR within quotes.
  bool is_literal = true;
};

class RecordReader {
 public:
  RecordReader(std::string_view text, Dialect dialect);
  RecordReader(const RecordReader&) = delete;

  // Takes one record and its line end. Not to be called after the last, or after a failure.
  absl::Status Read(std::vector<Cell>& cells);

  // Where the next record begins.
  size_t offset() const { return offset_; }
  bool done() const { return offset_ == text_.size(); }

 private:
  absl::Status ReadWithoutQuotes(std::vector<Cell>& cells);

  std::string_view text_;
  Dialect dialect_;
  std::vector<uint64_t> found_;
  MarkCursor marks_{found_};
  size_t offset_ = 0;
};

// The length of the whole records at the start of `text`, of which more is to come.
size_t WholeRecordBytes(std::string_view text, Dialect dialect);

// The cell's content, in `scratch` if need be. Within quotes, each `line_end` becomes LF, unless
// that is empty. Where it is CR, a CRLF becomes one LF as well.
std::string_view Content(const Cell& cell, std::string_view line_end, std::string& scratch);

}  // namespace reckon::csv
