#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/row/layout.h"
#include "common/source/csv/records.h"
#include "common/source/csv/sighting.h"

namespace reckon::csv {

// Values are converted one at a time, but a column has one decimal mark and one order of day and
// month throughout. This finds the columns that would be read partly one way and partly the other.
// The layout must outlive it. Not thread-safe.
class SpellingClues {
 public:
  // `places` are those of the layout's read_order() among a record's cells.
  SpellingClues(const Layout& layout, std::span<const size_t> places);

  // Takes each record.
  void Note(std::span<const Cell> cells, LineNumber line) {
    for (NumberColumn& column : numbers_) column.Note(cells[column.place].text, line);
    for (DateColumn& column : dates_) column.Note(cells[column.place].text, line);
  }
  // Takes those of another part of the file.
  void Merge(const SpellingClues& other);

  // Once the whole file has been noted: fails if a column would be read both ways.
  absl::Status Check() const;

 private:
  struct NumberColumn {
    size_t place = 0;
    const std::string* name = nullptr;
    // Numbers such as 1.5, such as 1,5, and such as 1.234, whose point may be between thousands.
    Sighting point;
    Sighting comma;
    Sighting either;

    void Note(std::string_view text, LineNumber line);
    absl::Status Check(char stated_mark) const;
  };

  struct DateColumn {
    size_t place = 0;
    const std::string* name = nullptr;
    // Dates such as 24/03/2030, and such as 03/24/2030.
    Sighting day_first;
    Sighting month_first;

    void Note(std::string_view text, LineNumber line);
    absl::Status Check() const;
  };

  char stated_mark_;
  std::vector<NumberColumn> numbers_;
  std::vector<DateColumn> dates_;
};

}  // namespace reckon::csv
