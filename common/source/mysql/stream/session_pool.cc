#include "common/source/mysql/stream/session_pool.h"

#include "common/base/status.h"

namespace reckon::mysql {
namespace {

constexpr unsigned long kCachesStatisticsSince = 80003;

// Both terms count from the start of the statement, so their difference is exact.
constexpr std::string_view kServerQuery = R"(
  SELECT CONCAT_WS(' ', {}, @@hostname, @@port, ROUND(UNIX_TIMESTAMP() - variable_value))
  FROM {}.global_status WHERE variable_name = 'Uptime')";

}  // namespace

absl::StatusOr<Session> Session::Open(const Url& url, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Connection opened, Connection::Open(url, stop));
  ASSIGN_OR_RETURN(
      const auto rows,
      opened.Query(opened.is_mariadb()
                       ? fmt::format(kServerQuery, "@@global.server_id", "information_schema")
                       : fmt::format(kServerQuery, "@@server_uuid", "performance_schema")));
  // MySQL would otherwise keep the time of a table's last commit for a day, for every user.
  if (opened.IsMysqlSince(kCachesStatisticsSince))
    RETURN_IF_ERROR(opened.Query("SET information_schema_stats_expiry = 0").status());
  return Session{std::move(opened), rows.empty() ? "" : rows[0][0]};
}

absl::Status SessionPool::Run(const std::stop_token& stop,
                              absl::FunctionRef<absl::Status(Session&)> work) {
  const auto attempt = [&](std::optional<Session>& session) -> absl::Status {
    if (!session) {
      ASSIGN_OR_RETURN(session, Session::Open(url_, stop));
    }
    absl::Status status = session->connection.Interruptibly(stop, [&] { return work(*session); });
    if (!status.ok()) session.reset();
    return status;
  };
  return idle_.Use([] { return std::make_unique<std::optional<Session>>(); },
                   [&](std::optional<Session>& session) {
                     const bool was_idle = session.has_value();
                     const absl::Status status = attempt(session);
                     const bool was_dead = was_idle && !status.ok() &&
                                           ReasonOf(status) == Reason::kDatabaseUnavailable;
                     return was_dead ? attempt(session) : status;
                   });
}

}  // namespace reckon::mysql
