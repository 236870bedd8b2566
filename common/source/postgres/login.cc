#include "common/source/postgres/login.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/source/password_file.h"

namespace reckon::postgres {
namespace {

// Calls one of libpq's functions that take the parameters as two arrays.
template <typename Call>
auto WithParameters(const std::string& whole_url, const LoginOptions& overrides, Call call)
    -> absl::StatusOr<decltype(call(nullptr, nullptr, 0))> {
  const auto [url, password_file] = SplitPasswordFile(whole_url);
  // The URL overrides what comes before it, and is overridden by what follows.
  LoginOptions options = {{"fallback_application_name", "reckon"},
                          {"connect_timeout", "10"},
                          {"keepalives_idle", "15"},
                          {"keepalives_interval", "5"},
                          {"keepalives_count", "3"},
                          {"dbname", url},
                          {"client_encoding", "UTF8"}};
  if (!password_file.empty()) {
    ASSIGN_OR_RETURN(const std::string password, ReadSecret(password_file));
    options.emplace_back("password", password);
  }
  options.insert(options.end(), overrides.begin(), overrides.end());
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : options) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return call(names.data(), values.data(), /*expand_dbname=*/1);
}

absl::StatusOr<Handle> LogInOnce(const std::string& whole_url, const LoginOptions& overrides) {
  ASSIGN_OR_RETURN(PGconn* const made, WithParameters(whole_url, overrides, PQconnectdbParams));
  Handle handle(made, PQfinish);
  if (PQstatus(made) != CONNECTION_OK || PQsetnonblocking(made, 1) != 0) {
    const std::string message = OneLine(PQerrorMessage(made));
    const bool denied = PQconnectionNeedsPassword(made) != 0 ||
                        message.find("authentication failed") != std::string::npos;
    return Fail(denied ? Reason::kAccessDenied : Reason::kDatabaseUnavailable, "PostgreSQL: {}",
                message);
  }
  PQsetNoticeProcessor(
      made, [](void*, const char*) {}, nullptr);
  return handle;
}

// A login reads the catalog, so a standby may cancel it like any query. libpq gives no error code.
bool WasCancelledByStandby(const absl::Status& login) {
  return MessageOf(login).find("conflict with recovery") != std::string::npos;
}

}  // namespace

absl::StatusOr<Handle> LogIn(const std::string& whole_url, const LoginOptions& overrides) {
  constexpr int kMaxTries = 10;
  for (int tries = 1;; ++tries) {
    absl::StatusOr<Handle> handle = LogInOnce(whole_url, overrides);
    if (handle.ok() || tries == kMaxTries || !WasCancelledByStandby(handle.status())) return handle;
  }
}

bool IsClosedToClients(const std::string& whole_url) {
  return WithParameters(whole_url, {{"application_name", "reckon_ping"}}, PQpingParams)
             .value_or(PQPING_NO_ATTEMPT) == PQPING_REJECT;
}

std::string OneLine(const char* text) {
  std::string line = text == nullptr ? "" : text;
  std::ranges::replace(line, '\n', ' ');
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

}  // namespace reckon::postgres
