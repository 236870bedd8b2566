#include "common/source/create_table.h"

#include <absl/strings/ascii.h>

#include <optional>

#include "common/base/text.h"
#include "common/source/catalog_reader.h"

namespace reckon::sql {
namespace {

Tokens Copy(TokenSpan tokens) { return {tokens.begin(), tokens.end()}; }

TableElement ParseConstraint(TokenSpan item) {
  TableElement element{kind::kConstraint};
  if (At(item, 0).Is("CONSTRAINT") && item.size() > 2) {
    element.name = item[1].name();
    item = item.subspan(2);
  }
  element.body = Copy(item);
  // Such as UNIQUE KEY `name` (…).
  const size_t key = Find(item, {"KEY"});
  if (key <= 1 && At(item, key + 1).kind == Token::Kind::kQuotedName) {
    element.kind = kind::kIndex;
    element.name = item[key + 1].name();
    Replace(element.body, key + 1, 1);
  }
  return element;
}

bool BeginsConstraint(const Token& token) {
  return token.IsAnyOf({"CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "REFERENCES"});
}

// Whether a column's next clause begins here. A foreign key's actions use some of the same words.
bool BeginsClause(TokenSpan item, size_t place) {
  if (At(item, place - 1).Is("SET") || At(item, place - 2).Is("CONSTRAINT")) return false;
  return BeginsConstraint(item[place]) || Matches(item, place, {"NOT", "NULL"}) ||
         item[place].IsAnyOf({"DEFAULT", "COLLATE", "GENERATED", "AS"});
}

TableElement MoveToTable(TokenSpan clause, Token column) {
  TableElement element = ParseConstraint(clause);
  element.column = column.name();
  column.follows_space = false;
  Tokens list = Tokenize(" ()");
  Replace(list, 1, 0, {&column, 1});
  Tokens& body = element.body;
  if (body.front().Is("REFERENCES")) {
    Replace(list, 0, 0, Tokenize("FOREIGN KEY"));
    Replace(body, 0, 0, list);
  } else if (!body.front().Is("CHECK")) {
    Replace(body, body.front().Is("PRIMARY") ? 2 : 1, 0, list);
  }
  return element;
}

void ParseColumn(TokenSpan item, std::vector<TableElement>& elements) {
  const size_t column = elements.size();
  elements.push_back({kind::kColumn, item.front().name()});
  for (size_t start = 1; start < item.size();) {
    size_t end = After(item, start);
    while (end < item.size() && !BeginsClause(item, end)) end = After(item, end);
    TokenSpan clause = item.subspan(start, end - start);
    start = end;
    // A clause such as NOT NULL may have a name too, which nothing can refer to.
    const size_t name_length = clause.front().Is("CONSTRAINT") && clause.size() > 2 ? 2 : 0;
    if (BeginsConstraint(clause[name_length])) {
      elements.push_back(MoveToTable(clause, item.front()));
    } else {
      Tokens& body = elements[column].body;
      Replace(body, body.size(), 0, clause.subspan(name_length));
    }
  }
}

// Nothing unless each item of the list that opens at `place` is a whole column under its own
// collation.
std::optional<std::vector<std::string>> ColumnsAt(TokenSpan tokens, size_t place) {
  std::vector<std::string> columns;
  for (const TokenSpan item : ItemsOf(tokens, place)) {
    const bool is_plain =
        item.size() == 1 || (item.size() == 2 && item[1].IsAnyOf({"ASC", "DESC"}));
    if (!is_plain || item.front().kind == Token::Kind::kSymbol) return std::nullopt;
    columns.push_back(ValidUtf8(item.front().name()));
  }
  return columns;
}

std::string ActionOn(std::string_view event, TokenSpan body) {
  for (size_t i = 0; i + 2 < body.size(); ++i) {
    if (!Matches(body, i, {"ON", event})) continue;
    if (body[i + 2].Is("CASCADE")) return "CASCADE";
    if (body[i + 2].Is("SET")) return "SET " + absl::AsciiStrToUpper(At(body, i + 3).text);
  }
  return "";
}

}  // namespace

CreateTable ParseCreateTable(TokenSpan statement, bool has_inline_indexes) {
  CreateTable table;
  const size_t list = Find(statement, {"("});
  table.options = Copy(statement.subspan(After(statement, list)));
  for (const TokenSpan item : ItemsOf(statement, list)) {
    if (item.empty()) continue;
    const Token& first = item.front();
    if (has_inline_indexes ? first.kind == Token::Kind::kWord
                           : BeginsConstraint(first) || first.Is("FOREIGN")) {
      table.elements.push_back(ParseConstraint(item));
    } else {
      ParseColumn(item, table.elements);
    }
  }
  return table;
}

void SetMeaning(TokenSpan body, absl::FunctionRef<std::string(const std::string&)> label_of,
                v1::Definition& definition) {
  const Token& first = At(body, 0);
  const auto columns = ColumnsAt(body, Find(body, {"("}));
  if (!columns) return;
  if (first.IsAnyOf({"PRIMARY", "UNIQUE"}) && Find(body, {"WHERE"}) == body.size()) {
    v1::KeyMeaning& key = *definition.mutable_key();
    key.mutable_columns()->Add(columns->begin(), columns->end());
    key.set_is_primary(first.Is("PRIMARY"));
    key.set_is_valid(true);
  }
  if (!first.Is("FOREIGN")) return;
  v1::ReferenceMeaning& reference = *definition.mutable_reference();
  reference.mutable_columns()->Add(columns->begin(), columns->end());
  size_t parent = Find(body, {"REFERENCES"}) + 1;
  reference.set_parent(label_of(At(body, parent).name()));
  if (At(body, parent + 1).Is(".")) {
    reference.set_parent(ValidUtf8(body[parent].name() + "." + At(body, parent + 2).name()));
    parent += 2;
  }
  if (const auto parent_columns = ColumnsAt(body, parent + 1))
    reference.mutable_parent_columns()->Add(parent_columns->begin(), parent_columns->end());
  reference.set_on_update(ActionOn("UPDATE", body));
  reference.set_on_delete(ActionOn("DELETE", body));
  reference.set_is_valid(true);
}

}  // namespace reckon::sql
