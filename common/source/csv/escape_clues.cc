#include "common/source/csv/escape_clues.h"

#include "common/source/csv/escapes.h"

namespace reckon::csv {
namespace {

absl::Status TwoReadings(Sighting sighting, std::string_view doubt) {
  return Fail(Reason::kAmbiguousValue,
              "line {}: {}; give --escape backslash for a file from PostgreSQL's COPY or from "
              "mysql, --escape quote for one from a spreadsheet or in CSV format, or --escape none "
              "for one from sqlite3 (escape in a config)",
              sighting.line(), doubt);
}

// A program that quotes only where it has to would not have quoted this.
bool IsQuotedNeedlessly(const Cell& cell, char delimiter) {
  return cell.quoted && !cell.text.empty() &&
         cell.text.find_first_of(delimiter == '|' ? "\"|\r\n" : "\"\t\r\n,;") ==
             std::string_view::npos;
}

// A file of one column shows no delimiter.
bool HasDelimiterOfEscapes(const Header& header, const ReadOptions& reading) {
  return header.dialect.delimiter == '\t' || header.dialect.delimiter == '|' ||
         (header.columns.size() == 1 && reading.delimiter == 0);
}

// Few values hold these, while most files with escapes do.
bool HasTellingEscape(std::string_view text) {
  return text == kEscapedNull || text.find("\\\\") != std::string_view::npos ||
         text.ends_with('\\') || text.find("\\\n") != std::string_view::npos;
}

bool IsDialectOpen(const Header& header, const ReadOptions& reading) {
  return reading.escape == Escape::kUnknown && !header.has_quotes;
}

}  // namespace

EscapeClues::EscapeClues(const Header& header, const ReadOptions& reading)
    : reading_(&reading),
      is_bare_(header.dialect.is_bare),
      delimiter_(header.dialect.delimiter),
      is_likely_csv_(!HasDelimiterOfEscapes(header, reading)),
      // INTO OUTFILE and COPY can be given any delimiter, and write no header.
      may_escape_(IsDialectOpen(header, reading) && (!is_likely_csv_ || !reading.columns.empty())),
      may_be_bare_(IsDialectOpen(header, reading) && delimiter_ == '|') {}

void EscapeClues::NoteEach(std::span<const Cell> cells, LineNumber line) {
  // The cells of a record lie in one piece of text, which is quicker to search than each of them.
  const std::string_view record(cells.front().text.begin(), cells.back().text.end());
  const bool has_backslash = record.find('\\') != std::string_view::npos;
  for (const Cell& cell : cells) {
    if (is_likely_csv_) {
      // Those programs do not double a quote.
      if (!cell.is_literal && cell.text.find("\"\"") != std::string_view::npos) may_escape_ = false;
    } else if (delimiter_ != ',' && !quotes_ && IsQuotedNeedlessly(cell, delimiter_)) {
      quotes_.Note(line);
    }
    if (!has_backslash || cell.text.find('\\') == std::string_view::npos ||
        cell.text == reading_->null_text)
      continue;
    // A backslash at the end of a cell may be escaping the delimiter or line end that follows it.
    may_escape_ = may_escape_ &&
                  (IsWellEscaped(cell.text) || IsWellEscaped(std::string(cell.text) + delimiter_));
    if (!is_likely_csv_ || HasTellingEscape(cell.text)) backslash_.Note(line);
  }
}

void EscapeClues::NoteWritten(const Cell& cell, bool may_be_empty_text, LineNumber line) {
  const bool is_open = may_be_bare_ || (may_escape_ && delimiter_ == '\t');
  if (!is_open) return;
  if (cell.quoted) return quotes_.Note(line);
  // Between pipes, each empty cell carries its own doubt.
  const bool may_be_null =
      cell.text == "NULL" || (cell.text.empty() && may_be_empty_text && !may_be_bare_);
  if (may_be_null && reading_->null_text.empty()) null_.Note(line);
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
        "line {}: the quotes around a cell may be part of the value; give --escape none if they "
        "are, as from sqlite3, or else --escape quote (escape in a config)",
        quotes_.line());
  }
  if (may_escape_ && quotes_)
    return TwoReadings(quotes_, "the quotes around a cell may be part of the value");
  if (may_escape_ && null_)
    return TwoReadings(null_, "a cell that is empty or says NULL may be NULL or text");
  return absl::OkStatus();
}

absl::Status EscapeClues::Advise(const absl::Status& failure) const {
  std::string message = MessageOf(failure);
  if (may_escape_)
    message += "; for a file from PostgreSQL's COPY or from mysql, give --escape backslash";
  if (may_be_bare_) message += "; for one from sqlite3, give --escape none";
  if (is_bare_) message += "; if a value has a delimiter or a line break, export with sqlite3 -csv";
  return MakeFailure(ReasonOf(failure), message);
}

}  // namespace reckon::csv
