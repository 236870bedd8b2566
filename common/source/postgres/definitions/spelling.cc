#include "common/source/postgres/definitions/spelling.h"

#include <map>

#include "common/source/sql_tokens.h"

namespace reckon::postgres {
namespace {

using sql::After;
using sql::At;
using sql::Find;
using sql::Matches;
using sql::Replace;
using sql::Token;
using sql::Tokens;
using sql::TokenSpan;

// The server prints keywords in capitals, and quotes a name that its version has as a keyword.
std::string Spell(const Token& token) {
  if (token.kind != Token::Kind::kQuotedName) return token.text;
  const std::string name = token.name();
  const bool is_plain =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos &&
      name != "true" && name != "false";
  return is_plain ? name : token.text;
}

// BETWEEN is stored as an AND inside another, which the parser flattens when it reads that back:
// ((a AND b) AND c) becomes (a AND b AND c).
void FlattenChains(Tokens& tokens) {
  for (size_t open = tokens.size(); open-- > 1;) {
    if (!Matches(tokens, open - 1, {"(", "("})) continue;
    const size_t end = After(tokens, open);
    const Token joint = At(tokens, end);
    if (!joint.IsAnyOf({"AND", "OR"})) continue;
    const TokenSpan inside = TokenSpan(tokens).subspan(open + 1, end - open - 2);
    if (Find(inside, {joint.text}) == inside.size() || Find(inside, {"SELECT"}) < inside.size())
      continue;
    Replace(tokens, end - 1, 1);
    Replace(tokens, open, 1);
  }
}

// IN on a varchar is stored as (ARRAY[a, b])::text[], and read back as ARRAY[(a)::text, (b)::text].
void CastEachElement(Tokens& tokens) {
  for (size_t open = 0; open < tokens.size(); ++open) {
    if (!Matches(tokens, open, {"(", "ARRAY", "["})) continue;
    const size_t end = After(tokens, open);
    const std::vector<TokenSpan> elements = sql::ItemsOf(tokens, open + 2);
    if (After(tokens, open + 2) + 1 != end || !Matches(tokens, end, {":", ":"}) ||
        !Matches(tokens, end + 3, {"[", "]"}) || elements.empty())
      continue;
    std::string cast;
    for (const TokenSpan element : elements)
      cast += (cast.empty() ? "(" : ", (") + sql::TextOf(element) + ")::" + tokens[end + 2].text;
    Replace(tokens, open, end + 5 - open, sql::Tokenize("ARRAY[" + cast + "]"));
  }
}

// A constant in a select list has no name until it is read back with its cast, and is then named
// after its type. A view's own column names are compared apart from its query.
void DropImpliedAliases(Tokens& tokens) {
  static const std::map<std::string, std::string> kInternalNames = {
      {"varying", "varchar"}, {"integer", "int4"},     {"bigint", "int8"}, {"smallint", "int2"},
      {"boolean", "bool"},    {"precision", "float8"}, {"real", "float4"}};
  for (size_t as = 1; as + 1 < tokens.size(); ++as) {
    if (tokens[as].text != "AS") continue;
    const std::string alias = tokens[as + 1].name();
    const std::string type = tokens[as - 1].name();
    const auto internal = kInternalNames.find(type);
    const bool is_cast = At(tokens, as - 2).IsAnyOf({":", "character", "double"});
    if (alias == "?column?" ||
        (is_cast && alias == (internal == kInternalNames.end() ? type : internal->second)))
      Replace(tokens, as, 2);
  }
}

// From version 16 on, XMLSERIALIZE is printed with this default.
void DropNoIndent(Tokens& tokens) {
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].text == "NO" && Matches(tokens, i + 1, {"INDENT", ")"})) Replace(tokens, i, 2);
  }
}

// The name by which a query refers to the one relation that it reads. Empty if it reads several.
std::string OnlyRelationOf(TokenSpan query) {
  const size_t from = Find(query, {"FROM"});
  const size_t end =
      Find(query,
           {"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "OFFSET", "LIMIT", "FETCH", "FOR", ";"},
           from);
  if (Find(query, {"UNION", "INTERSECT", "EXCEPT"}) < query.size()) return "";
  std::string name;
  for (size_t i = from + 1; i < end && !query[i].Is("TABLESAMPLE"); i = After(query, i)) {
    if (query[i].Is(",")) return "";
    if (query[i].is_name()) name = query[i].text;
  }
  return name;
}

// Whether this FROM is a query's, and not that of a function such as EXTRACT.
bool IsInQuery(TokenSpan tokens, size_t from) {
  for (int depth = 0; from-- > 0 && depth >= 0;) {
    depth += static_cast<int>(tokens[from].Is(")")) - static_cast<int>(tokens[from].Is("("));
    if (depth == 0 && tokens[from].Is("SELECT")) return true;
  }
  return false;
}

// Whether a table's name can stand here, in some FROM clause. It errs towards yes.
bool MayNameTable(TokenSpan tokens, size_t place) {
  int depth = 0;
  for (size_t i = place; i-- > 0;) {
    const Token& token = tokens[i];
    if (token.Is(")")) ++depth;
    // Only a join's own parentheses come between FROM and a table.
    if (token.Is("(") && depth-- == 0) {
      if (!At(tokens, i - 1).IsAnyOf({"FROM", "JOIN", "(", ","})) return false;
      depth = 0;
    }
    if (depth > 0) continue;
    if (token.Is("FROM")) return !At(tokens, i - 1).Is("DISTINCT") && IsInQuery(tokens, i);
    if (token.IsAnyOf({"SELECT", "WHERE", "BY", "HAVING", "WINDOW"})) return false;
  }
  return false;
}

// Before version 16, a view that reads one relation qualifies each column with its name. Any other
// relation's columns stay qualified, so nothing is lost.
void UnqualifyColumns(Tokens& tokens) {
  const std::string relation = OnlyRelationOf(tokens);
  if (relation.empty()) return;
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    // A schema may have the same name, and qualify a table, a type or a function.
    const bool is_column = tokens[i].text == relation && tokens[i + 1].Is(".") &&
                           tokens[i + 2].is_name() && !At(tokens, i + 3).Is("(") &&
                           !tokens[i - 1].IsAnyOf({":", ".", "COLLATE"}) &&
                           !MayNameTable(tokens, i);
    if (is_column) Replace(tokens, i, 2);
  }
}

}  // namespace

std::string CanonicalSql(std::string_view text) {
  Tokens tokens = sql::Tokenize(text);
  FlattenChains(tokens);
  CastEachElement(tokens);
  DropImpliedAliases(tokens);
  DropNoIndent(tokens);
  UnqualifyColumns(tokens);
  return sql::Join(tokens, Spell);
}

}  // namespace reckon::postgres
