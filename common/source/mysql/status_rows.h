// What MySQL and MariaDB say of themselves, under the same names on every version of either.
#pragma once

#include <mysqld_error.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/source/mysql/connection.h"

namespace reckon::mysql {

// Values by their names, in lower case. One that the server lacks reads as "".
using Facts = std::map<std::string, std::string>;

// The version of MySQL that renamed the statements about replicas.
inline constexpr unsigned long kSaysReplicaSince = 80022;

inline bool IsOn(const std::string& value) {
  return !value.empty() && value != "0" && value != "OFF";
}

// Zero for what is not a number.
uint32_t NumberOf(const std::string& value);

// As Position::offset. Zero if there is no file.
uint64_t OffsetOf(const std::string& file, const std::string& place);

// Nothing if this user may not ask it.
template <typename T>
absl::StatusOr<std::optional<T>> UnlessDenied(absl::StatusOr<T> answer) {
  if (answer.ok()) return *std::move(answer);
  if (ReasonOf(answer.status()) == Reason::kAccessDenied ||
      ErrorNumberOf(answer.status()) == ER_SPECIFIC_ACCESS_DENIED_ERROR)
    return std::nullopt;
  return answer.status();
}

// The columns of each row, under the names that MySQL has used since 8.0.22.
absl::StatusOr<std::vector<Facts>> ReadRows(Connection& connection, const std::string& sql);

// The statement that gives privileges to an account, which is spelled as CURRENT_USER() gives it.
std::string Grant(std::string_view privileges, const std::string& account);

}  // namespace reckon::mysql
