// Splits MySQL's SQL into words, so that a few things can be told without parsing it. No I/O.
#pragma once

#include <string>
#include <string_view>

#include "common/source/sql_tokens.h"

namespace reckon::mysql {

struct SqlToken {
  enum class Kind { kEnd, kWord, kQuotedName, kString, kSymbol };

  Kind kind = Kind::kEnd;
  // Without quotes and escapes.
  std::string text;

  bool is_end() const { return kind == Kind::kEnd; }
  bool may_be_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  // Whether it is this keyword, in any letter case, or this symbol.
  bool Is(std::string_view word) const;
};

// Takes any bytes. It skips comments, but reads those that the server runs, such as /*!80000 … */.
// Text in double quotes counts as a name, which it is under ANSI_QUOTES.
class SqlLexer {
 public:
  // The text must outlive it.
  explicit SqlLexer(std::string_view text)
      : lexer_(text, {.has_backslash_escapes = true, .has_mysql_comments = true}) {}

  SqlToken Next();
  // Takes the next token only if it is this keyword or symbol.
  bool Accept(std::string_view word);

 private:
  sql::Lexer lexer_;
};

}  // namespace reckon::mysql
