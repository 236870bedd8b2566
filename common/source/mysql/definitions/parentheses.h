#pragma once

#include "common/source/sql_tokens.h"

namespace reckon::mysql {

// MySQL prints parentheses around each operation, and MariaDB only where precedence needs them.
// This drops those that are certain to change nothing.
void DropNeedlessParentheses(sql::Tokens& tokens);

}  // namespace reckon::mysql
