#include "common/source/mysql/stream/cascades.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/sql_lexer.h"

namespace reckon::mysql {
namespace {

// Reads what follows REFERENCES.
CascadingParent ReadReference(std::string_view database, SqlLexer& words) {
  CascadingParent parent{.name = {std::string(database), words.Next().text}};
  if (words.Accept(".")) parent.name = {parent.name.name, words.Next().text};
  std::set<std::string> columns;
  while (words.Accept("(") || words.Accept(",")) columns.insert(FoldCase(words.Next().text));
  words.Accept(")");
  while (words.Accept("ON")) {
    const bool is_delete = words.Next().Is("DELETE");
    const SqlToken action = words.Next();
    if (action.Is("SET") || action.Is("NO")) words.Next();
    if (action.Is("RESTRICT") || action.Is("NO")) continue;
    if (is_delete) {
      parent.on_delete = true;
    } else {
      parent.on_update = columns;
    }
  }
  return parent;
}

void Merge(CascadingParent parent, std::vector<CascadingParent>& parents) {
  const auto known = std::ranges::find(parents, parent.name, &CascadingParent::name);
  if (known == parents.end()) return parents.push_back(std::move(parent));
  known->on_delete = known->on_delete || parent.on_delete;
  known->on_update.merge(parent.on_update);
}

}  // namespace

std::vector<CascadingParent> ParseCascadingParents(std::string_view database,
                                                   std::string_view definition) {
  std::vector<CascadingParent> parents;
  SqlLexer words(definition);
  for (SqlToken token = words.Next(); !token.is_end(); token = words.Next()) {
    if (!token.Is("REFERENCES")) continue;
    CascadingParent parent = ReadReference(database, words);
    if (parent.on_delete || !parent.on_update.empty()) Merge(std::move(parent), parents);
  }
  return parents;
}

absl::StatusOr<std::vector<CascadingParent>> ListCascadingAncestors(Connection& connection,
                                                                    const QualifiedName& table) {
  // MariaDB's information_schema shows foreign keys only to a user who may do more than read.
  std::vector<CascadingParent> ancestors;
  for (size_t read = 0; read <= ancestors.size(); ++read) {
    const QualifiedName child = read == 0 ? table : ancestors[read - 1].name;
    ASSIGN_OR_RETURN(const std::string definition, ReadDefinition(connection, child.sql()));
    for (CascadingParent& parent : ParseCascadingParents(child.database, definition))
      Merge(std::move(parent), ancestors);
  }
  return ancestors;
}

}  // namespace reckon::mysql
