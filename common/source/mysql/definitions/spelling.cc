#include "common/source/mysql/definitions/spelling.h"

#include <absl/strings/ascii.h>

#include "common/source/mysql/definitions/parentheses.h"

namespace reckon::mysql {
namespace {

using sql::At;
using sql::Find;
using sql::Matches;
using sql::Replace;
using sql::Token;
using sql::Tokens;
using sql::TokenSpan;

// Each run of these words becomes `with`.
void ReplaceAll(Tokens& tokens, std::initializer_list<std::string_view> words,
                std::string_view with = "") {
  for (size_t i = tokens.size(); i-- > 0;) {
    if (Matches(tokens, i, words)) Replace(tokens, i, words.size(), TokensOf(with));
  }
}

// Drops each keyword that is outside of any group, with the tokens that follow it.
void DropClause(Tokens& tokens, std::string_view keyword, size_t length) {
  for (size_t place = 0; (place = Find(tokens, {keyword}, place)) < tokens.size();)
    Replace(tokens, place, length);
}

// MySQL has stopped printing them, except where they pad with zeros or stand for a boolean.
void DropDisplayWidth(Tokens& tokens, size_t type) {
  const bool has_width =
      At(tokens, type).IsAnyOf({"tinyint", "smallint", "mediumint", "int", "bigint", "year"}) &&
      At(tokens, type + 1).Is("(");
  const bool pads = At(tokens, type + 4).Is("zerofill") || At(tokens, type + 5).Is("zerofill");
  const bool is_boolean =
      Matches(tokens, type, {"tinyint", "(", "1", ")"}) && !At(tokens, type + 4).Is("unsigned");
  if (has_width && !pads && !is_boolean) Replace(tokens, type + 1, 3);
}

// MySQL quotes a number that is a default, and MariaDB does not.
void UnquoteNumber(Tokens& tokens, size_t place) {
  const std::string value = At(tokens, place).name();
  if (At(tokens, place).kind == Token::Kind::kString && !value.empty() &&
      value.find_first_not_of("0123456789.-") == std::string::npos &&
      value.find("--") == std::string::npos) {
    Replace(tokens, place, 1, TokensOf(" " + value));
  }
}

// A column that stands as a condition is (0 <> `c`) in MySQL, and `c` <> 0 in MariaDB.
void PutZeroLast(Tokens& tokens) {
  for (size_t open = 0; open < tokens.size(); ++open) {
    if (!Matches(tokens, open, {"(", "0", "<", ">"})) continue;
    size_t end = open + 5;
    while (At(tokens, end).Is(".")) end += 2;
    if (At(tokens, open + 4).kind != Token::Kind::kQuotedName || !At(tokens, end).Is(")")) continue;
    Replace(tokens, end, 0, TokensOf("<> 0"));
    Replace(tokens, open + 1, 3);
  }
}

// MariaDB prints exists(… limit 1) and !exists(…), where MySQL has exists(…) and exists(…) is
// false.
void RespellExists(Tokens& tokens) {
  for (size_t i = tokens.size(); i-- > 0;) {
    if (!Matches(tokens, i, {"exists", "("})) continue;
    const size_t limit = sql::After(tokens, i + 1) - 3;
    if (Matches(tokens, limit, {"limit", "1", ")"})) Replace(tokens, limit, 2);
    if (!At(tokens, i - 1).Is("!")) continue;
    Replace(tokens, sql::After(tokens, i + 1), 0, TokensOf("is false)"));
    Replace(tokens, i - 1, 1, TokensOf("("));
  }
}

// MySQL prints `a` not like 'x' as (not((`a` like 'x'))).
void RespellNotLike(Tokens& tokens) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!Matches(tokens, i, {"(", "not", "(", "("})) continue;
    const size_t end = sql::After(tokens, i + 3);
    const size_t like = Find(tokens, {"like"}, i + 4);
    if (like >= end || !Matches(tokens, end, {")", ")"}) ||
        Find(tokens, {"and", "or", "xor"}, i + 4) < end)
      continue;
    Replace(tokens, like, 0, TokensOf("not"));
    Replace(tokens, i + 1, 1);
  }
}

std::string Spell(const Token& token) {
  if (token.kind == Token::Kind::kWord) return absl::AsciiStrToLower(token.text);
  if (token.kind != Token::Kind::kString) return token.text;
  // One server doubles a quote mark where the other escapes it.
  std::string text;
  for (size_t i = 0; i < token.text.size(); ++i) {
    const bool escapes = token.text[i] == '\\' && i + 1 < token.text.size();
    text += escapes && token.text[i + 1] == '\'' ? '\'' : token.text[i];
    if (escapes) text += token.text[++i];
  }
  return text;
}

}  // namespace

Tokens TokensOf(std::string_view text, bool has_backslash_escapes) {
  return sql::Tokenize(
      text, {.has_backslash_escapes = has_backslash_escapes, .has_mysql_comments = true});
}

std::string CanonicalSql(TokenSpan printed) {
  Tokens tokens(printed.begin(), printed.end());
  // MySQL marks each text with the character set of the session that created the object.
  std::erase_if(tokens, [](const Token& token) {
    return token.IsAnyOf({"_utf8mb4", "_utf8mb3", "_utf8", "_latin1", "_ascii"});
  });
  for (const std::string_view event : {"DELETE", "UPDATE"}) {
    ReplaceAll(tokens, {"ON", event, "RESTRICT"});
    ReplaceAll(tokens, {"ON", event, "NO", "ACTION"});
  }
  ReplaceAll(tokens, {"USING", "BTREE"});
  ReplaceAll(tokens, {"now", "("}, "current_timestamp(");
  ReplaceAll(tokens, {"current_timestamp", "(", ")"}, "current_timestamp");
  ReplaceAll(tokens, {"lcase", "("}, "lower(");
  ReplaceAll(tokens, {"ucase", "("}, "upper(");
  ReplaceAll(tokens, {"octet_length", "("}, "length(");
  ReplaceAll(tokens, {"MOD"}, "%");
  DropClause(tokens, "COMMENT", 2);
  PutZeroLast(tokens);
  RespellExists(tokens);
  RespellNotLike(tokens);
  DropNeedlessParentheses(tokens);
  return sql::Join(tokens, Spell);
}

Tokens PlainColumn(TokenSpan printed) {
  Tokens tokens(printed.begin(), printed.end());
  DropDisplayWidth(tokens, 0);
  DropClause(tokens, "COMMENT", 2);
  DropClause(tokens, "CHARACTER", 3);
  DropClause(tokens, "COLLATE", 2);
  for (size_t place = 0; (place = Find(tokens, {"NULL"}, place)) < tokens.size();) {
    if (At(tokens, place - 1).Is("NOT")) {
      ++place;
    } else if (At(tokens, place - 1).Is("DEFAULT")) {
      Replace(tokens, --place, 2);
    } else {
      Replace(tokens, place, 1);
    }
  }
  UnquoteNumber(tokens, Find(tokens, {"DEFAULT"}) + 1);
  return tokens;
}

std::string CanonicalRoutine(TokenSpan statement) {
  Tokens tokens(statement.begin(), statement.end());
  DropDisplayWidth(tokens, Find(tokens, {"RETURNS"}) + 1);
  return sql::Join(tokens);
}

Tokens WithoutDefiner(TokenSpan statement) {
  Tokens tokens(statement.begin(), statement.end());
  // The definer is `user`@`host`, or a role without a host.
  const size_t definer = Find(tokens, {"DEFINER"});
  if (At(tokens, definer + 1).Is("="))
    Replace(tokens, definer, At(tokens, definer + 3).Is("@") ? 5 : 3);
  Replace(tokens, 0, 1);
  return tokens;
}

}  // namespace reckon::mysql
