#include "common/source/csv/row_parser.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "common/base/text.h"
#include "common/source/blank_cell.h"
#include "common/source/csv/escapes.h"
#include "common/source/file_options.h"

namespace reckon::csv {
namespace {

// Where these columns are among a record's cells.
std::vector<size_t> PlacesOf(std::span<const size_t> columns, const Header& header) {
  const size_t own = header.schema.columns.size() - header.folder_values.size();
  std::vector<size_t> places;
  places.reserve(columns.size());
  for (const size_t column : columns) {
    const size_t place = std::ranges::find(header.columns, column) - header.columns.begin();
    places.push_back(column < own ? place : header.columns.size() + column - own);
  }
  return places;
}

// Those of the layout's `places` whose cells are the file's own, and are compared as this kind.
std::vector<size_t> PlacesOfKind(Kind kind, const Header& header, const Layout& layout,
                                 std::span<const size_t> places) {
  const Schema& schema = layout.schema();
  const std::vector<size_t> order = schema.EncodingOrder();
  std::vector<size_t> found;
  for (size_t i = 0; i < order.size(); ++i) {
    if (schema.columns[order[i]].type == Type{kind} && places[i] < header.columns.size())
      found.push_back(places[i]);
  }
  return found;
}

// Between two files, all empty cells are empty text.
bool IsEmptyNull(const Header& header, const ReadOptions& reading) {
  if (reading.against_file) return false;
  return reading.null_text.empty() ? !header.dialect.backslashes : reading.null_text == kEmptyCell;
}

// What stands for LF within a quoted cell. One file's line ends may have been converted along with
// those in its cells. Or they may not, so the other file has to be read likewise.
std::string_view LineEndInCells(const Header& header, const ReadOptions& reading) {
  if (!reading.against_file) return "";
  const bool takes_other = header.line_end.empty() || reading.other_line_end == "\r";
  return takes_other ? reading.other_line_end : header.line_end;
}

absl::Status CheckEncodingOfEach(std::span<const Cell> cells, LineNumber line) {
  const auto is_text = [](const Cell& cell) { return CheckEncoding(cell.text, 0).ok(); };
  const auto bad = std::ranges::find_if_not(cells, is_text);
  return bad == cells.end() ? absl::OkStatus() : CheckEncoding(bad->text, line());
}

// Between two files, NULL is spelled as an empty cell is.
Cell CellOf(const std::optional<std::string>& folder_value, const ReadOptions& reading) {
  if (folder_value) return {.text = *folder_value, .quoted = folder_value->empty()};
  const bool names_null = !reading.null_text.empty() && reading.null_text != kEmptyCell;
  if (reading.against_file && !names_null) return {.text = ""};
  return {.text = kEscapedNull, .is_literal = false};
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
  return AtLine(
      first_line + CountLineEnds(text.substr(0, start)),
      Fail(Reason::kBadInput,
           "it is not UTF-8 text, or holds a zero byte; name its encoding with "
           "--encoding (encoding in a config), or for blobs from mysql give --escape backslash"));
}

RowParser::RowParser(const Header& header, std::string_view start, const RowRequest& request,
                     const KeySet* only)
    : header_(header),
      only_(only),
      key_width_(request.layout.key_width()),
      reading_(request.table.options),
      empty_is_null_(IsEmptyNull(header, reading_)),
      rows_may_be_empty_(key_width_ == 0 && empty_is_null_),
      doubts_(request.verbatim.empty() ? EmptyCellDoubts() : FindDoubts(header, reading_, start)),
      places_(PlacesOf(request.layout.read_order(), header)),
      verbatim_(PlacesOf(request.verbatim, header)),
      no_clues_{{header, reading_}, {request.layout, places_}} {
  const std::vector<size_t> texts = PlacesOfKind(Kind::kText, header, request.layout, places_);
  const std::vector<size_t> blobs = PlacesOfKind(Kind::kBytes, header, request.layout, places_);
  strings_.insert(texts.begin(), texts.end());
  strings_.insert(blobs.begin(), blobs.end());
  // In an encoding other than UTF-8, the bytes would have been converted.
  if (header.dialect.backslashes && reading_.encoding.empty()) blobs_ = blobs;
  for (size_t place = 0; place < header.columns.size(); ++place) {
    if (header.columns[place]) width_ = place + 1;
    if (!header.columns[place] && (place > 0 || !header.has_index)) unnamed_.push_back(place);
  }
  for (const std::optional<std::string>& value : header.folder_values)
    folder_cells_.push_back(CellOf(value, reading_));
}

absl::StatusOr<RowBatch> RowParser::Parse(std::string_view records, uint64_t first_line) {
  const absl::Status is_text = CheckEncoding(records, first_line);
  if (blobs_.empty()) RETURN_IF_ERROR(is_text);
  std::vector<std::string> blobs(blobs_.size());
  RowBatch rows;
  if (only_ == nullptr) rows.values().Room(records.size() + records.size() / 4);
  ByteWriter key;
  std::vector<Cell> cells;
  std::string scratch;
  Clues clues = no_clues_;
  std::optional<uint64_t> index;
  for (RecordReader reader(records, header_.dialect); !reader.done();) {
    const std::string_view before(records.data(), reader.offset());
    const auto line = [&] { return first_line + CountLineEnds(before); };
    if (const absl::Status read = reader.Read(cells); !read.ok())
      return AtLine(line(), clues.escapes.Advise(read));
    if (!IsOrdinary(cells)) {
      const absl::StatusOr<bool> is_row = CheckRecord(cells, index);
      if (!is_row.ok()) return AtLine(line(), clues.escapes.Advise(is_row.status()));
      if (!*is_row) continue;
    }
    clues.escapes.Note(cells, line);
    if (!blobs_.empty()) SpellBlobs(cells, blobs);
    if (!is_text.ok()) RETURN_IF_ERROR(CheckEncodingOfEach(cells, line));
    if (!folder_cells_.empty()) {
      cells.resize(header_.columns.size());
      cells.insert(cells.end(), folder_cells_.begin(), folder_cells_.end());
    }
    clues.spellings.Note(cells, line);
    if (only_ != nullptr) {
      if (!MayBeWanted(cells)) continue;
      key.Clear();
      WriteCells(cells, std::span(places_).first(key_width_), records, scratch, key);
      if (!only_->contains(key.view())) continue;
    }
    WriteCells(cells, places_, records, scratch, rows.values());
    if (!verbatim_.empty()) WriteVerbatim(cells, line, clues.escapes, scratch, rows.values());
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

SpellingClues RowParser::spellings() const {
  absl::MutexLock lock(&mutex_);
  return clues_.spellings;
}

inline bool RowParser::IsOrdinary(std::span<const Cell> cells) const {
  return cells.size() == width_ && unnamed_.empty() && !cells[0].text.empty() &&
         !header_.dialect.backslashes && !header_.has_index;
}

absl::StatusOr<bool> RowParser::CheckRecord(std::span<const Cell> cells,
                                            std::optional<uint64_t>& index) const {
  if (IsBlank(cells)) {
    if (!rows_may_be_empty_ || cells.size() != header_.columns.size()) return false;
    return Fail(Reason::kAmbiguousValue,
                "with no key, an empty row may be nothing or a row of NULLs; remove it, give "
                "--key, or export NULL as a word and name that with --null");
  }
  RETURN_IF_ERROR(CheckShape(cells));
  if (header_.dialect.backslashes) RETURN_IF_ERROR(CheckEscaped(cells));
  if (header_.has_index) RETURN_IF_ERROR(CheckIndex(cells[0], index));
  return true;
}

absl::Status RowParser::CheckIndex(const Cell& cell, std::optional<uint64_t>& last) const {
  uint64_t index = 0;
  const auto [end, error] = std::from_chars(cell.text.begin(), cell.text.end(), index);
  // Between files with no key, nothing else says that the column is not data. So it must count.
  const bool must_count = key_width_ == 0 && reading_.against_file && last.has_value();
  const bool fits = error == std::errc() && end == cell.text.end() &&
                    (!must_count || index == last.value_or(0) + 1);
  last = index;
  if (fits) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "its first column has no name, and does not just number the rows; name it in the "
              "header, or leave it out (index=False in pandas)");
}

absl::Status RowParser::CheckEscaped(std::span<const Cell> cells) const {
  for (const size_t place : places_) {
    if (place >= header_.columns.size()) continue;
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
  // Its folders give the row other values.
  if (!folder_cells_.empty() && cells.size() == header_.columns.size()) return false;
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
  if (cell.text.empty()) return empty_is_null_;
  return cell.text == reading_.null_text || (!cell.is_literal && cell.text == kEscapedNull);
}

inline bool RowParser::MayBeWanted(std::span<const Cell> cells) const {
  const Cell& first = cells[places_.front()];
  return !first.is_literal || only_->HasKeyStartingWith(first.text) || IsNull(first);
}

void RowParser::SpellBlobs(std::span<Cell> cells, std::vector<std::string>& spellings) const {
  for (size_t i = 0; i < blobs_.size(); ++i) {
    Cell& cell = cells[blobs_[i]];
    if (IsNull(cell)) continue;
    const std::string_view bytes = Content(cell, "", spellings[i]);
    // Hex and base64 are left to the conversion.
    const auto may_spell = [](char c) {
      return absl::ascii_isalnum(c) ||
             std::string_view("\\+/=-_\n").find(c) != std::string_view::npos;
    };
    if (std::ranges::all_of(bytes, may_spell)) continue;
    spellings[i] = "\\x" + Hex(bytes);
    cell = {.text = spellings[i]};
  }
}

void RowParser::WriteCell(const Cell& cell, std::string& scratch, ByteWriter& out) const {
  if (IsNull(cell)) return WriteNull(out);
  if (cell.is_literal) return WriteText(cell.text, out);
  WriteText(Content(cell, LineEndInCells(header_, reading_), scratch), out);
}

inline void RowParser::WriteCells(std::span<const Cell> cells, std::span<const size_t> places,
                                  std::string_view records, std::string& scratch,
                                  ByteWriter& out) const {
  // Most cells are short. To copy a fixed number of bytes takes two moves, and no call or branch.
  constexpr size_t kShortBytes = 32;
  const size_t room = places.size() * (2 + kShortBytes);
  const size_t null_bytes = reading_.null_text.size();
  const auto first = reinterpret_cast<uintptr_t>(records.data());
  char* next = out.Room(room);
  for (const size_t place : places) {
    const Cell& cell = cells[place];
    const std::string_view text = cell.text;
    const size_t offset = reinterpret_cast<uintptr_t>(text.data()) - first;
    if (cell.is_literal && !text.empty() && text.size() <= kShortBytes &&
        text.size() != null_bytes && offset < records.size() &&
        records.size() - offset >= kShortBytes) {
      next[0] = static_cast<char>(Tag::kText);
      next[1] = static_cast<char>(text.size());
      std::memcpy(next + 2, text.data(), kShortBytes);
      next += 2 + text.size();
    } else {
      out.EndAt(next);
      WriteCell(cell, scratch, out);
      next = out.Room(room);
    }
  }
  out.EndAt(next);
}

void RowParser::WriteVerbatim(std::span<const Cell> cells, LineNumber line, EscapeClues& clues,
                              std::string& scratch, ByteWriter& out) const {
  WriteNull(out);
  for (const size_t place : verbatim_) {
    const Cell& cell = cells[place];
    const bool is_string = strings_.contains(place);
    if (place < header_.columns.size()) clues.NoteWritten(cell, is_string, line);
    if (!is_string || !doubts_.Covers(cell)) {
      WriteCell(cell, scratch, out);
    } else {
      WriteValue(doubts_.are_even && cell.text.empty() ? kUnknownBlank : kLikelyBlank, out);
    }
  }
}

}  // namespace reckon::csv
