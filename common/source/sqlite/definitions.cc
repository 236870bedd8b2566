// SQLite keeps each definition as it was written. So spaces, comments, letter case and the quoting
// of names are set aside, and so is whether a constraint stands on its column or on its table.
#include "common/source/sqlite/definitions.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/source/create_table.h"
#include "common/source/sqlite/connection.h"
#include "common/source/sqlite/declared_types.h"

namespace reckon::sqlite {
namespace {

using sql::Token;
using sql::TokenSpan;

constexpr sql::Syntax kSyntax{.has_bracket_quotes = true};

constexpr const char* kObjectsQuery =
    "SELECT type, name, tbl_name, sql FROM sqlite_schema WHERE sql IS NOT NULL";
constexpr const char* kNamesQuery = R"(
  SELECT name FROM sqlite_schema UNION
  SELECT c.name FROM sqlite_schema t, pragma_table_xinfo(t.name) c
  WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL%')";

// What follows the object's name in its CREATE statement, which SQLite has brought into one form.
TokenSpan AfterName(TokenSpan statement) {
  const size_t keyword = sql::Find(statement, {"TABLE", "INDEX", "VIEW", "TRIGGER"});
  return statement.subspan(std::min(keyword + 2, statement.size()));
}

class SchemaReader {
 public:
  SchemaReader(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog)
      : connection_(connection), scope_(scope), catalog_(catalog) {
    for (const TableName& table : scope.tables)
      labels_[absl::AsciiStrToLower(table.name)] = table.label();
  }

  absl::Status ReadAll() {
    ASSIGN_OR_RETURN(const auto names, connection_.Query(kNamesQuery));
    for (const Connection::TextRow& row : names) names_.insert(absl::AsciiStrToLower(row[0]));
    ASSIGN_OR_RETURN(const auto objects, connection_.Query(kObjectsQuery));
    std::set<std::string> views;
    for (const Connection::TextRow& row : objects) {
      if (row[0] == "view") views.insert(absl::AsciiStrToLower(row[1]));
    }
    for (const Connection::TextRow& row : objects) {
      const std::string owner = absl::AsciiStrToLower(row[2]);
      const bool is_covered = labels_.contains(owner) || (scope_.is_whole && views.contains(owner));
      if (is_covered)
        RETURN_IF_ERROR(ReadObject(row[0], row[1], labels_.contains(owner) ? labels_[owner] : "",
                                   sql::Tokenize(row[3], kSyntax)));
    }
    return absl::OkStatus();
  }

 private:
  // Text in double quotes is a string unless something has that name, and so is a bare default.
  std::string Canonical(TokenSpan tokens) const {
    return sql::Join(tokens, [&](const Token& token) {
      const std::string name = absl::AsciiStrToLower(token.name());
      const bool is_keyword =
          sqlite3_keyword_check(name.data(), static_cast<int>(name.size())) != 0;
      const bool may_be_string = &token != tokens.data() && (&token - 1)->Is("DEFAULT") &&
                                 !is_keyword && name != "true" && name != "false";
      if (!token.is_name() || may_be_string) return token.text;
      if (token.kind == Token::Kind::kWord) return name;
      if (token.text.starts_with('"') && !names_.contains(name)) return token.text;
      return name == "null" || name.starts_with("current_") ? '"' + name : name;
    });
  }

  v1::Definition& Add(const DefinitionName& name, TokenSpan tokens) {
    return AddDefinition(name, sql::TextOf(tokens), Canonical(tokens), catalog_);
  }

  absl::Status ReadObject(const std::string& type, const std::string& name,
                          const std::string& label, const sql::Tokens& statement) {
    const TokenSpan rest = AfterName(statement);
    if (type == "view") Add({kind::kView, label.empty() ? name : label, label}, rest);
    if (type == "trigger") Add({kind::kTrigger, name, label}, rest);
    if (type == "index") {
      sql::Tokens body = sql::Tokenize(statement[1].Is("UNIQUE") ? "UNIQUE" : "INDEX");
      sql::Replace(body, 1, 0, rest.subspan(sql::Find(rest, {"("})));
      return SetMeaning(body, Add({kind::kIndex, name, label}, body));
    }
    return type == "table" ? ReadTable(name, label, statement) : absl::OkStatus();
  }

  absl::Status ReadTable(const std::string& name, const std::string& label,
                         const sql::Tokens& statement) {
    ASSIGN_OR_RETURN(const auto columns,
                     connection_.Query("SELECT name, type, \"notnull\" OR pk FROM "
                                       "pragma_table_xinfo(?) WHERE hidden <> 1",
                                       {name}));
    const bool is_virtual = statement[1].Is("VIRTUAL");
    sql::CreateTable table = sql::ParseCreateTable(statement, /*has_inline_indexes=*/false);
    if (is_virtual) {
      table = {.options = {AfterName(statement).begin(), AfterName(statement).end()}};
      for (const Connection::TextRow& column : columns)
        table.elements.push_back({kind::kColumn, column[0]});
    }
    sql::Replace(table.options, 0, 0, sql::Tokenize("TABLE"));
    Add({kind::kTable, label, label}, table.options);
    auto column = columns.begin();
    for (const sql::TableElement& element : table.elements) {
      // Nothing refers to a constraint by name, so one that has none goes by its text.
      v1::Definition& definition = Add(
          {element.kind, element.name.empty() ? sql::TextOf(element.body) : element.name, label},
          element.body);
      definition.set_has_generated_name(element.kind != kind::kColumn);
      if (element.kind != kind::kColumn) {
        RETURN_IF_ERROR(SetMeaning(element.body, definition));
      } else if (column != columns.end()) {
        *definition.mutable_column() = MeaningOfType(column->at(1));
        definition.mutable_column()->set_nullable(column++->at(2) == "0");
      }
    }
    return absl::OkStatus();
  }

  absl::Status SetMeaning(TokenSpan body, v1::Definition& definition) {
    std::string parent;
    const auto label_of = [&](const std::string& name) {
      const auto known = labels_.find(absl::AsciiStrToLower(parent = name));
      return ValidUtf8(known == labels_.end() ? name : known->second);
    };
    sql::SetMeaning(body, label_of, definition);
    if (!definition.has_reference() || !definition.reference().parent_columns().empty())
      return absl::OkStatus();
    ASSIGN_OR_RETURN(
        const auto key,
        connection_.Query("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", {parent}));
    for (const Connection::TextRow& row : key)
      definition.mutable_reference()->add_parent_columns(ValidUtf8(row[0]));
    return absl::OkStatus();
  }

  Connection& connection_;
  const CatalogScope& scope_;
  v1::Catalog& catalog_;
  // These two are in lower case: the labels by the names of the scope's tables, and the names of
  // all objects and columns.
  std::map<std::string, std::string> labels_;
  std::set<std::string> names_;
};

class SqliteCatalogReader final : public CatalogReader {
 public:
  explicit SqliteCatalogReader(std::string path) : path_(std::move(path)) {}

  std::string dialect() const override { return "sqlite"; }

  absl::Status ReadDefinitions(const CatalogScope& scope, v1::Catalog& catalog,
                               const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const auto connection, Connection::Open(path_, stop));
    return SchemaReader(*connection, scope, catalog).ReadAll();
  }

 private:
  std::string path_;
};

}  // namespace

std::unique_ptr<CatalogReader> MakeCatalogReader(std::string path) {
  return std::make_unique<SqliteCatalogReader>(std::move(path));
}

}  // namespace reckon::sqlite
