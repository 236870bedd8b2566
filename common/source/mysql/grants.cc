#include "common/source/mysql/grants.h"

#include <absl/strings/str_replace.h>

#include <optional>
#include <regex>

namespace reckon::mysql {
namespace {

// What the lines of SHOW GRANTS that are about this database say of one privilege.
struct Holdings {
  bool is_global = false;
  // MySQL can take a global privilege back for one database.
  bool is_revoked = false;
  bool is_on_table = false;
  // Of the grants on a database, the server applies only the closest: by name, or else by pattern.
  std::optional<bool> by_name;
  bool by_pattern = false;

  bool suffice() const {
    return (is_global && !is_revoked) || is_on_table || by_name.value_or(by_pattern);
  }
};

}  // namespace

absl::StatusOr<bool> IsGranted(Connection& connection, std::string_view privilege,
                               const std::string& table) {
  static const std::regex kLine(
      R"(^(GRANT|REVOKE) ([A-Z_, ]+) ON (\*|`((?:[^`]|``)+)`)\.(\*|`(?:[^`]|``)+`) (?:TO|FROM) )");
  ASSIGN_OR_RETURN(const auto lines, connection.Query("SHOW GRANTS"));
  Holdings holdings;
  for (const Connection::TextRow& line : lines) {
    std::smatch parts;
    if (!std::regex_search(line[0], parts, kLine) || (parts[5] != "*" && parts[5] != table))
      continue;
    const bool has =
        parts[2] == "ALL PRIVILEGES" || parts.str(2).find(privilege) != std::string::npos;
    if (parts[3] == "*") {
      holdings.is_global = holdings.is_global || has;
      continue;
    }
    const std::string pattern = absl::StrReplaceAll(parts.str(4), {{"``", "`"}});
    ASSIGN_OR_RETURN(
        const auto fits,
        connection.Query("SELECT CONVERT(DATABASE() USING utf8mb4) LIKE " + Literal(pattern)));
    if (fits[0][0] != "1") continue;
    if (parts[1] == "REVOKE") {
      holdings.is_revoked = holdings.is_revoked || has;
    } else if (parts[5] != "*") {
      holdings.is_on_table = holdings.is_on_table || has;
    } else if (pattern.find('%') == std::string::npos) {
      holdings.by_name = has || holdings.by_name.value_or(false);
    } else {
      holdings.by_pattern = holdings.by_pattern || has;
    }
  }
  return holdings.suffice();
}

}  // namespace reckon::mysql
