#include "common/row/blob_cells.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"

namespace reckon {
namespace {

// One escape alone, such as \x00, reads the same either way.
constexpr size_t kEscapeBytes = 4;

bool DuckDbEscapes(char byte) {
  return !absl::ascii_isprint(byte) || byte == '\\' || byte == '\'' || byte == '"';
}

bool IsHex(std::string_view cell) {
  return cell.starts_with("\\x") && cell.size() % 2 == 0 &&
         std::ranges::all_of(cell.substr(2), absl::ascii_isxdigit);
}

// Takes a cell in hex. DuckDB's escapes are in upper case.
bool BeginsWithEscape(std::string_view cell) {
  const std::string_view digits = cell.substr(2, 2);
  return !digits.empty() && std::ranges::none_of(digits, absl::ascii_islower) &&
         DuckDbEscapes(FromHex(digits).value_or(" ").front());
}

absl::Status TwoReadings() {
  return Fail(Reason::kAmbiguousValue,
              R"(a cell such as \x00ff may be two bytes in hex or, from DuckDB, a zero and "ff"; )"
              R"(export the table as Parquet, or the column as '\x' || hex(COLUMN))");
}

Value ValueAt(std::string_view row, size_t place) {
  return FirstValue(row.substr(LeadingValues(row, place).size()));
}

}  // namespace

absl::Status CheckNotEscaped(Value read, Value other) {
  const bool is_other_reading = read.tag == Tag::kBytes && other.tag == Tag::kBytes &&
                                read.payload.size() > 1 && DuckDbEscapes(read.payload.front()) &&
                                other.payload.starts_with(read.payload.front()) &&
                                FromHex(other.payload.substr(1)) == read.payload.substr(1);
  return is_other_reading ? TwoReadings() : absl::OkStatus();
}

BlobCells::BlobCells(const Layout& layout) : layout_(layout) {
  for (size_t place = 0; place < layout.read_order().size(); ++place) {
    const Conversion* const conversion = layout.conversion(place);
    if (conversion != nullptr && conversion->check_certain != nullptr &&
        layout.model(place).column.type == Type{Kind::kBytes})
      columns_.emplace_back().place = place;
  }
}

void BlobCells::Note(std::string_view row) {
  for (Watched& column : columns_) {
    if (column.has_hex) continue;
    const Value cell = ValueAt(row, column.place);
    // Programs that write hex may leave a blob of no bytes empty.
    if (cell.tag != Tag::kText || cell.payload.empty()) continue;
    if (!IsHex(cell.payload)) {
      column.has_other = true;
    } else if (!BeginsWithEscape(cell.payload)) {
      column.has_hex = true;
    } else if (cell.payload.size() > kEscapeBytes) {
      column.has_either = true;
    }
  }
}

absl::Status BlobCells::Check() const {
  for (const Watched& column : columns_) {
    if (column.has_either && column.has_other && !column.has_hex)
      return InColumn(column, TwoReadings());
  }
  return absl::OkStatus();
}

absl::Status BlobCells::CheckAgainst(std::string_view row, std::string_view other) const {
  if (row.empty() || other.empty()) return absl::OkStatus();
  for (const Watched& column : columns_) {
    const size_t place = column.place;
    RETURN_IF_ERROR(InColumn(column, CheckNotEscaped(ValueAt(row, place), ValueAt(other, place))));
  }
  return absl::OkStatus();
}

absl::Status BlobCells::InColumn(const Watched& column, const absl::Status& status) const {
  const std::string& name = layout_.table().columns[layout_.read_order()[column.place]].name;
  return Within("column " + Quoted(name), status);
}

}  // namespace reckon
