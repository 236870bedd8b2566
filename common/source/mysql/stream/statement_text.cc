#include "common/source/mysql/stream/statement_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/source/mysql/stream/sql_lexer.h"

namespace reckon::mysql {
namespace {

bool IsAnyOf(const SqlToken& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

Verb XaVerb(const SqlToken& second) {
  if (second.Is("START")) return Verb::kXaStart;
  if (second.Is("COMMIT")) return Verb::kXaCommit;
  return second.Is("ROLLBACK") ? Verb::kXaRollback : Verb::kHarmless;
}

}  // namespace

Verb VerbOf(std::string_view statement) {
  // The servers write these themselves. A user's BEGIN NOT ATOMIC is something else.
  if (statement == "BEGIN") return Verb::kBegin;
  if (statement == "COMMIT") return Verb::kCommit;
  if (statement == "ROLLBACK") return Verb::kRollback;
  SqlLexer words(statement);
  const SqlToken first = words.Next();
  const SqlToken second = words.Next();
  if (first.Is("XA")) return XaVerb(second);
  if (first.Is("ROLLBACK")) return Verb::kRollbackToSavepoint;
  if (first.is_end() || IsAnyOf(first, {"SAVEPOINT", "RELEASE", "GRANT", "REVOKE", "FLUSH"}))
    return Verb::kHarmless;
  // MariaDB's ANALYZE UPDATE and SET STATEMENT run what follows them.
  if ((first.Is("ANALYZE") && IsAnyOf(second, {"TABLE", "TABLES"})) ||
      (first.Is("SET") && IsAnyOf(second, {"PASSWORD", "DEFAULT"})))
    return Verb::kHarmless;
  if (!IsAnyOf(first, {"CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "OPTIMIZE", "REPAIR"}))
    return Verb::kWrite;
  const bool is_about_accounts = !first.Is("TRUNCATE") && IsAnyOf(second, {"USER", "ROLE"});
  return is_about_accounts ? Verb::kHarmless : Verb::kDefinition;
}

std::string FormatXid(std::string_view global_id, std::string_view branch, uint32_t format) {
  return fmt::format("x'{}',x'{}',{}", Hex(global_id), Hex(branch), format);
}

std::string XidIn(std::string_view statement) {
  const size_t start = std::min(statement.find("X'"), statement.size());
  return absl::AsciiStrToLower(std::string(statement.substr(start)));
}

bool MayName(const LoggedStatement& statement, const QualifiedName& table) {
  if (statement.kind == LoggedStatement::Kind::kUnknown) return true;
  // A server may ignore the case of names.
  const std::string database = FoldCase(table.database);
  const std::string name = FoldCase(table.name);
  const bool is_default = FoldCase(statement.database) == database;
  bool is_about_database = false;
  bool follows_dot = false;
  std::string last_name;
  SqlLexer words(statement.text);
  for (SqlToken token = words.Next(); !token.is_end(); token = words.Next()) {
    if (token.may_be_name()) {
      std::string word = FoldCase(token.text);
      if (word == name && (follows_dot ? last_name == database : is_default)) return true;
      if (word == database && is_about_database) return true;
      last_name = std::move(word);
    }
    is_about_database = is_about_database || IsAnyOf(token, {"DATABASE", "SCHEMA"});
    follows_dot = token.Is(".");
  }
  return false;
}

}  // namespace reckon::mysql
