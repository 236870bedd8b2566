#include "common/source/mysql/stream/sql_lexer.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace reckon::mysql {
namespace {

bool IsWordByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || byte == '$' || !absl::ascii_isascii(byte);
}

char Unescaped(char letter) {
  constexpr std::string_view kLetters = "0bnrtZ";
  const size_t place = kLetters.find(letter);
  return place == std::string_view::npos ? letter : "\0\b\n\r\t\x1A"[place];
}

}  // namespace

bool SqlToken::Is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) &&
         std::ranges::equal(text, word, {}, absl::ascii_tolower, absl::ascii_tolower);
}

SqlToken SqlLexer::Next() {
  using enum SqlToken::Kind;
  SkipBlanks();
  if (rest_.empty()) return {};
  const char first = rest_.front();
  if (first == '\'') return {kString, ReadQuoted()};
  if (first == '`' || first == '"') return {kQuotedName, ReadQuoted()};
  const size_t length = std::ranges::find_if_not(rest_, IsWordByte) - rest_.begin();
  SqlToken token{length > 0 ? kWord : kSymbol,
                 std::string(rest_.substr(0, std::max<size_t>(length, 1)))};
  rest_.remove_prefix(token.text.size());
  return token;
}

bool SqlLexer::Accept(std::string_view word) {
  SqlLexer ahead = *this;
  if (!ahead.Next().Is(word)) return false;
  *this = ahead;
  return true;
}

void SqlLexer::SkipBlanks() {
  while (!rest_.empty()) {
    if (absl::ascii_isspace(rest_.front())) {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      SkipPast("!");
      while (!rest_.empty() && absl::ascii_isdigit(rest_.front())) rest_.remove_prefix(1);
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(2);
      SkipPast("*/");
    } else if (rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
    } else if (rest_.front() == '#' ||
               (rest_.size() > 2 && rest_.starts_with("--") && absl::ascii_isspace(rest_[2]))) {
      SkipPast("\n");
    } else {
      return;
    }
  }
}

void SqlLexer::SkipPast(std::string_view end) {
  const size_t place = rest_.find(end);
  rest_.remove_prefix(place == std::string_view::npos ? rest_.size() : place + end.size());
}

std::string SqlLexer::ReadQuoted() {
  const char quote = rest_.front();
  std::string text;
  size_t at = 1;
  while (at < rest_.size()) {
    const char byte = rest_[at++];
    const bool has_next = at < rest_.size();
    if (byte == '\\' && quote != '`' && has_next) {
      text += Unescaped(rest_[at++]);
    } else if (byte != quote) {
      text += byte;
    } else if (has_next && rest_[at] == quote) {
      text += rest_[at++];
    } else {
      break;
    }
  }
  rest_.remove_prefix(at);
  return text;
}

}  // namespace reckon::mysql
