#include "common/source/csv/header.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/names.h"
#include "common/source/csv/first_line.h"

namespace reckon::csv {
namespace {

constexpr int kMaxTitleLines = 100;
constexpr size_t kMaxColumns = 20'000;
// So many records are looked at to judge the first line.
constexpr size_t kSampleLines = 20;

constexpr std::string_view kNoHeaderAdvice =
    "if the file has no header, name its columns with --columns a,b,c (columns in a config)";

std::string NameIn(Cell cell) {
  std::string scratch;
  std::string name(Content(cell, "\r\n", scratch));
  absl::StrReplaceAll({{"\u00a0", " "}, {"\ufeff", ""}}, &name);
  absl::StripAsciiWhitespace(&name);
  // After a space, a quote did not open the cell.
  return !cell.quoted && name.size() > 2 && name.front() == '"' && name.back() == '"'
             ? name.substr(1, name.size() - 2)
             : name;
}

Line NamesIn(std::span<const Cell> cells) {
  Line names;
  std::ranges::transform(cells, std::back_inserter(names), NameIn);
  return names;
}

// Those that the file may have. The first is the one for a file of one column.
std::vector<Dialect> Dialects(std::string_view text, const ReadOptions& reading) {
  const bool backslashes = reading.escape == Escape::kBackslash;
  const bool is_bare = reading.escape == Escape::kNone;
  const bool crlf = text.substr(0, text.find('\n')).ends_with('\r');
  std::string delimiters = ",;\t|";
  if (backslashes) delimiters = "\t,;|";
  if (is_bare) delimiters = "|\t,;";
  if (reading.delimiter != 0) delimiters = reading.delimiter;
  std::vector<Dialect> dialects;
  for (const char delimiter : delimiters)
    dialects.push_back({delimiter, backslashes, is_bare, crlf});
  return dialects;
}

std::string DelimitersText(const ReadOptions& reading) {
  if (reading.delimiter != 0) return "between " + Quoted({&reading.delimiter, 1});
  return "between commas, semicolons, tabs or pipes (or else give --delimiter)";
}

// The first few records that are not empty, as far as they are well-formed.
std::vector<Line> Sample(std::string_view text, Dialect dialect) {
  std::vector<Line> lines;
  std::vector<Cell> cells;
  for (RecordReader reader(text, dialect);
       lines.size() < kSampleLines && !reader.done() && reader.Read(cells).ok();) {
    if (cells.size() > 1 || !cells[0].text.empty()) lines.push_back(NamesIn(cells));
  }
  return lines;
}

Header HeaderOf(Dialect dialect, const Line& names) {
  Header header{.dialect = dialect};
  for (const std::string& name : names) {
    header.columns.push_back(name.empty() ? std::nullopt
                                          : std::optional(header.schema.columns.size()));
    if (!name.empty()) header.schema.columns.push_back({name});
  }
  for (Column& column : header.schema.columns) column.may_group_by_point = dialect.delimiter == ';';
  return header;
}

// The cells in sorted order, with the case and the spaces that names lose.
std::string SpellingOf(std::span<const Cell> cells) {
  Line spellings;
  std::string scratch;
  for (const Cell& cell : cells) {
    if (!cell.text.empty()) spellings.push_back(Quoted(Content(cell, "\r\n", scratch)));
  }
  std::ranges::sort(spellings);
  return fmt::format("{}", fmt::join(spellings, ", "));
}

// The line at `start` as a header, under the best delimiter. It may have no columns.
Header ReadLine(std::string_view text, size_t start, std::span<const Dialect> dialects,
                std::span<const std::string> wanted) {
  Header best;
  std::vector<Cell> cells;
  for (const Dialect dialect : dialects) {
    RecordReader reader(text.substr(start), dialect);
    if (!reader.Read(cells).ok() || cells.size() > kMaxColumns) continue;
    Header header = HeaderOf(dialect, NamesIn(cells));
    header.has_quotes = std::ranges::any_of(cells, &Cell::quoted);
    header.is_all_quoted = std::ranges::all_of(cells, &Cell::quoted);
    header.start = start;
    header.end = start + reader.offset();
    header.schema.rules = SpellingOf(cells);
    header.has_index = cells.size() > 1 && !header.columns[0] && header.columns[1] &&
                       BeginWithIndex(Sample(text.substr(header.end), dialect));
    const bool holds_all = std::ranges::all_of(wanted, [&](const std::string& name) {
      return std::ranges::any_of(header.schema.columns, [&](const Column& column) {
        return Unstyled(column.name) == Unstyled(name);
      });
    });
    const auto size = [](const Header& each) {
      return std::pair(each.schema.columns.size(), each.columns.size());
    };
    if (holds_all && size(header) > size(best)) best = std::move(header);
  }
  return best;
}

// The start of the next line that is not empty.
size_t NextLine(std::string_view text, size_t start) {
  return std::min(text.find_first_not_of("\r\n", text.find_first_of("\r\n", start)), text.size());
}

// Of the line that `text` ends with. It is empty for LF, which needs no replacing.
std::string LineEndOf(std::string_view text) {
  if (text.ends_with("\r\n")) return "\r\n";
  return text.ends_with('\r') ? "\r" : "";
}

std::optional<std::string> RepeatedName(const Schema& schema) {
  std::vector<std::string> names = schema.MatchNames();
  std::ranges::sort(names);
  const auto repeated = std::ranges::adjacent_find(names);
  return repeated == names.end() ? std::nullopt : std::optional(*repeated);
}

// A row that was taken for the header would go uncompared, since names pair in any case and order.
bool MayBeData(const Header& header, std::span<const Line> below, const ReadOptions& reading) {
  Line first;
  for (const std::optional<size_t> column : header.columns)
    first.push_back(column ? header.schema.columns[*column].name : "");
  const auto is_among = [&](size_t place, std::span<const std::string> names) {
    return std::ranges::count(names, Unstyled(first[place]), Unstyled) > 0;
  };
  bool has_data = false;
  for (size_t place = 0; place < first.size(); ++place) {
    // The name of a key column marks the header, unless it is such as "1".
    if (is_among(place, reading.header_columns) && !LooksLikeData(first, place, {})) return false;
    has_data =
        has_data || (LooksLikeData(first, place, below) && !is_among(place, reading.known_columns));
  }
  return has_data;
}

// psql and mysql draw tables for people, with spaces around each pipe that are no part of a value.
absl::Status CheckNotDrawn(std::string_view line, Dialect dialect, const ReadOptions& reading) {
  if (dialect.delimiter != '|' || reading.delimiter != 0) return absl::OkStatus();
  if (line.starts_with('|')) line.remove_prefix(1);
  if (line.ends_with('|')) line.remove_suffix(1);
  bool is_padded = false;
  for (size_t at = line.find('|'); at != std::string_view::npos; at = line.find('|', at + 1)) {
    is_padded = at > 0 && line.substr(at - 1).starts_with(" | ");
    if (!is_padded) break;
  }
  if (!is_padded) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "it looks like a table drawn with pipes and padded with spaces; export it as CSV, or "
              "give --delimiter '|' if the spaces are part of the values");
}

std::string_view FirstLineOf(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("\r\n"), text.size()));
  return text.substr(0, text.find_first_of("\r\n"));
}

absl::StatusOr<Header> Finish(Header header, std::string_view text, const ReadOptions& reading) {
  const std::string_view read = text.substr(0, header.end);
  header.line_end = LineEndOf(read);
  RETURN_IF_ERROR(CheckNotDrawn(FirstLineOf(text.substr(header.start)), header.dialect, reading));
  const uint64_t line = std::max<uint64_t>(CountLineEnds(read), 1);
  const std::vector<Line> below = Sample(text.substr(header.end), header.dialect);
  if (!reading.header_columns.empty() || HasColumnOfValues(below)) header.schema.rules.clear();
  // With no key or table to go by, numbers that do not count from the start may be data.
  if (header.has_index && reading.header_columns.empty() && reading.known_columns.empty())
    header.has_index = below[0][0] == "0" || below[0][0] == "1";
  if (MayBeData(header, below, reading)) {
    return Fail(Reason::kAmbiguousValue,
                "line {} looks like data and not like a header; {}; if that line is the header, "
                "name one of its columns with --key",
                line, kNoHeaderAdvice);
  }
  if (const std::optional<std::string> name = RepeatedName(header.schema))
    return Fail(Reason::kBadInput, "line {}: the header has {} twice", line, Quoted(*name));
  return header;
}

// The dialect under which the most of the first records have `width` cells, and nothing after them.
absl::StatusOr<Dialect> FindDialect(std::string_view text, size_t width,
                                    const ReadOptions& reading) {
  const std::vector<Dialect> dialects = Dialects(text, reading);
  if (width == 1 || dialects.size() == 1 || text.find_first_not_of("\r\n") == std::string::npos)
    return dialects.front();
  const auto fits = [width](const Line& line) {
    return line.size() >= width &&
           std::ranges::all_of(std::span(line).subspan(width), &std::string::empty);
  };
  std::vector<ptrdiff_t> fitting(dialects.size());
  std::ranges::transform(dialects, fitting.begin(), [&](Dialect dialect) {
    return std::ranges::count_if(Sample(text, dialect), fits);
  });
  const auto most = std::ranges::max_element(fitting);
  if (*most == 0) {
    return Fail(Reason::kBadInput,
                "--columns names {} columns, and its lines have not as many {}{}", width,
                DelimitersText(reading),
                reading.escape == Escape::kUnknown ? "; or it may need --escape" : "");
  }
  // The programs that do not quote each have their usual delimiter, which comes first.
  if (!dialects.front().has_quotes() && most == fitting.begin()) return dialects.front();
  if (std::ranges::count(fitting, *most) == 1) return dialects[most - fitting.begin()];
  return Fail(Reason::kAmbiguousValue,
              "more than one delimiter gives its lines {} cells; say which with --delimiter "
              "(delimiter in a config)",
              width);
}

absl::StatusOr<Header> StatedHeader(std::string_view text, const ReadOptions& reading) {
  ASSIGN_OR_RETURN(const Dialect dialect, FindDialect(text, reading.columns.size(), reading));
  RETURN_IF_ERROR(CheckNotDrawn(FirstLineOf(text), dialect, reading));
  Header header = HeaderOf(dialect, reading.columns);
  if (header.schema.columns.size() < reading.columns.size())
    return Fail(Reason::kBadInput, "--columns has an empty name");
  if (const std::optional<std::string> name = RepeatedName(header.schema))
    return Fail(Reason::kBadInput, "--columns has {} twice", Quoted(*name));
  const Header first = ReadLine(text, 0, {&dialect, 1}, {});
  if (std::ranges::is_permutation(first.schema.MatchNames(), header.schema.MatchNames())) {
    return Fail(Reason::kBadInput,
                "line 1 is a header, and --columns is for a file that has none; for the other side "
                "alone there are --source-columns and --target-columns");
  }
  header.line_end = LineEndOf(text.substr(0, first.end));
  return header;
}

}  // namespace

absl::StatusOr<Header> FindHeader(std::string_view text, const ReadOptions& reading) {
  if (!reading.columns.empty()) return StatedHeader(text, reading);
  const std::vector<std::string>& wanted = reading.header_columns;
  const std::vector<Dialect> dialects = Dialects(text, reading);
  size_t start = 0;
  for (int lines = 0; lines < kMaxTitleLines && start < text.size();
       ++lines, start = NextLine(text, start)) {
    Header header = ReadLine(text, start, dialects, wanted);
    if (header.schema.columns.empty()) continue;
    if (header.schema.columns.size() > 1 || header.has_index)
      return Finish(std::move(header), text, reading);
    // A title looks the same as a header of one column.
    const size_t next = NextLine(text, start);
    const size_t next_width = ReadLine(text, next, dialects, wanted).schema.columns.size();
    if (next_width > 1 && !wanted.empty()) continue;
    if (next_width > 1 &&
        next_width == ReadLine(text, NextLine(text, next), dialects, {}).columns.size()) {
      return Fail(Reason::kAmbiguousValue,
                  "line {} looks like a title; give --key, whose columns tell the header from it",
                  1 + CountLineEnds(text.substr(0, start)));
    }
    return Finish(std::move(header), text, reading);
  }
  if (wanted.empty()) return Fail(Reason::kBadInput, "it is empty; {}", kNoHeaderAdvice);
  return Fail(Reason::kBadInput, "none of its first {} lines is a header with {}, {}; {}",
              kMaxTitleLines, Quoted(fmt::format("{}", fmt::join(wanted, ", "))),
              DelimitersText(reading), kNoHeaderAdvice);
}

}  // namespace reckon::csv
