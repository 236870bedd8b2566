#include "common/source/csv/records.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cstring>

#include "common/base/status.h"
#include "common/source/csv/escapes.h"

namespace reckon::csv {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

// Zero if there is none.
size_t AfterLastLineEnd(std::string_view text) {
  return text.rend() - std::find_if(text.rbegin(), text.rend(), IsLineEnd);
}

// Takes the marks up to the one that closes a quote. Clears `is_literal` as Cell describes it.
inline size_t FindClosingQuote(std::string_view text, MarkCursor& marks, bool& is_literal) {
  for (size_t at = marks.Next(); at < text.size(); at = marks.Next()) {
    if (text[at] == '"') {
      if (at + 1 == text.size() || text[at + 1] != '"') return at;
      marks.Next();
    }
    if (text[at] == '"' || text[at] == '\r') is_literal = false;
  }
  return kNone;
}

// As WholeRecordBytes(), but it may pass over line ends before `from`.
size_t LastRecordEnd(std::string_view text, char delimiter, size_t from) {
  const std::vector<uint64_t> found = FindMarks(text, {'"', '"', '"', '"'});
  MarkCursor quotes(found);
  size_t whole = 0;
  bool is_literal = true;
  for (size_t start = 0;;) {
    size_t open = quotes.Next();
    while (open < text.size() && open > 0 && text[open - 1] != delimiter &&
           !IsLineEnd(text[open - 1]))
      open = quotes.Next();
    if (open >= from) {
      const size_t after_line_end = AfterLastLineEnd(text.substr(start, open - start));
      if (after_line_end > 0) whole = start + after_line_end;
    }
    const size_t close = open == text.size() ? kNone : FindClosingQuote(text, quotes, is_literal);
    if (close == kNone) return whole;
    start = close + 1;
  }
}

// Whether the end of whole lines is seen to be outside of quotes, without a look at all of them. A
// quote that follows ordinary text opens nothing, so the last one leaves none open.
bool EndsPlainly(std::string_view lines, char delimiter) {
  const void* const quote = memrchr(lines.data(), '"', lines.size());
  if (quote == nullptr) return true;
  if (quote == lines.data()) return false;
  const char before = static_cast<const char*>(quote)[-1];
  return before != delimiter && before != '"' && !IsLineEnd(before);
}

// As WholeRecordBytes(), with backslashes. An LF is escaped if an odd number of them come before
// it.
size_t LastEscapedRecordEnd(std::string_view text) {
  for (size_t end = text.rfind('\n'); end != kNone; end = text.rfind('\n')) {
    text = text.substr(0, end);
    if ((end - (text.find_last_not_of('\\') + 1)) % 2 == 0) return end + 1;
  }
  return 0;
}

std::array<char, 4> MarksOf(Dialect dialect) {
  if (dialect.backslashes) return {dialect.delimiter, '\\', '\n', '\n'};
  if (dialect.is_bare) return {dialect.delimiter, '\n', '\n', '\n'};
  return {dialect.delimiter, '"', '\n', '\r'};
}

}  // namespace

RecordReader::RecordReader(std::string_view text, Dialect dialect)
    : text_(text), dialect_(dialect), found_(FindMarks(text, MarksOf(dialect))) {}

absl::Status RecordReader::ReadWithoutQuotes(std::vector<Cell>& cells) {
  const auto at = [this](size_t place) { return place < text_.size() ? text_[place] : '\n'; };
  cells.clear();
  size_t end = 0;
  for (size_t start = offset_;; start = end + 1) {
    Cell& cell = cells.emplace_back();
    for (end = marks_.Next(); at(end) == '\\'; end = marks_.Next()) {
      cell.is_literal = false;
      if (end + 1 < text_.size() && std::ranges::count(MarksOf(dialect_), at(end + 1)) > 0)
        marks_.Next();
    }
    cell.text = text_.substr(start, end - start);
    const bool is_last = at(end) != dialect_.delimiter;
    if (is_last && dialect_.crlf && cell.text.ends_with('\r')) cell.text.remove_suffix(1);
    if (!cell.is_literal && !IsWellEscaped(cell.text)) {
      return Fail(Reason::kBadInput,
                  "a backslash begins no escape of COPY or mysql; if it is part of the value, give "
                  "--escape quote");
    }
    if (is_last) break;
  }
  offset_ = std::min(end + 1, text_.size());
  return absl::OkStatus();
}

absl::Status RecordReader::Read(std::vector<Cell>& cells) {
  if (!dialect_.has_quotes()) return ReadWithoutQuotes(cells);
  const std::string_view text = text_;
  const auto at = [text](size_t place) { return place < text.size() ? text[place] : '\n'; };
  // Copies can stay in registers. So can a place among the last record's cells, which are reused.
  const char delimiter = dialect_.delimiter;
  MarkCursor marks = marks_;
  std::span<Cell> unused = cells;
  size_t end = 0;
  for (size_t start = offset_;; start = end + 1) {
    if (unused.empty()) unused = {&cells.emplace_back(), 1};
    Cell& cell = unused.front();
    unused = unused.subspan(1);
    end = marks.Next();
    cell = {.text = {text.data() + start, end - start}};
    if (at(end) == delimiter) continue;
    if (end == start && at(end) == '"') {
      const size_t close = FindClosingQuote(text, marks, cell.is_literal);
      if (close == kNone)
        return Fail(Reason::kBadInput, "a quote is never closed; the file may be cut off");
      cell.text = {text.data() + start + 1, close - start - 1};
      cell.quoted = true;
      end = marks.Next();
      if (at(end) == '"' || (end > close + 1 && text.find_first_not_of(' ', close + 1) < end)) {
        return Fail(Reason::kBadInput,
                    "text follows a closing quote; within a cell, a quote is written twice");
      }
    } else {
      while (at(end) == '"') end = marks.Next();
      cell.text = {text.data() + start, end - start};
    }
    if (at(end) != delimiter) break;
  }
  cells.resize(cells.size() - unused.size());
  if (at(end) == '\r' && at(end + 1) == '\n') end = marks.Next();
  marks_ = marks;
  offset_ = std::min(end + 1, text.size());
  return absl::OkStatus();
}

size_t WholeRecordBytes(std::string_view text, Dialect dialect) {
  if (dialect.backslashes) return LastEscapedRecordEnd(text);
  if (dialect.is_bare) return text.rfind('\n') + 1;
  // Its LF may be yet to come.
  if (text.ends_with('\r')) text.remove_suffix(1);
  const std::string_view lines = text.substr(0, AfterLastLineEnd(text));
  if (lines.empty() || EndsPlainly(lines, dialect.delimiter)) return lines.size();
  // The last line end is usually near the end.
  const size_t tail = text.size() - text.size() / 16;
  const size_t whole = LastRecordEnd(text, dialect.delimiter, tail);
  return whole > 0 || tail == 0 ? whole : LastRecordEnd(text, dialect.delimiter, 0);
}

std::string_view Content(const Cell& cell, std::string_view line_end, std::string& scratch) {
  if (cell.is_literal) return cell.text;
  if (!cell.quoted) {
    Unescape(cell.text, scratch);
    return scratch;
  }
  scratch = cell.text;
  absl::StrReplaceAll({{"\"\"", "\""},
                       {line_end.empty() ? "" : "\r\n", "\n"},
                       {line_end == "\r" ? "\r" : "", "\n"}},
                      &scratch);
  return scratch;
}

}  // namespace reckon::csv
