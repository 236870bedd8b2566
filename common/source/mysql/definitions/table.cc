// A table is read from SHOW CREATE TABLE, since MariaDB hides constraints in information_schema
// from a user who may only read.
#include <absl/strings/str_replace.h>

#include <map>
#include <regex>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/capacity.h"
#include "common/source/create_table.h"
#include "common/source/mysql/definitions/readers.h"
#include "common/source/mysql/definitions/spelling.h"
#include "common/source/mysql/status_rows.h"

namespace reckon::mysql {
namespace {

using Meaning = v1::ColumnMeaning;
using sql::TableElement;

constexpr const char* kColumnsQuery = R"(
  SELECT column_name AS name, data_type AS type, column_type AS full_type, is_nullable AS nullable,
    character_maximum_length AS length, numeric_precision AS digits, numeric_scale AS scale,
    datetime_precision AS fraction, character_set_name AS charset, collation_name AS collation
  FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = )";

Capacity TextCapacity(Facts& column) {
  constexpr uint32_t kBasicPlane = 65'536;
  constexpr uint32_t kOneByte = 256;
  Capacity capacity = LengthCapacity(Meaning::FAMILY_TEXT, ParseWhole<uint64_t>(column["length"]));
  const std::string& charset = column["charset"];
  if (charset == "utf8mb4" || charset.starts_with("utf16") || charset == "utf32" ||
      charset == "gb18030")
    return capacity;
  capacity.set_repertoire(charset.starts_with("latin") || charset == "ascii" ? kOneByte
                                                                             : kBasicPlane);
  return capacity;
}

Capacity CapacityOfColumn(Facts& column) {
  static const std::map<std::string, int> kIntegerBits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const std::string& type = column["type"];
  const auto number = [&](const char* name) { return static_cast<int>(NumberOf(column[name])); };
  const bool is_signed = column["full_type"].find("unsigned") == std::string::npos;
  if (const auto bits = kIntegerBits.find(type); bits != kIntegerBits.end())
    return IntegerCapacity(bits->second, is_signed);
  if (type == "bit") return IntegerCapacity(number("digits"), /*is_signed=*/false);
  if (type == "decimal") {
    Capacity capacity = DecimalCapacity(number("digits"), number("scale"));
    if (!is_signed) capacity.set_least(0);
    return capacity;
  }
  if (type == "float" || type == "double") return FloatCapacity(type == "double");
  if (type.ends_with("char") || type.ends_with("text")) return TextCapacity(column);
  if (type.ends_with("binary") || type.ends_with("blob"))
    return LengthCapacity(Meaning::FAMILY_BYTES, ParseWhole<uint64_t>(column["length"]));
  if (type == "date") return DateCapacity();
  if (type == "time") return ClockCapacity(Meaning::FAMILY_TIME, number("fraction"));
  if (type == "json") return CapacityOf(Meaning::FAMILY_JSON);
  if (type == "uuid") return CapacityOf(Meaning::FAMILY_UUID);
  if (type != "datetime" && type != "timestamp") return {};
  Capacity capacity = ClockCapacity(Meaning::FAMILY_MOMENT, number("fraction"));
  if (type == "timestamp") {
    capacity.set_least(1970);
    capacity.set_most(2038);
  }
  return capacity;
}

// MariaDB's JSON is a name for binary longtext with a check.
void RestoreJsonType(std::vector<TableElement>& elements, std::map<std::string, Facts>& columns) {
  std::erase_if(elements, [&](const TableElement& check) {
    if (check.column.empty()) return false;
    Facts& column = columns[check.column];
    const bool is_json =
        column["type"] == "longtext" && column["collation"] == "utf8mb4_bin" &&
        sql::TextOf(check.body) == fmt::format("CHECK (json_valid({}))", Identifier(check.column));
    if (is_json) column["type"] = "json";
    return is_json;
  });
}

void AddColumn(const TableElement& element, Facts& column, const TableName& table,
               v1::Catalog& catalog) {
  sql::Tokens tokens = PlainColumn(element.body);
  // MariaDB qualifies a sequence with its database, whose name is no part of the definition.
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (sql::Matches(tokens, i, {"nextval", "("}) &&
        sql::At(tokens, i + 2).name() == table.schema && sql::At(tokens, i + 3).Is("."))
      sql::Replace(tokens, i + 2, 2);
  }
  // The catalog shows a question mark for each character that takes four bytes in UTF-8.
  if (column["charset"] == "utf8mb4" && sql::TextOf(tokens).find('?') != std::string::npos) {
    catalog.add_left_out(ValidUtf8(fmt::format("what the question marks in column {}.{} stand for",
                                               table.label(), element.name)));
  }
  std::string collation;
  if (column["type"] == "json") {
    sql::Replace(tokens, 0, 1, TokensOf("json"));
  } else if (!column["collation"].empty()) {
    collation = " COLLATE " + absl::StrReplaceAll(column["collation"], {{"utf8_", "utf8mb3_"}});
  }
  Meaning& meaning =
      *AddDefinition({kind::kColumn, element.name, table.label()}, sql::TextOf(tokens) + collation,
                     CanonicalSql(tokens) + collation, catalog)
           .mutable_column();
  meaning.set_nullable(column["nullable"] == "YES");
  *meaning.mutable_declared() = CapacityOfColumn(column);
  if (column["full_type"] == "tinyint(1)") {
    *meaning.mutable_actual() = meaning.declared();
    *meaning.mutable_declared() = BooleanCapacity();
  }
}

void AddConstraint(const TableElement& element, const CatalogScope& scope, const TableName& table,
                   v1::Catalog& catalog) {
  static const std::regex kGenerated("(_ibfk_|_chk_|^CONSTRAINT_|^)[0-9]+$");
  const std::string text = sql::TextOf(element.body);
  std::string name = element.name.empty() ? element.column : element.name;
  if (name.empty()) name = text.starts_with("PRIMARY") ? "PRIMARY" : text;
  v1::Definition& definition =
      AddDefinition({element.kind, name, table.label()}, text, CanonicalSql(element.body), catalog);
  definition.set_has_generated_name(element.name.empty() || std::regex_search(name, kGenerated));
  sql::SetMeaning(
      element.body, [&](const std::string& parent) { return scope.LabelOf(table.schema, parent); },
      definition);
}

// Keeps the options that change what the table does: its engine, versioning and partitions.
sql::Tokens BehaviourOf(sql::TokenSpan options) {
  sql::Tokens kept = TokensOf("TABLE");
  const size_t partitions = sql::Find(options, {"PARTITION"});
  for (size_t i = 0; i < options.size(); ++i) {
    const bool is_engine = options[i].Is("ENGINE") && i + 2 < options.size();
    if (i < partitions && (is_engine || sql::Matches(options, i, {"WITH", "SYSTEM", "VERSIONING"})))
      sql::Replace(kept, kept.size(), 0, options.subspan(i, 3));
    if (i < partitions) continue;
    if (is_engine) {
      i += 2;
      continue;
    }
    // Only MariaDB quotes the names of partitions, and those in a list of columns.
    kept.push_back(options[i]);
    if (options[i].kind == sql::Token::Kind::kQuotedName)
      kept.back() = {sql::Token::Kind::kWord, options[i].name(), options[i].follows_space};
  }
  return kept;
}

}  // namespace

absl::Status ReadTableDefinition(Connection& connection, const CatalogScope& scope,
                                 const TableName& table, v1::Catalog& catalog) {
  ASSIGN_OR_RETURN(const auto shown,
                   UnlessDenied(connection.Query("SHOW CREATE TABLE " + Identifier(table.name))));
  if (!shown) {
    ASSIGN_OR_RETURN(const std::string why, DescribeLack(connection, "whole tables", "SELECT"));
    AddHidden(kind::kTable, table.label(), why, catalog);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::vector<Facts> rows,
                   ReadRows(connection, kColumnsQuery + Literal(table.name)));
  std::map<std::string, Facts> columns;
  for (Facts& row : rows) columns[row["name"]] = row;

  sql::CreateTable parsed =
      sql::ParseCreateTable(TokensOf(shown->at(0).at(1)), /*has_inline_indexes=*/true);
  RestoreJsonType(parsed.elements, columns);
  const sql::Tokens behaviour = BehaviourOf(parsed.options);
  AddDefinition({kind::kTable, table.label(), table.label()}, sql::TextOf(behaviour),
                CanonicalSql(behaviour), catalog);
  for (const TableElement& element : parsed.elements) {
    element.kind == kind::kColumn ? AddColumn(element, columns[element.name], table, catalog)
                                  : AddConstraint(element, scope, table, catalog);
  }
  return absl::OkStatus();
}

}  // namespace reckon::mysql
