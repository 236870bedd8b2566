#include "common/source/sqlite/row_values.h"

#include <fmt/format.h>

#include <cmath>
#include <new>
#include <span>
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

[[gnu::always_inline]] inline void WriteStored(sqlite3_value* value, ByteWriter& out) {
  const auto write_bytes = [&](Tag tag, const void* bytes) {
    const auto size = static_cast<size_t>(sqlite3_value_bytes(value));
    WriteValue({tag, {static_cast<const char*>(bytes), size}}, out);
  };
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
      return WriteInteger(sqlite3_value_int64(value), out);
    case SQLITE_FLOAT:
      return WriteFloat(sqlite3_value_double(value), out);
    case SQLITE_TEXT:
      return write_bytes(Tag::kText, sqlite3_value_text(value));
    case SQLITE_BLOB:
      return write_bytes(Tag::kBytes, sqlite3_value_blob(value));
    default:
      return WriteNull(out);
  }
}

// No exception may pass through SQLite.
void AppendArguments(sqlite3_context* call, int count, sqlite3_value** arguments) try {
  RowBatch& rows = *static_cast<RowBatch*>(sqlite3_user_data(call));
  for (sqlite3_value* value : std::span(arguments, count)) WriteStored(value, rows.values());
  rows.EndRow();
  if (rows.full()) sqlite3_result_int(call, 1);
} catch (const std::bad_alloc&) {
  sqlite3_result_error_nomem(call);
}

}  // namespace

void AppendRow(sqlite3_stmt* statement, Widths widths, RowBatch& rows) {
  ByteWriter& out = rows.values();
  for (int i = 0; i < widths.row; ++i) {
    if (i == widths.stored) WriteNull(out);
    sqlite3_value* value = sqlite3_column_value(statement, i);
    if (i >= widths.stored && sqlite3_value_type(value) == SQLITE_FLOAT) {
      WriteRealNumeral(sqlite3_value_double(value), out);
    } else {
      WriteStored(value, out);
    }
  }
  rows.EndRow();
}

bool RowFunction::CanTake(const RowRequest& request) {
  // The lowest limit that SQLite has had by default.
  constexpr size_t kMaxArguments = 100;
  return !request.table.is_query() && request.table.options.filter.empty() &&
         request.verbatim.empty() && request.layout.read_order().size() <= kMaxArguments;
}

// Should this fail, so does the statement that calls the function.
RowFunction::RowFunction(Connection& connection, RowBatch& rows) : handle_(connection.get()) {
  sqlite3_create_function(handle_, kName, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &rows,
                          AppendArguments, nullptr, nullptr);
}

RowFunction::~RowFunction() {
  sqlite3_create_function(handle_, kName, -1, SQLITE_UTF8, nullptr, nullptr, nullptr, nullptr);
}

}  // namespace reckon::sqlite
