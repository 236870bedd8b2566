#include "common/source/sql_tokens.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace reckon::sql {
namespace {

using Kind = Token::Kind;

bool IsSpace(char c) { return absl::ascii_isspace(static_cast<unsigned char>(c)); }

bool IsWordPart(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isalnum(byte) || c == '_' || c == '$' || byte >= 0x80;
}

}  // namespace

std::optional<Token> Lexer::Next() {
  const size_t unread = rest_.size();
  while (const size_t blank = BlankLength()) rest_.remove_prefix(blank);
  if (rest_.empty()) return std::nullopt;
  const auto [kind, length] = KindAndLength();
  Token token{kind, std::string(rest_.substr(0, length)), rest_.size() < unread};
  rest_.remove_prefix(length);
  return token;
}

size_t Lexer::LengthThrough(std::string_view end, size_t start) const {
  const size_t found = rest_.find(end, start);
  return found == std::string_view::npos ? rest_.size() : found + end.size();
}

size_t Lexer::BlankLength() {
  if (rest_.empty()) return 0;
  if (IsSpace(rest_.front())) return 1;
  if (syntax_.has_mysql_comments) {
    if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      in_code_comment_ = true;
      return std::min(rest_.find_first_not_of("0123456789", rest_.find('!') + 1), rest_.size());
    }
    if (rest_.starts_with("*/") && std::exchange(in_code_comment_, false)) return 2;
    if (rest_.starts_with('#')) return LengthThrough("\n", 1);
    if (rest_.starts_with("--") && rest_.size() > 2 && !IsSpace(rest_[2])) return 0;
  }
  if (rest_.starts_with("--")) return LengthThrough("\n", 2);
  return rest_.starts_with("/*") ? LengthThrough("*/", 2) : 0;
}

size_t Lexer::QuotedLength() const {
  const char quote = rest_.front();
  for (size_t i = 1; i < rest_.size(); ++i) {
    const bool escapes = rest_[i] == '\\' && syntax_.has_backslash_escapes && quote != '`';
    const bool is_doubled = rest_[i] == quote && i + 1 < rest_.size() && rest_[i + 1] == quote;
    if (escapes || is_doubled) {
      ++i;
    } else if (rest_[i] == quote) {
      return i + 1;
    }
  }
  return rest_.size();
}

std::pair<Kind, size_t> Lexer::KindAndLength() const {
  const char first = rest_.front();
  if (first == '\'') return {Kind::kString, QuotedLength()};
  if (first == '"' || first == '`') return {Kind::kQuotedName, QuotedLength()};
  if (first == '[' && syntax_.has_bracket_quotes) return {Kind::kQuotedName, LengthThrough("]", 1)};
  if (!IsWordPart(first)) return {Kind::kSymbol, 1};
  return {Kind::kWord, std::ranges::find_if_not(rest_, IsWordPart) - rest_.begin()};
}

bool Token::Is(std::string_view word) const {
  return std::ranges::equal(text, word, [](unsigned char one, unsigned char other) {
    return absl::ascii_tolower(one) == absl::ascii_tolower(other);
  });
}

bool Token::IsAnyOf(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [this](std::string_view word) { return Is(word); });
}

std::string Token::name() const {
  if (kind == Kind::kWord || kind == Kind::kSymbol) return text;
  std::string bare;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    bare += text[i];
    if (text[i] == text.back()) ++i;
  }
  return bare;
}

Tokens Tokenize(std::string_view text, const Syntax& syntax) {
  Tokens tokens;
  Lexer lexer(text, syntax);
  while (std::optional<Token> token = lexer.Next()) tokens.push_back(*std::move(token));
  return tokens;
}

const Token& At(TokenSpan tokens, size_t place) {
  static const Token kNothing;
  return place < tokens.size() ? tokens[place] : kNothing;
}

bool Matches(TokenSpan tokens, size_t place, std::initializer_list<std::string_view> words) {
  return std::ranges::all_of(words,
                             [&](std::string_view word) { return At(tokens, place++).Is(word); });
}

size_t After(TokenSpan tokens, size_t place) {
  for (int depth = 0; place < tokens.size();) {
    const Token& token = tokens[place++];
    if (token.kind == Kind::kSymbol) {
      const char symbol = token.text.front();
      if (symbol == '(' || symbol == '[') ++depth;
      if (symbol == ')' || symbol == ']') --depth;
    }
    if (depth <= 0) return place;
  }
  return tokens.size();
}

size_t Find(TokenSpan tokens, std::initializer_list<std::string_view> words, size_t start) {
  while (start < tokens.size() && !tokens[start].IsAnyOf(words)) start = After(tokens, start);
  return std::min(start, tokens.size());
}

std::vector<TokenSpan> ItemsOf(TokenSpan tokens, size_t place) {
  std::vector<TokenSpan> items;
  const size_t end = After(tokens, place);
  if (end < place + 2) return items;
  const TokenSpan inside = tokens.subspan(place + 1, end - place - 2);
  for (size_t start = 0; start < inside.size();) {
    const size_t comma = Find(inside, {","}, start);
    items.push_back(inside.subspan(start, comma - start));
    start = comma + 1;
  }
  return items;
}

void Replace(Tokens& tokens, size_t place, size_t count, TokenSpan with) {
  const auto at = [&](size_t i) {
    return tokens.begin() + static_cast<ptrdiff_t>(std::min(i, tokens.size()));
  };
  const auto gap = tokens.erase(at(place), at(place + count));
  tokens.insert(gap, with.begin(), with.end());
}

std::string TextOf(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens)
    text += token.follows_space && !text.empty() ? " " + token.text : token.text;
  return text;
}

std::string Join(TokenSpan tokens, absl::FunctionRef<std::string(const Token&)> spell) {
  std::string joined;
  for (const Token& token : tokens) {
    const std::string spelled = spell(token);
    joined += fmt::format("{}:{}", spelled.size(), spelled);
  }
  return joined;
}

std::string Join(TokenSpan tokens) {
  return Join(tokens, [](const Token& token) { return token.text; });
}

}  // namespace reckon::sql
