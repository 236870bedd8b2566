// How a PostgreSQL URL becomes a libpq connection.
#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace reckon::postgres {

using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
// Names and values of libpq's connection parameters.
using LoginOptions = std::vector<std::pair<std::string, std::string>>;

// Blocks for up to 10 s for each host, unless the URL has another connect_timeout. `overrides` win
// over the URL.
absl::StatusOr<Handle> LogIn(const std::string& whole_url, const LoginOptions& overrides);

// Whether the server runs but turns everyone away, as it does while it shuts down. It blocks as
// LogIn() does.
bool IsClosedToClients(const std::string& whole_url);

// One of libpq's messages, or "" for null.
std::string OneLine(const char* text);

}  // namespace reckon::postgres
