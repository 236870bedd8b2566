#include "common/source/mysql/grants.h"

#include <absl/strings/str_replace.h>

#include <regex>

namespace reckon::mysql {

absl::StatusOr<bool> IsGranted(Connection& connection, std::string_view privilege,
                               const std::string& table) {
  static const std::regex kGrant(
      R"(^GRANT ([A-Z_, ]+) ON (\*|`((?:[^`]|``)+)`)\.(\*|`(?:[^`]|``)+`) TO )");
  ASSIGN_OR_RETURN(const auto grants, connection.Query("SHOW GRANTS"));
  for (const Connection::TextRow& grant : grants) {
    std::smatch parts;
    if (!std::regex_search(grant[0], parts, kGrant) || (parts[4] != "*" && parts[4] != table) ||
        (parts[1] != "ALL PRIVILEGES" && parts.str(1).find(privilege) == std::string::npos))
      continue;
    const std::string pattern =
        parts[2] == "*" ? "%" : absl::StrReplaceAll(parts.str(3), {{"``", "`"}});
    ASSIGN_OR_RETURN(
        const auto fits,
        connection.Query("SELECT CONVERT(DATABASE() USING utf8mb4) LIKE " + Literal(pattern)));
    if (fits[0][0] == "1") return true;
  }
  return false;
}

}  // namespace reckon::mysql
