#include "common/source/postgres/reading.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/row/verbatim.h"

namespace reckon::postgres {
namespace {

// The signature, no flags and no extension.
constexpr std::string_view kCopyHeader("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", 19);

// As RowVersion packs it.
constexpr const char* kVersionSql =
    "t.xmin::pg_catalog.text::pg_catalog.int8 * 2 + (NOT t.xmax = 0)::pg_catalog.int4";

// Joins with one text array for each column of the key. Empty if one has no equality.
std::string KeyCondition(const Table& table, const Layout& layout) {
  std::vector<std::string> matches;
  std::vector<std::string> arrays;
  std::vector<std::string> aliases;
  for (size_t i = 0; i < layout.key_width(); ++i) {
    const size_t column = layout.read_order()[i];
    const ColumnAccess& access = table.columns[column];
    if (access.operator_schema.empty()) return "";
    matches.push_back(
        access.Compared("t." + SqlIdentifier(layout.table().columns[column].name), "=") +
        fmt::format("k.c{}{}", i, access.Cast()));
    arrays.push_back(fmt::format("pg_catalog.unnest(${}::pg_catalog.text[])", i + 1));
    aliases.push_back(fmt::format("c{}", i));
  }
  return fmt::format("EXISTS (SELECT FROM ROWS FROM ({}) k({}) WHERE {})", fmt::join(arrays, ", "),
                     fmt::join(aliases, ", "), fmt::join(matches, " AND "));
}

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

absl::StatusOr<Table> Hold(Connection& connection, const TableName& name, const Layout& layout) {
  RETURN_IF_ERROR(connection.Query(fmt::format("SELECT FROM {} LIMIT 0", name.RowsSql())).status());
  ASSIGN_OR_RETURN(Table table, DescribeTable(connection, name));
  RETURN_IF_ERROR(CheckUnchanged(layout, table.info.schema));
  return table;
}

Selection Select(const TableName& name, const Table& table, const Layout& layout,
                 bool with_versions) {
  Selection selection;
  std::vector<std::string> expressions;
  for (const size_t column : layout.read_order()) {
    expressions.push_back(table.columns[column].expression);
    selection.formats.push_back(table.columns[column].format);
  }
  if (with_versions && (table.has_versions || !name.reading.verbatim.empty())) {
    expressions.emplace_back(table.has_versions ? kVersionSql : "NULL::pg_catalog.int8");
    selection.formats.push_back({Format::kInt8});
    for (const size_t column : name.reading.verbatim)
      AddVerbatim(table.columns[column], expressions, selection);
  }
  selection.query = fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), name.RowsSql());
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

absl::Status CopyTuples(Connection& connection, const std::string& query, TupleVisitor visit) {
  ByteWriter tuples;
  size_t messages = 0;
  bool at_start = true;
  RETURN_IF_ERROR(connection.CopyOut(fmt::format("COPY ({}) TO STDOUT (FORMAT binary)", query),
                                     [&](std::string_view message) {
                                       if (std::exchange(at_start, false)) {
                                         if (!message.starts_with(kCopyHeader))
                                           return MalformedData();
                                         message.remove_prefix(kCopyHeader.size());
                                       }
                                       tuples.Raw(message);
                                       ++messages;
                                       if (tuples.size() < RowBatch::kFullBytes)
                                         return absl::OkStatus();
                                       ByteWriter full = std::exchange(tuples, {});
                                       tuples.Room(RowBatch::kFullBytes + RowBatch::kFullBytes / 8);
                                       return visit(std::move(full), std::exchange(messages, 0));
                                     }));
  return visit(std::move(tuples), messages);
}

absl::Status TupleDecoder::Submit(ByteWriter tuples) {
  return workers_.Submit([this, chunk = std::move(tuples)] {
    RowBatch rows;
    rows.values().Room(chunk.size());
    RETURN_IF_ERROR(DecodeCopyTuples(formats_, chunk.view(), rows));
    return consume_(rows);
  });
}

absl::StatusOr<bool> LookUpRows(Connection& connection, const TableName& name, const Layout& layout,
                                std::span<const std::string_view> keys,
                                const RowConsumer& consume) {
  const std::optional<Connection::Parameters> arrays = KeyArrays(keys, layout.key_width());
  if (!arrays) return false;
  ASSIGN_OR_RETURN(const Table table, Hold(connection, name, layout));
  Selection selection = Select(name, table, layout, /*with_versions=*/true);
  const std::string condition = KeyCondition(table, layout);
  if (condition.empty()) return false;
  selection.query += " AND " + condition;
  const absl::Status streamed = StreamRows(connection, selection, *arrays, consume);
  // A key that the column's type cannot hold or parse, or a range of a type with no equality.
  const std::string state = SqlStateOf(streamed);
  if (state.starts_with("22") || state == "42883" || state == "42601") return false;
  RETURN_IF_ERROR(streamed);
  return true;
}

}  // namespace reckon::postgres
