#include "common/source/sqlite/row_values.h"

#include <fmt/format.h>

#include <cmath>
#include <string>

#include "common/row/verbatim.h"

namespace reckon::sqlite {
namespace {

// It reads back as a REAL, even if it is whole.
[[gnu::cold]] void WriteRealNumeral(double real, ByteWriter& out) {
  const char* const infinity = real < 0 ? "-Infinity" : "Infinity";
  std::string text = std::isinf(real) ? infinity : fmt::format("{}", real);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  WriteValue({kNumeral, text}, out);
}

}  // namespace

void AppendRow(sqlite3_stmt* statement, Widths widths, RowBatch& rows) {
  ByteWriter& out = rows.values();
  for (int i = 0; i < widths.row; ++i) {
    if (i == widths.stored) WriteNull(out);
    sqlite3_value* value = sqlite3_column_value(statement, i);
    const auto write_bytes = [&](Tag tag, const void* bytes) {
      WriteValue(
          {tag, {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))}},
          out);
    };
    switch (sqlite3_value_type(value)) {
      case SQLITE_INTEGER:
        WriteInteger(sqlite3_value_int64(value), out);
        break;
      case SQLITE_FLOAT:
        i < widths.stored ? WriteFloat(sqlite3_value_double(value), out)
                          : WriteRealNumeral(sqlite3_value_double(value), out);
        break;
      case SQLITE_TEXT:
        write_bytes(Tag::kText, sqlite3_value_text(value));
        break;
      case SQLITE_BLOB:
        write_bytes(Tag::kBytes, sqlite3_value_blob(value));
        break;
      default:
        WriteNull(out);
    }
  }
  rows.EndRow();
}

}  // namespace reckon::sqlite
