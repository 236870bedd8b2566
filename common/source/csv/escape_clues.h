#pragma once

#include <span>

#include "common/source/csv/header.h"
#include "common/source/csv/sighting.h"

namespace reckon::csv {

// Text between tabs or pipes comes in several dialects. A spreadsheet quotes its cells and leaves
// NULL empty, COPY and mysql escape with backslashes and spell NULL as \N or NULL, and sqlite3 does
// neither. This finds the cells that would be misread if the file were of another dialect than it
// is read in. The reading must outlive it. Not thread-safe.
class EscapeClues {
 public:
  EscapeClues(const Header& header, const ReadOptions& reading);

  // Takes each record.
  void Note(std::span<const Cell> cells, LineNumber line) {
    if (may_escape_ || may_be_bare_) NoteEach(cells, line);
  }
  // Also takes the cells that a repair would write, where even a slight doubt counts.
  void NoteWritten(const Cell& cell, bool may_be_empty_text, LineNumber line);
  // Takes those of another part of the file.
  void Merge(const EscapeClues& other);

  // Once the whole file has been noted: fails if it has two readings.
  absl::Status Check() const;
  // Adds the way out to the failure of a record that the other dialect might read.
  absl::Status Advise(const absl::Status& failure) const;

 private:
  void NoteEach(std::span<const Cell> cells, LineNumber line);

  const ReadOptions* reading_;
  bool is_bare_;
  char delimiter_;
  // It has a delimiter such as the comma, so it takes more than any backslash to raise a doubt.
  bool is_likely_csv_;
  // The user has not said which dialect it is, and nothing so far has ruled out backslashes.
  bool may_escape_;
  // Nor has anything ruled out that quotes are part of the values, as from sqlite3.
  bool may_be_bare_;
  Sighting backslash_;
  Sighting quotes_;
  Sighting null_;
};

}  // namespace reckon::csv
