// SQL as tokens, so that things can be told of it without parsing it. No I/O.
#pragma once

#include <absl/functional/function_ref.h>

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reckon::sql {

struct Token {
  enum class Kind { kWord, kQuotedName, kString, kSymbol };

  Kind kind = Kind::kSymbol;
  // As it was written, with any quotes.
  std::string text;
  bool follows_space = false;

  // Whether it is this keyword, in any letter case, or this symbol.
  bool Is(std::string_view word) const;
  bool IsAnyOf(std::initializer_list<std::string_view> words) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  // Without its quotes.
  std::string name() const;
};

using Tokens = std::vector<Token>;
using TokenSpan = std::span<const Token>;

// What sets one engine's SQL apart.
struct Syntax {
  bool has_backslash_escapes = false;
  // [name]
  bool has_bracket_quotes = false;
  // "#" begins a comment, "--" does only before a space, and /*!80000 … */ holds code.
  bool has_mysql_comments = false;
};

// Takes any bytes, and drops comments. A number is a word, and each symbol is one character.
class Lexer {
 public:
  // The text must outlive it.
  Lexer(std::string_view text, const Syntax& syntax) : rest_(text), syntax_(syntax) {}

  // Nothing at the end of the text.
  std::optional<Token> Next();

 private:
  size_t LengthThrough(std::string_view end, size_t start) const;
  // Of the space, the comment, or the marker around code in a comment that comes next.
  size_t BlankLength();
  size_t QuotedLength() const;
  std::pair<Token::Kind, size_t> KindAndLength() const;

  std::string_view rest_;
  Syntax syntax_;
  bool in_code_comment_ = false;
};

Tokens Tokenize(std::string_view text, const Syntax& syntax = {});

// A token that is nothing where `place` is out of range, which includes one before the start.
const Token& At(TokenSpan tokens, size_t place);

// Whether these keywords or symbols follow each other from `place` on.
bool Matches(TokenSpan tokens, size_t place, std::initializer_list<std::string_view> words);

// The place after the token at `place`, or after the whole group if it opens one with ( or [.
size_t After(TokenSpan tokens, size_t place);

// The first place from `start` on, outside of any group, where one of these stands, or else the
// end.
size_t Find(TokenSpan tokens, std::initializer_list<std::string_view> words, size_t start = 0);

// The items of the group that opens at `place`, split at its own commas.
std::vector<TokenSpan> ItemsOf(TokenSpan tokens, size_t place);

// Replaces up to `count` tokens from `place` on.
void Replace(Tokens& tokens, size_t place, size_t count, TokenSpan with = {});

// As it was written, with one space for each run of spaces and comments.
std::string TextOf(TokenSpan tokens);

// Joins the tokens, each as `spell` gives it, so that different lists give different results.
std::string Join(TokenSpan tokens, absl::FunctionRef<std::string(const Token&)> spell);
std::string Join(TokenSpan tokens);

}  // namespace reckon::sql
