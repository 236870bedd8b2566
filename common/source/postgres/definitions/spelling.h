// Sets aside the ways in which PostgreSQL spells one definition differently: from version to
// version, and before and after a dump has made it parse its own output. No I/O.
#pragma once

#include <string>
#include <string_view>

namespace reckon::postgres {

// Takes what pg_get_expr() and its kin print when they are not asked to be pretty. Two results are
// equal only if the texts mean the same.
std::string CanonicalSql(std::string_view text);

}  // namespace reckon::postgres
