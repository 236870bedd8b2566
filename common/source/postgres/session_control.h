#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>

#include "common/source/watch.h"

namespace reckon::postgres {

// What tells one session from every other, on any server. Run it in that session.
inline constexpr const char* kIdentityQuery = R"(
  SELECT pg_catalog.pg_backend_pid(), EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time()),
         EXTRACT(epoch FROM pg_catalog.now()))";

// The last two parts of its answer, or nothing where that is not known.
struct SessionIdentity {
  std::string server_start;
  std::string seen_at;
};

std::shared_ptr<const SessionControl> ControlOf(const std::string& whole_url, PGconn* connection,
                                                SessionIdentity identity);

}  // namespace reckon::postgres
