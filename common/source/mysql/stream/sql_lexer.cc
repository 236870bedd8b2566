#include "common/source/mysql/stream/sql_lexer.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace reckon::mysql {
namespace {

char Unescaped(char letter) {
  constexpr std::string_view kLetters = "0bnrtZ";
  const size_t place = kLetters.find(letter);
  return place == std::string_view::npos ? letter : "\0\b\n\r\t\x1A"[place];
}

// The closing quote is absent if the text was cut off.
std::string Unquoted(std::string_view quoted) {
  const char quote = quoted.front();
  std::string text;
  for (size_t at = 1; at < quoted.size(); ++at) {
    const bool has_next = at + 1 < quoted.size();
    if (quoted[at] == '\\' && quote != '`' && has_next) {
      text += Unescaped(quoted[++at]);
    } else if (quoted[at] != quote) {
      text += quoted[at];
    } else if (has_next) {
      text += quoted[++at];
    }
  }
  return text;
}

}  // namespace

bool SqlToken::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) &&
         std::ranges::equal(text, word, {}, absl::ascii_tolower, absl::ascii_tolower);
}

SqlToken SqlLexer::Next() {
  using enum sql::Token::Kind;
  std::optional<sql::Token> token = lexer_.Next();
  if (!token) return {};
  if (token->kind == kString) return {SqlToken::Kind::kString, Unquoted(token->text)};
  if (token->kind == kQuotedName) return {SqlToken::Kind::kQuotedName, Unquoted(token->text)};
  return {token->kind == kWord ? SqlToken::Kind::kWord : SqlToken::Kind::kSymbol,
          std::move(token->text)};
}

bool SqlLexer::Accept(std::string_view word) {
  SqlLexer ahead = *this;
  if (!ahead.Next().Is(word)) return false;
  *this = ahead;
  return true;
}

}  // namespace reckon::mysql
