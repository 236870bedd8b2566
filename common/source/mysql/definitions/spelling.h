// Sets aside the ways in which MySQL, MariaDB and their versions print one definition. Two results
// of a function are equal only if the definitions mean the same. No I/O.
#pragma once

#include <string>
#include <string_view>

#include "common/source/sql_tokens.h"

namespace reckon::mysql {

sql::Tokens TokensOf(std::string_view text, bool has_backslash_escapes = true);

// For what the server prints from its own parse: an index, a constraint, a view or table options.
std::string CanonicalSql(sql::TokenSpan printed);

// For what follows a column's name. It leaves out the comment, character set and collation.
sql::Tokens PlainColumn(sql::TokenSpan printed);

// For the CREATE statement of a routine, most of which is as it was written.
std::string CanonicalRoutine(sql::TokenSpan statement);

// A CREATE statement without that word, and without its DEFINER.
sql::Tokens WithoutDefiner(sql::TokenSpan statement);

}  // namespace reckon::mysql
