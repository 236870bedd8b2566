#include "common/source/mysql/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/source/mysql/statement.h"

namespace reckon::mysql {
namespace {

// MariaDB adds this column to the unique indexes of a system-versioned table, but all current rows
// have the same value in it. Empty if there is none.
absl::StatusOr<std::string> FindRowEnd(Connection& connection, const TableName& table) {
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query("SELECT column_name FROM information_schema.columns WHERE "
                                    "generation_expression = 'ROW END' AND table_schema = "
                                    "DATABASE() AND table_name = " +
                                    Literal(table.name)));
  return rows.empty() ? "" : rows[0][0];
}

// The primary key, or else the narrowest unique index on whole columns that cannot be NULL.
absl::StatusOr<std::vector<size_t>> ReadKey(Connection& connection, const TableName& table,
                                            const Schema& schema, bool may_be_versioned) {
  enum Field { kNotUnique = 1, kIndex = 2, kColumn = 4, kNullable = 9 };
  ASSIGN_OR_RETURN(const auto parts, connection.Query("SHOW INDEX FROM " + Identifier(table.name)));
  ASSIGN_OR_RETURN(const std::string row_end,
                   may_be_versioned ? FindRowEnd(connection, table) : std::string());
  std::map<std::string, std::vector<std::string>> indexes;
  for (const Connection::TextRow& part : parts) {
    if (row_end.empty() || part[kColumn] != row_end) indexes[part[kIndex]].push_back(part[kColumn]);
  }
  for (const Connection::TextRow& part : parts) {
    if (part[kNotUnique] != "0" || part[kNullable] == "YES" || !schema.Find(part[kColumn]))
      indexes.erase(part[kIndex]);
  }
  const auto best = std::ranges::min_element(indexes, {}, [](const auto& index) {
    return std::tuple(index.first != "PRIMARY", index.second.size(), index.second);
  });
  std::vector<size_t> key;
  for (const std::string& name : best == indexes.end() ? std::vector<std::string>() : best->second)
    key.push_back(schema.Find(name).value_or(0));
  return key;
}

// A result's own description gives only the character set that it is sent in.
absl::Status NoteLossyCharsets(Connection& connection, const TableView& table, Schema& schema) {
  std::vector<Column*> texts;
  std::vector<std::string> asked;
  for (Column& column : schema.columns) {
    if (!column.type.is_text()) continue;
    texts.push_back(&column);
    asked.push_back(fmt::format("CHARSET(MAX(t.{}))", Identifier(column.name)));
  }
  if (texts.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query(fmt::format("SELECT {} FROM {} AND 1 = 0",
                                                fmt::join(asked, ", "), RowsSql(table))));
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::string& charset = rows.at(0)[i];
    if (!charset.starts_with("utf8") && charset != "latin1" && charset != "binary")
      texts[i]->lossy_charset = charset;
  }
  return absl::OkStatus();
}

absl::StatusOr<Schema> ReadTableSchema(Connection& connection, const TableName& table) {
  enum Field { kName = 0, kType = 1, kExtra = 5 };
  // SELECT * would leave out invisible columns.
  ASSIGN_OR_RETURN(const auto shown,
                   connection.Query("SHOW COLUMNS FROM " + Identifier(table.name)));
  std::vector<std::string> names;
  for (const Connection::TextRow& column : shown) names.push_back("t." + Identifier(column[kName]));
  ASSIGN_OR_RETURN(
      const Statement named,
      Statement::Prepare(
          connection, fmt::format("SELECT {} FROM {}", fmt::join(names, ", "), RowsSql({table}))));
  Schema schema{named.columns()};
  bool generates = false;
  for (size_t i = 0; i < shown.size(); ++i) {
    // MariaDB describes a vector as bytes.
    if (shown[i][kType].starts_with("vector")) schema.columns[i].form = Form::kVector;
    generates = generates || shown[i][kExtra].find("GENERATED") != std::string::npos;
  }
  ASSIGN_OR_RETURN(schema.key,
                   ReadKey(connection, table, schema, generates && connection.is_mariadb()));
  return schema;
}

// The schema is checked before every lookup, and for each SHOW COLUMNS MariaDB writes a temporary
// table to disk. So that is asked again only when the definition has changed.
absl::StatusOr<Schema> RecallTableSchema(Connection& connection, const TableName& table) {
  const absl::StatusOr<std::string> shown = ReadDefinition(connection, Identifier(table.name));
  if (ErrorNumberOf(shown.status()) == 0) RETURN_IF_ERROR(shown.status());
  // A user who may not see the definition may still be able to read the table.
  std::string definition = shown.value_or("");
  Connection::KnownTable& known = connection.last_table();
  if (definition.empty() || definition != known.definition) {
    ASSIGN_OR_RETURN(known.schema, ReadTableSchema(connection, table));
    known.definition = std::move(definition);
  }
  return known.schema;
}

}  // namespace

absl::StatusOr<std::string> ReadDefinition(Connection& connection, const std::string& table_sql) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query("SHOW CREATE TABLE " + table_sql));
  std::string definition = rows.at(0).at(1);
  if (!definition.starts_with("CREATE TABLE")) return "";
  const size_t counter = definition.find(" AUTO_INCREMENT=", definition.rfind("\n)"));
  if (counter != std::string::npos)
    definition.erase(counter, definition.find(' ', counter + 1) - counter);
  return definition;
}

absl::StatusOr<Schema> ReadSchema(Connection& connection, const TableView& table) {
  // SHOW COLUMNS lists only the columns that the user may read, and this refuses if there are
  // others.
  ASSIGN_OR_RETURN(const Statement all,
                   Statement::Prepare(connection, "SELECT * FROM " + RowsSql(table)));
  ASSIGN_OR_RETURN(Schema schema, table.is_query() ? Schema{all.columns()}
                                                   : RecallTableSchema(connection, table.name));
  RETURN_IF_ERROR(NoteLossyCharsets(connection, table, schema));
  return schema;
}

}  // namespace reckon::mysql
