#include "common/source/mysql/stream/logged_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/source/mysql/statement.h"
#include "common/source/mysql/stream/sql_lexer.h"

namespace reckon::mysql {
namespace {

using Meaning = LoggedColumn::Meaning;

enum ColumnField { kDatabase, kTable, kName, kDataType, kFullType, kCharset, kCharacterBytes };

constexpr std::string_view kColumnsQuery = R"(
  SELECT table_schema, table_name, column_name, data_type, column_type, character_set_name,
         (SELECT maxlen FROM information_schema.character_sets s
          WHERE s.character_set_name = c.character_set_name)
  FROM information_schema.columns c WHERE {} ORDER BY ordinal_position)";

// Text of any character set is kUtf8 here.
Meaning MeaningOfType(const std::string& type) {
  using enum Meaning;
  static const auto& meanings =
      *new std::map<std::string_view, Meaning>{{"tinyint", kSigned},    {"smallint", kSigned},
                                               {"mediumint", kSigned},  {"int", kSigned},
                                               {"bigint", kSigned},     {"year", kYear},
                                               {"bit", kBits},          {"decimal", kDecimal},
                                               {"float", kFloat},       {"double", kFloat},
                                               {"date", kDate},         {"time", kTime},
                                               {"datetime", kDatetime}, {"timestamp", kTimestamp},
                                               {"binary", kBytes},      {"varbinary", kBytes},
                                               {"char", kUtf8},         {"varchar", kUtf8},
                                               {"enum", kEnum},         {"set", kSet},
                                               {"uuid", kUuid}};
  if (type.ends_with("blob")) return kBytes;
  if (type.ends_with("text")) return kUtf8;
  const auto known = meanings.find(type);
  return known == meanings.end() ? kOpaque : known->second;
}

// The server converts each byte, so that the text is exactly what a scan gets from it.
absl::StatusOr<std::vector<std::string>> ReadCharacters(Connection& connection,
                                                        const std::string& charset) {
  std::vector<std::string> terms;
  for (int code = 0; code < 256; ++code) {
    const std::string byte = fmt::format("X'{:02x}'", code);
    const std::string unicode =
        fmt::format("CONVERT(CONVERT({} USING {}) USING utf8mb4)", byte, Identifier(charset));
    terms.push_back(fmt::format("IF(CAST(CONVERT({0} USING {1}) AS BINARY) = {2}, {0}, '')",
                                unicode, Identifier(charset), byte));
  }
  ASSIGN_OR_RETURN(auto rows, connection.Query(fmt::format("SELECT {}", fmt::join(terms, ", "))));
  return std::move(rows.at(0));
}

// The members in a type such as enum('a','b').
std::vector<std::string> LabelsOf(const std::string& type) {
  std::vector<std::string> labels;
  SqlLexer words(type);
  for (SqlToken token = words.Next(); !token.is_end(); token = words.Next()) {
    if (token.kind == SqlToken::Kind::kString) labels.push_back(std::move(token.text));
  }
  return labels;
}

// `kind` is what a scan takes the column for.
absl::StatusOr<LoggedColumn> DescribeColumn(Connection& connection, const Connection::TextRow& row,
                                            Kind kind) {
  using enum Meaning;
  const std::string& type = row[kFullType];
  const std::string& charset = row[kCharset];
  LoggedColumn column{.name = row[kName],
                      .declared_type = type + (charset.empty() ? "" : " CHARACTER SET " + charset),
                      .meaning = MeaningOfType(row[kDataType])};
  const bool has_labels = column.meaning == kEnum || column.meaning == kSet;
  // The catalog has a question mark for a character that it cannot hold. A comment marks MariaDB's
  // old formats of times and its compressed columns.
  const bool is_unclear = type.find(has_labels ? "?" : "/*") != std::string::npos;
  if (is_unclear || type == "year(2)" ||
      ((has_labels || column.meaning == kUtf8) && kind != Kind::kText)) {
    column.meaning = kOpaque;
  } else if (column.meaning == kSigned && type.find("unsigned") != std::string::npos) {
    column.meaning = kUnsigned;
  } else if (has_labels) {
    column.labels = LabelsOf(type);
    if (!charset.starts_with("utf8") && charset != "latin1" && charset != "ascii")
      column.meaning = kOpaque;
  } else if (column.meaning == kUtf8 && !charset.starts_with("utf8")) {
    column.meaning = row[kCharacterBytes] == "1" ? kSingleByteText : kOpaque;
  }
  if (column.meaning == kSingleByteText) {
    ASSIGN_OR_RETURN(column.labels, ReadCharacters(connection, charset));
  }
  return column;
}

}  // namespace

std::string IsTableSql(const QualifiedName& name) {
  return fmt::format("table_schema = {} AND table_name = {}",
                     name.database.empty() ? "DATABASE()" : Literal(name.database),
                     Literal(name.name));
}

absl::StatusOr<LoggedTable> DescribeLoggedTable(Connection& connection, const QualifiedName& name) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(fmt::format(kColumnsQuery, IsTableSql(name))));
  if (rows.empty()) return Fail(Reason::kTableMissing, "there is no table {}", Quoted(name.name));
  LoggedTable table{.name = {rows[0][kDatabase], rows[0][kTable]},
                    .may_have_hidden_columns = connection.is_mariadb()};
  std::vector<std::string> names;
  for (const Connection::TextRow& row : rows) names.push_back(Identifier(row[kName]));
  ASSIGN_OR_RETURN(
      const Statement scan,
      Statement::Prepare(
          connection, fmt::format("SELECT {} FROM {}", fmt::join(names, ", "), table.name.sql())));
  for (size_t i = 0; i < rows.size(); ++i) {
    ASSIGN_OR_RETURN(table.columns.emplace_back(),
                     DescribeColumn(connection, rows[i], scan.columns()[i].type.kind));
  }
  return table;
}

}  // namespace reckon::mysql
