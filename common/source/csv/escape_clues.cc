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
bool IsQuotedNeedlessly(const Cell& cell, char delimiter) {
  return cell.quoted && !cell.text.empty() &&
         cell.text.find_first_of(delimiter == '|' ? "\"|\r\n" : "\"\t\r\n,;") ==
             std::string_view::npos;
}

bool IsDialectOpen(const Header& header, const ReadOptions& reading) {
  return reading.escape == Escape::kUnknown && !header.has_quotes;
}

}  // namespace

EscapeClues::EscapeClues(const Header& header, const ReadOptions& reading)
    : reading_(&reading),
      delimiter_(header.dialect.delimiter),
      // A file of one column shows no delimiter.
      may_escape_(IsDialectOpen(header, reading) &&
                  (delimiter_ == '\t' || delimiter_ == '|' ||
                   (header.columns.size() == 1 && reading.delimiter == 0))),
      may_be_bare_(IsDialectOpen(header, reading) && delimiter_ == '|'),
      may_confuse_null_(may_be_bare_ || (header.has_index && reading.escape == Escape::kUnknown)) {}

void EscapeClues::NoteEach(std::span<const Cell> cells, LineNumber line) {
  // The cells of a record lie in one piece of text, which is quicker to search than each of them.
  const std::string_view record(cells.front().text.begin(), cells.back().text.end());
  const bool has_backslash = record.find('\\') != std::string_view::npos;
  for (const Cell& cell : cells) {
    if (delimiter_ != ',' && !quotes_ && IsQuotedNeedlessly(cell, delimiter_)) quotes_.Note(line);
    if (!has_backslash || cell.text.find('\\') == std::string_view::npos ||
        cell.text == reading_->null_text)
      continue;
    // A backslash at the end of a cell may be escaping the delimiter or line end that follows it.
    may_escape_ = may_escape_ &&
                  (IsWellEscaped(cell.text) || IsWellEscaped(std::string(cell.text) + delimiter_));
    backslash_.Note(line);
  }
}

void EscapeClues::NoteWritten(std::span<const Cell> cells, std::span<const size_t> places,
                              LineNumber line) {
  const bool is_open = may_be_bare_ || (may_escape_ && delimiter_ == '\t');
  if (!is_open && !may_confuse_null_) return;
  for (const size_t place : places) {
    if (place >= cells.size()) continue;
    const Cell& cell = cells[place];
    if (cell.quoted) {
      if (is_open) quotes_.Note(line);
    } else if (reading_->null_text.empty() &&
               (cell.text.empty() || (is_open && cell.text == "NULL"))) {
      null_.Note(line);
    }
  }
}

void EscapeClues::Merge(const EscapeClues& other) {
  may_escape_ = may_escape_ && other.may_escape_;
  backslash_.Merge(other.backslash_);
  quotes_.Merge(other.quotes_);
  null_.Merge(other.null_);
}

absl::Status EscapeClues::Check() const {
  if (may_escape_ && backslash_)
    return TwoReadings(backslash_, "a backslash may be an escape or part of the value");
  if (may_be_bare_ && quotes_) {
    return Fail(
        Reason::kAmbiguousValue,
        "line {}: the quotes around a cell may be part of the value, as from sqlite3; "
        "export with `sqlite3 -csv`, or give --escape quote if they are not (escape in a config)",
        quotes_.line());
  }
  if (may_escape_ && quotes_)
    return TwoReadings(quotes_, "the quotes around a cell may be part of the value");
  if (may_confuse_null_ && null_) {
    return Fail(
        Reason::kAmbiguousValue,
        "line {}: pandas and sqlite3 write NULL and empty text alike; export NULL as a word "
        "and name that with --null, or give --escape quote if every empty cell is NULL",
        null_.line());
  }
  if (may_escape_ && null_)
    return TwoReadings(null_, "a cell that is empty or says NULL may be NULL or text");
  return absl::OkStatus();
}

absl::Status EscapeClues::Advise(const absl::Status& failure) const {
  std::string message = MessageOf(failure);
  if (may_escape_)
    message += "; for a file from PostgreSQL's COPY or from mysql, give --escape backslash";
  if (may_be_bare_) message += "; from sqlite3, export with -csv, as it otherwise escapes nothing";
  return MakeFailure(ReasonOf(failure), message);
}

}  // namespace reckon::csv
