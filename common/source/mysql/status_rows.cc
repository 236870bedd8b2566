#include "common/source/mysql/status_rows.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "common/base/units.h"
#include "common/source/mysql/log_offset.h"

namespace reckon::mysql {

uint32_t NumberOf(const std::string& value) { return ParseWhole<uint32_t>(value).value_or(0); }

uint64_t OffsetOf(const std::string& file, const std::string& place) {
  return LogOffset(file, ParseCount(place).value_or(0));
}

absl::StatusOr<std::vector<Facts>> ReadRows(Connection& connection, const std::string& sql) {
  std::vector<std::string> names;
  ASSIGN_OR_RETURN(const auto rows, connection.Query(sql, &names));
  std::vector<Facts> named;
  for (const Connection::TextRow& row : rows) {
    Facts& facts = named.emplace_back();
    for (size_t i = 0; i < names.size(); ++i) {
      facts[absl::StrReplaceAll(absl::AsciiStrToLower(names[i]),
                                {{"master", "source"}, {"slave", "replica"}})] = row[i];
    }
  }
  return named;
}

std::string Grant(std::string_view privileges, const std::string& account) {
  const size_t at = account.rfind('@');
  return fmt::format("GRANT {} TO {}@{};", privileges, Identifier(account.substr(0, at)),
                     Identifier(account.substr(at + 1)));
}

}  // namespace reckon::mysql
