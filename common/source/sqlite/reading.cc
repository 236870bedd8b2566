#include "common/source/sqlite/reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/row/format.h"
#include "common/row/verbatim.h"
#include "common/source/sqlite/row_values.h"

namespace reckon::sqlite {
namespace {

// Generated columns count. A virtual table's hidden ones do not.
constexpr const char* kColumnsQuery =
    "SELECT name, type FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1 ORDER BY cid";

constexpr const char* kPrimaryKeyQuery =
    "SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE pk > 0 ORDER BY pk";

// Ties go by column names, so that two copies of a schema pick the same index.
constexpr const char* kUniqueKeyQuery = R"(
SELECT name FROM pragma_index_info((
  SELECT i.name FROM pragma_index_list(?1, 'main') i, pragma_index_info(i.name, 'main') k
  LEFT JOIN pragma_table_xinfo(?1, 'main') c ON c.cid = k.cid
  WHERE i."unique" AND NOT i.partial
  GROUP BY i.name HAVING min(coalesce(c."notnull", 0))
  ORDER BY count(*), group_concat(k.name) LIMIT 1), 'main')
ORDER BY seqno)";

// A search by index takes a few steps a column. One that takes more than this is reading the table.
constexpr int kMaxStepsPerLookup = 10'000;

// By SQLite's rules of affinity, but for dates, which are kept as text.
Column ColumnOf(const std::string& name, const char* declared, const ReadOptions& reading) {
  const std::string type = FoldCase(declared != nullptr ? declared : "");
  const auto has_any = [&](std::initializer_list<const char*> parts) {
    return std::ranges::any_of(
        parts, [&](const char* part) { return type.find(part) != std::string::npos; });
  };
  Column column{.name = name, .form = Form::kUntyped};
  if (has_any({"int", "real", "floa", "doub", "dec", "num", "bool", "bit"}))
    column.form = Form::kUntypedNumber;
  if (has_any({"char", "clob", "text"}) && !has_any({"int"})) column.form = Form::kUntypedText;
  const bool keeps_text = type.empty() || has_any({"char", "clob", "text", "blob", "date", "time"});
  Kind kind = keeps_text && !has_any({"int"}) ? Kind::kText : Kind::kNumber;
  if (column.form == Form::kUntyped && has_any({"blob", "binary", "bytea"})) kind = Kind::kBytes;
  if (reading.against_file) column.imports_as = Type{kind};
  return column;
}

absl::StatusOr<Schema> ReadSchema(Connection& connection, const TableView& table) {
  Schema schema;
  if (table.is_query()) {
    ASSIGN_OR_RETURN(const Statement select,
                     connection.Prepare("SELECT * FROM " + table.RowsSql()));
    for (int i = 0; i < sqlite3_column_count(select.get()); ++i)
      schema.columns.push_back(ColumnOf(sqlite3_column_name(select.get(), i),
                                        sqlite3_column_decltype(select.get(), i), table.options));
    return schema;
  }
  ASSIGN_OR_RETURN(const auto columns, connection.Query(kColumnsQuery, {table.name.name}));
  if (columns.empty())
    return Fail(Reason::kTableMissing, "there is no table {}", Quoted(table.name.name));
  for (const Connection::TextRow& column : columns)
    schema.columns.push_back(ColumnOf(column[0], column[1].c_str(), table.options));
  for (const char* query : {kPrimaryKeyQuery, kUniqueKeyQuery}) {
    ASSIGN_OR_RETURN(const auto key, connection.Query(query, {table.name.name}));
    for (const Connection::TextRow& part : key) {
      const std::optional<size_t> column = schema.Find(part[0]);
      if (column && std::ranges::count(schema.key, *column) == 0) schema.key.push_back(*column);
    }
    if (!schema.key.empty()) break;
  }
  return schema;
}

// The span of the row ids, if the file could hold that many rows. Counting would read the table.
uint64_t EstimateRows(Connection& connection, const TableName& table) {
  if (!table.is_user_table) return 0;
  const auto span = connection.Query(fmt::format(
      "SELECT span FROM (SELECT (SELECT max(rowid) FROM {0}) - (SELECT min(rowid) FROM {0}) + 1 "
      "AS span), pragma_page_count, pragma_page_size WHERE span < page_count * page_size / 4",
      table.sql()));
  return span.ok() && !span->empty() ? ParseWhole<uint64_t>(span->front()[0]).value_or(0) : 0;
}

// Fails if the table is no longer what the layout was made for.
absl::StatusOr<std::vector<std::string>> ColumnsToRead(Connection& connection,
                                                       const RowRequest& request) {
  const Layout& layout = request.layout;
  ASSIGN_OR_RETURN(const Schema schema, ReadSchema(connection, request.table));
  RETURN_IF_ERROR(CheckUnchanged(layout, schema));
  std::vector<std::string> columns;
  for (const size_t column : layout.read_order()) columns.push_back(ColumnSql(layout, column));
  for (const size_t column : request.verbatim) columns.push_back(ColumnSql(layout, column));
  return columns;
}

}  // namespace

absl::StatusOr<TableInfo> DescribeTable(Connection& connection, const TableView& table) {
  ASSIGN_OR_RETURN(Schema schema, ReadSchema(connection, table));
  return TableInfo{std::move(schema), EstimateRows(connection, table.name)};
}

// With the table's alias, a column that has gone is an error. Alone it would be read as a string.
std::string ColumnSql(const Layout& layout, size_t column) {
  return "t." + SqlIdentifier(layout.table().columns[column].name);
}

absl::StatusOr<Statement> PrepareSelect(Connection& connection, const RowRequest& request,
                                        const std::string& condition,
                                        std::span<const std::string> more_columns) {
  ASSIGN_OR_RETURN(std::vector<std::string> columns, ColumnsToRead(connection, request));
  columns.insert(columns.end(), more_columns.begin(), more_columns.end());
  return connection.Prepare(fmt::format("SELECT {} FROM {} {}", fmt::join(columns, ", "),
                                        request.table.RowsSql(), condition));
}

// With no index to choose, SQLite visits just the rows within the bounds, and in order.
absl::StatusOr<Statement> PrepareRowFunction(Connection& connection, const RowRequest& request,
                                             const std::string& row_id, const std::string& bounds) {
  ASSIGN_OR_RETURN(const std::vector<std::string> columns, ColumnsToRead(connection, request));
  return connection.Prepare(fmt::format(
      "SELECT {0} FROM {1} t NOT INDEXED WHERE 1 = 1{2} AND {3}({4}) ORDER BY {0}", row_id,
      request.table.name.sql(), bounds, RowFunction::kName, fmt::join(columns, ", ")));
}

absl::Status ReadAllRows(Connection& connection, const RowRequest& request,
                         const RowConsumer& consume) {
  ASSIGN_OR_RETURN(const Statement select, PrepareSelect(connection, request, ""));
  RowBatch rows;
  RETURN_IF_ERROR(connection.ForEachRow(select, [&] {
    AppendRow(select.get(), Widths(request), rows);
    return rows.full() ? consume(std::exchange(rows, {})) : absl::OkStatus();
  }));
  return consume(rows);
}

bool IsBuiltInCollation(const std::string& name) {
  const std::string folded = FoldCase(name);
  return folded == "binary" || folded == "nocase" || folded == "rtrim";
}

void Bind(sqlite3_stmt* statement, int place, Value value) {
  if (value.tag == Tag::kNull) {
    sqlite3_bind_null(statement, place);
    return;
  }
  if (value.tag == Tag::kBytes) {
    sqlite3_bind_blob64(statement, place, value.payload.data(), value.payload.size(),
                        SQLITE_STATIC);
    return;
  }
  const std::string text = value.tag == kNumeral ? std::string(value.payload) : FormatValue(value);
  const bool is_number = value.tag == kNumeral || IsNumber(value.tag);
  const auto integer = is_number ? ParseWhole<int64_t>(text) : std::nullopt;
  const auto real = is_number ? ParseWhole<double>(text) : std::nullopt;
  if (integer) {
    sqlite3_bind_int64(statement, place, *integer);
  } else if (real) {
    sqlite3_bind_double(statement, place, *real);
  } else {
    sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
}

absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys,
                                const RowConsumer& consume) {
  const Layout& layout = request.layout;
  std::vector<std::string> terms(layout.key_width());
  for (size_t i = 0; i < terms.size(); ++i)
    terms[i] = ColumnSql(layout, layout.read_order()[i]) + " IS ?";

  for (size_t i = 0; i < terms.size(); ++i) {
    const std::string& name = layout.table().columns[layout.read_order()[i]].name;
    if (!IsBuiltInCollation(connection.CollationOf(request.table.name.name, name))) return false;
  }
  const absl::StatusOr<Statement> prepared =
      PrepareSelect(connection, request, fmt::format("AND {}", fmt::join(terms, " AND ")));
  // Such a collation may also be hidden in a view, or order the table itself.
  if (ReasonOf(prepared.status()) == Reason::kDatabaseError) return false;
  RETURN_IF_ERROR(prepared.status());
  const Statement& select = *prepared;
  RowBatch rows;
  for (const std::string_view key : keys) {
    ByteReader in(key);
    for (int i = 1; i <= std::ssize(terms); ++i) Bind(select.get(), i, ReadValue(in));
    RETURN_IF_ERROR(connection.ForEachRow(select, [&] {
      AppendRow(select.get(), Widths(request), rows);
      return rows.full() ? consume(std::exchange(rows, {})) : absl::OkStatus();
    }));
    const int steps = sqlite3_stmt_status(select.get(), SQLITE_STMTSTATUS_VM_STEP, /*reset=*/1);
    if (steps > kMaxStepsPerLookup) return false;
  }
  RETURN_IF_ERROR(consume(rows));
  return true;
}

}  // namespace reckon::sqlite
