#include "common/source/csv/escape_clues.h"

#include "common/source/csv/escapes.h"

namespace reckon::csv {
namespace {

absl::Status TwoReadings(Sighting sighting, std::string_view doubt) {
  return Fail(Reason::kAmbiguousValue,
              "line {}: {}; give --escape backslash for a file from PostgreSQL's COPY or from "
              "mysql, or --escape quote for one from a spreadsheet or in CSV format (escape in a "
              "config)",
              sighting.line(), doubt);
}

// A program that quotes only where it has to would not have quoted this.
bool IsQuotedNeedlessly(const Cell& cell) {
  return cell.quoted && !cell.text.empty() &&
         cell.text.find_first_of("\"\t\r\n,;") == std::string_view::npos;
}

}  // namespace

EscapeClues::EscapeClues(const Header& header, const ReadOptions& reading)
    : reading_(&reading),
      has_tabs_(header.dialect.delimiter == '\t'),
      // A file of one column shows no delimiter.
      is_open_(reading.escape == Escape::kUnknown && !header.has_quotes &&
               (has_tabs_ || (header.columns.size() == 1 && reading.delimiter == 0))) {}

void EscapeClues::NoteEach(std::span<const Cell> cells, LineNumber line) {
  // The cells of a record lie in one piece of text, which is quicker to search than each of them.
  const std::string_view record(cells.front().text.begin(), cells.back().text.end());
  const bool has_backslash = record.find('\\') != std::string_view::npos;
  for (const Cell& cell : cells) {
    if (has_tabs_ && !quotes_ && IsQuotedNeedlessly(cell)) quotes_.Note(line);
    if (!has_backslash || cell.text.find('\\') == std::string_view::npos ||
        cell.text == reading_->null_text)
      continue;
    // A backslash at the end of a cell may be escaping the tab or line end that follows it.
    is_open_ =
        is_open_ && (IsWellEscaped(cell.text) || IsWellEscaped(std::string(cell.text) + '\t'));
    backslash_.Note(line);
  }
}

void EscapeClues::NoteWritten(std::span<const Cell> cells, std::span<const size_t> places,
                              LineNumber line) {
  if (!is_open_ || !has_tabs_) return;
  for (const size_t place : places) {
    const Cell& cell = cells[place];
    if (cell.quoted) {
      quotes_.Note(line);
    } else if (reading_->null_text.empty() && (cell.text.empty() || cell.text == "NULL")) {
      null_.Note(line);
    }
  }
}

void EscapeClues::Merge(const EscapeClues& other) {
  is_open_ = is_open_ && other.is_open_;
  backslash_.Merge(other.backslash_);
  quotes_.Merge(other.quotes_);
  null_.Merge(other.null_);
}

absl::Status EscapeClues::Check() const {
  if (!is_open_) return absl::OkStatus();
  if (backslash_)
    return TwoReadings(backslash_, "a backslash may be an escape or part of the value");
  if (quotes_) return TwoReadings(quotes_, "the quotes around a cell may be part of the value");
  if (null_) return TwoReadings(null_, "a cell that is empty or says NULL may be NULL or text");
  return absl::OkStatus();
}

absl::Status EscapeClues::Advise(const absl::Status& failure) const {
  if (!is_open_) return failure;
  return Fail(ReasonOf(failure),
              "{}; for a file from PostgreSQL's COPY or from mysql, give --escape backslash",
              MessageOf(failure));
}

}  // namespace reckon::csv
