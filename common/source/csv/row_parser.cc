#include "common/source/csv/row_parser.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/source/csv/escapes.h"

namespace reckon::csv {
namespace {

// Where these columns are among a record's cells.
std::vector<size_t> PlacesOf(std::span<const size_t> columns, const Header& header) {
  std::vector<size_t> places;
  for (const size_t column : columns)
    places.push_back(std::ranges::find(header.columns, column) - header.columns.begin());
  return places;
}

}  // namespace

absl::Status AtLine(uint64_t line, const absl::Status& status) {
  return Within(fmt::format("line {}", line), status);
}

absl::Status CheckEncoding(std::string_view text, uint64_t first_line) {
  const auto is_text = [](std::string_view part) {
    return part.find('\0') == std::string_view::npos && IsUtf8(part);
  };
  if (is_text(text)) return absl::OkStatus();
  size_t start = 0;
  while (is_text(text.substr(start, text.find_first_of("\r\n", start) - start)))
    start = text.find_first_of("\r\n", start) + 1;
  return AtLine(first_line + CountLineEnds(text.substr(0, start)),
                Fail(Reason::kBadInput,
                     "it is not UTF-8 text, or holds a zero byte; name its encoding with "
                     "--encoding (encoding in a config)"));
}

RowParser::RowParser(const Header& header, const RowRequest& request, const KeySet* only)
    : header_(header),
      only_(only),
      key_width_(request.layout.key_width()),
      reading_(request.table.options),
      rows_may_be_empty_(key_width_ == 0 && !reading_.against_file && reading_.null_text.empty() &&
                         !header.dialect.backslashes),
      places_(PlacesOf(request.layout.read_order(), header)),
      verbatim_(PlacesOf(request.verbatim, header)),
      no_clues_{{header, reading_}, {request.layout, places_}} {
  for (size_t place = 0; place < header.columns.size(); ++place) {
    if (header.columns[place]) width_ = place + 1;
    if (!header.columns[place]) unnamed_.push_back(place);
  }
}

absl::StatusOr<RowBatch> RowParser::Parse(std::string_view records, uint64_t first_line) {
  RETURN_IF_ERROR(CheckEncoding(records, first_line));
  RowBatch rows;
  if (only_ == nullptr) rows.values().Room(records.size() + records.size() / 4);
  ByteWriter key;
  std::vector<Cell> cells;
  std::string scratch;
  Clues clues = no_clues_;
  for (RecordReader reader(records, header_.dialect); !reader.done();) {
    const std::string_view before(records.data(), reader.offset());
    const auto line = [&] { return first_line + CountLineEnds(before); };
    absl::Status status = reader.Read(cells);
    if (status.ok() && IsBlank(cells)) {
      if (!rows_may_be_empty_ || cells.size() != header_.columns.size()) continue;
      status = Fail(Reason::kAmbiguousValue,
                    "with no key, an empty row may be nothing or a row of NULLs; remove it, give "
                    "--key, or export NULL as a word and name that with --null");
    }
    if (status.ok()) status = CheckShape(cells);
    if (status.ok() && header_.dialect.backslashes) status = CheckEscaped(cells);
    if (!status.ok()) return AtLine(line(), clues.escapes.Advise(status));
    clues.escapes.Note(cells, line);
    clues.spellings.Note(cells, line);
    if (only_ != nullptr) {
      key.Clear();
      for (size_t i = 0; i < key_width_; ++i) WriteCell(cells[places_[i]], scratch, key);
      if (!only_->contains(key.view())) continue;
    }
    for (const size_t place : places_) WriteCell(cells[place], scratch, rows.values());
    if (!verbatim_.empty()) {
      clues.escapes.NoteWritten(cells, verbatim_, line);
      WriteNull(rows.values());
      for (const size_t place : verbatim_) WriteCell(cells[place], scratch, rows.values());
    }
    rows.EndRow();
  }
  absl::MutexLock lock(&mutex_);
  clues_.escapes.Merge(clues.escapes);
  clues_.spellings.Merge(clues.spellings);
  return rows;
}

absl::Status RowParser::Finish() const {
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(clues_.escapes.Check());
  return clues_.spellings.Check();
}

absl::Status RowParser::CheckEscaped(std::span<const Cell> cells) const {
  for (const size_t place : places_) {
    const std::string_view text = cells[place].text;
    if (text == "NULL" && reading_.null_text.empty()) {
      return Fail(Reason::kAmbiguousValue,
                  "the word NULL is NULL from `mysql --batch`, and text from COPY or INTO OUTFILE; "
                  R"(give --null NULL for the first, or --null '\N' (null in a config))");
    }
    if (text.starts_with('"') && header_.dialect.delimiter != '\t') {
      return Fail(
          Reason::kAmbiguousValue,
          "a cell may be enclosed in quotes, which --escape backslash does not read; export "
          "it with tabs and without ENCLOSED BY");
    }
  }
  return absl::OkStatus();
}

bool RowParser::IsBlank(std::span<const Cell> cells) const {
  // The programs that escape with backslashes write no empty rows, but only rows of empty text.
  if (header_.dialect.backslashes) return width_ > 1 && cells.size() == 1 && cells[0].text.empty();
  if (cells.size() == 1 && !cells[0].quoted && width_ > 1)
    return cells[0].text.find_first_not_of(" \t\x1a") == std::string_view::npos;
  return std::ranges::all_of(cells, [this](const Cell& cell) {
    return cell.text.empty() && (!cell.quoted || width_ > 1);
  });
}

absl::Status RowParser::CheckShape(std::span<const Cell> cells) const {
  const auto is_filled = [&](size_t place) {
    return place < cells.size() && !cells[place].text.empty();
  };
  bool fits = cells.size() >= width_ && std::ranges::none_of(unnamed_, is_filled);
  for (size_t place = header_.columns.size(); place < cells.size(); ++place)
    fits = fits && !is_filled(place);
  if (fits) return absl::OkStatus();
  if (cells.size() == header_.columns.size())
    return Fail(Reason::kBadInput, "it has a value in a column that the header does not name");
  return Fail(Reason::kBadInput, "it has {} cell{}, and the header has {}", cells.size(),
              cells.size() == 1 ? "" : "s", header_.columns.size());
}

inline bool RowParser::IsNull(const Cell& cell) const {
  if (cell.quoted) return false;
  if (cell.text.empty())
    return reading_.null_text.empty() && !reading_.against_file && !header_.dialect.backslashes;
  return cell.text == reading_.null_text || (!cell.is_literal && cell.text == kEscapedNull);
}

inline void RowParser::WriteCell(const Cell& cell, std::string& scratch, ByteWriter& out) const {
  if (IsNull(cell)) return WriteNull(out);
  if (cell.is_literal) return WriteText(cell.text, out);
  WriteText(Content(cell, reading_.against_file ? std::string_view(header_.line_end) : "", scratch),
            out);
}

}  // namespace reckon::csv
