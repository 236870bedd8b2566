// CSV can tell NULL from empty text, by putting the text in quotes. But spreadsheets, pandas and
// plain sqlite3 write the two alike, so a repair must not put one in the other's place on their
// word.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "common/source/csv/escapes.h"
#include "common/source/csv/header.h"
#include "common/source/csv/records.h"

namespace reckon::csv {

// Which cells may stand for NULL as well as for text.
struct EmptyCellDoubts {
  bool unquoted = false;
  bool quoted = false;
  // Those that spell NULL as some other program does.
  bool words = false;
  // The file shows signs of pandas or sqlite3, so NULL is not even the likelier reading.
  bool are_even = false;

  bool Covers(const Cell& cell) const {
    if (cell.text.empty()) return cell.quoted ? quoted : unquoted;
    return words && !cell.quoted &&
           (cell.text == kEscapedNull || cell.text == "NULL" || cell.text == "NA");
  }
};

// Judges by `start`, the first of the file's records, of which the last may be cut off.
inline EmptyCellDoubts FindDoubts(const Header& header, const ReadOptions& reading,
                                  std::string_view start) {
  if (!reading.null_text.empty() || header.dialect.backslashes) return {};
  bool has_unquoted = false;
  bool has_quoted = false;
  std::vector<Cell> cells;
  for (RecordReader reader(start, header.dialect); !reader.done() && reader.Read(cells).ok();) {
    // The cells of an empty line, or those with no name, say nothing.
    if (cells.size() < header.columns.size()) continue;
    for (size_t place = 0; place < header.columns.size(); ++place) {
      if (header.columns[place] && cells[place].text.empty())
        (cells[place].quoted ? has_quoted : has_unquoted) = true;
    }
  }
  // A program that quotes all text, names included, may do so to NULL too.
  return {.unquoted = !has_quoted,
          .quoted = header.is_all_quoted && !has_unquoted,
          .words = !has_quoted || !has_unquoted,
          .are_even =
              header.dialect.is_bare || (reading.escape == Escape::kUnknown &&
                                         (header.has_index || header.dialect.delimiter == '|'))};
}

}  // namespace reckon::csv
