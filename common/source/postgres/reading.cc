#include "common/source/postgres/reading.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/row/verbatim.h"
#include "common/source/postgres/key_search.h"

namespace reckon::postgres {
namespace {

// The signature, no flags and no extension.
constexpr std::string_view kCopyHeader("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", 19);

// Packed as DeliveredRow::version() expects.
constexpr const char* kVersionSql =
    "t.xmin::pg_catalog.text::pg_catalog.int8 * 2 + (NOT t.xmax = 0)::pg_catalog.int4";

// Nothing if a key holds a NULL, which equals nothing in SQL.
std::optional<Connection::Parameters> KeyArrays(std::span<const std::string_view> keys,
                                                size_t width) {
  std::vector<std::vector<std::string>> columns(width);
  for (const std::string_view key : keys) {
    ByteReader in(key);
    for (std::vector<std::string>& column : columns) {
      const Value value = ReadValue(in);
      if (value.tag == Tag::kNull) return std::nullopt;
      column.push_back(SqlText(value));
    }
  }
  Connection::Parameters arrays;
  for (const std::vector<std::string>& column : columns) arrays.push_back(ArrayOf(column));
  return arrays;
}

void AddVerbatim(const ColumnAccess& column, std::vector<std::string>& expressions,
                 Selection& selection) {
  const Format format = column.format.format;
  const bool is_spelled =
      format == Format::kNumeric || format == Format::kFloat4 || format == Format::kFloat8;
  const bool as_text = column.format.array || KindOf(format) == Kind::kJson;
  expressions.push_back(is_spelled || as_text ? "(" + column.expression + ")::pg_catalog.text"
                                              : column.expression);
  selection.formats.push_back({as_text ? Format::kText : is_spelled ? Format::kNumeral : format});
}

}  // namespace

absl::StatusOr<Table> LockAndDescribe(Connection& connection, const RowRequest& request) {
  RETURN_IF_ERROR(
      connection.Query(fmt::format("SELECT FROM {} LIMIT 0", request.table.RowsSql())).status());
  ASSIGN_OR_RETURN(Table table, DescribeTable(connection, request.table));
  RETURN_IF_ERROR(CheckUnchanged(request.layout, table.info.schema));
  return table;
}

Selection Select(const RowRequest& request, const Table& table) {
  Selection selection;
  std::vector<std::string> expressions;
  for (const size_t column : request.layout.read_order()) {
    expressions.push_back(table.columns[column].expression);
    selection.formats.push_back(table.columns[column].format);
  }
  if (request.with_versions && (table.has_versions || !request.verbatim.empty())) {
    expressions.emplace_back(table.has_versions ? kVersionSql : "NULL::pg_catalog.int8");
    selection.formats.push_back({Format::kInt8});
    for (const size_t column : request.verbatim)
      AddVerbatim(table.columns[column], expressions, selection);
  }
  selection.query =
      fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), request.table.RowsSql());
  return selection;
}

absl::Status StreamRows(Connection& connection, const Selection& selection,
                        const Connection::Parameters& parameters, const RowConsumer& consume) {
  RowBatch rows;
  RETURN_IF_ERROR(connection.Stream(selection.query, parameters, [&](const Result& row) {
    for (int i = 0; i < std::ssize(selection.formats); ++i) {
      if (row.IsNull(0, i)) {
        WriteNull(rows.values());
      } else if (!DecodeField(selection.formats[i], row.At(0, i), rows.values())) {
        return MalformedData();
      }
    }
    rows.EndRow();
    return rows.full() ? consume(std::exchange(rows, {})) : absl::OkStatus();
  }));
  return consume(rows);
}

absl::Status CopyRows(Connection& connection, const Selection& selection,
                      const RowConsumer& consume) {
  Workers workers;
  ByteWriter tuples;
  const auto submit = [&] {
    return workers.Submit([&selection, &consume, chunk = std::exchange(tuples, {})] {
      RowBatch rows;
      rows.values().Room(chunk.size());
      RETURN_IF_ERROR(DecodeCopyTuples(selection.formats, chunk.view(), rows));
      return consume(rows);
    });
  };
  bool at_start = true;
  const auto take = [&](std::string_view message) {
    if (std::exchange(at_start, false)) {
      if (!message.starts_with(kCopyHeader)) return MalformedData();
      message.remove_prefix(kCopyHeader.size());
    }
    tuples.Raw(message);
    if (tuples.size() < RowBatch::kFullBytes) return absl::OkStatus();
    RETURN_IF_ERROR(submit());
    tuples.Room(RowBatch::kFullBytes + RowBatch::kFullBytes / 8);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(connection.CopyOut(
      fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", selection.query), take));
  RETURN_IF_ERROR(submit());
  return workers.Finish();
}

absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys,
                                const RowConsumer& consume) {
  const std::optional<Connection::Parameters> arrays = KeyArrays(keys, request.layout.key_width());
  if (!arrays) return false;
  ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection, request));
  Selection selection = Select(request, table);
  ASSIGN_OR_RETURN(selection.query,
                   PrepareKeySearch(connection, request, table, selection.query, keys.size()));
  if (selection.query.empty()) return false;
  const absl::Status streamed = StreamRows(connection, selection, *arrays, consume);
  // A key that the column's type cannot hold or parse, or a range of a type with no equality.
  const std::string state = SqlStateOf(streamed);
  if (state.starts_with("22") || state == "42883" || state == "42601") return false;
  RETURN_IF_ERROR(streamed);
  return true;
}

}  // namespace reckon::postgres
