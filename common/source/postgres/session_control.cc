#include "common/source/postgres/session_control.h"

#include <array>

#include "common/source/postgres/connection.h"

namespace reckon::postgres {
namespace {

using State = Sighting::State;

// $1 is the process, and $2 a moment at which it ran, since its number may be given out again.
constexpr const char* kOwnSession = R"(
  FROM pg_catalog.pg_stat_activity WHERE pid = $1::int AND pid <> pg_catalog.pg_backend_pid() AND
    (EXTRACT(epoch FROM backend_start) > NULLIF($2, '')::numeric) IS NOT TRUE)";

// Behind a pooler, any session of the role may be the one that runs the query.
constexpr const char* kAnySession = R"(
  FROM pg_catalog.pg_stat_activity WHERE usename = session_user AND
    datname = pg_catalog.current_database() AND pid <> pg_catalog.pg_backend_pid())";

// A session that waits for its client, or a sender of the log that waits for more to send, would
// have answered. One that may be working comes first.
constexpr const char* kActivityQuery = R"(
  SELECT COALESCE(state LIKE 'idle%' OR wait_event_type IN ('Client', 'Activity'), false),
         pg_catalog.concat_ws(', waiting for ', COALESCE(state, 'hidden'), wait_event) {}
  ORDER BY 1 LIMIT 1)";

// The server shows a process that was stopped in mid-query as active. The kernel knows better.
bool IsStoppedOnThisHost(const std::string& process) {
  const std::string status = ReadSmallFile("/proc/" + process + "/stat").value_or("");
  return status.starts_with(process + " (postgres) T") ||
         status.starts_with(process + " (postmaster) T");
}

class PostgresControl final : public SessionControl {
 public:
  PostgresControl(std::string url, PGconn* connection, SessionIdentity identity)
      : url_(std::move(url)),
        address_(OneLine(PQhostaddr(connection))),
        same_server_{{"host", PQhost(connection)},
                     {"hostaddr", address_},
                     {"port", PQport(connection)},
                     {"target_session_attrs", "any"},
                     {"connect_timeout", "10"}},
        process_(std::to_string(PQbackendPID(connection))),
        identity_(std::move(identity)),
        cancel_(PQgetCancel(connection), PQfreeCancel) {}

  Sighting Look() const override {
    const bool is_local = address_.empty() || address_.starts_with("127.") || address_ == "::1";
    if (is_local && IsStoppedOnThisHost(process_))
      return {State::kStuck, "the session's process is stopped"};
    absl::StatusOr<Visit> visit = VisitServer();
    if (!visit.ok()) return {};
    const absl::StatusOr<Result> session =
        visit->is_pooled ? visit->connection.Query(fmt::format(kActivityQuery, kAnySession))
                         : visit->connection.Query(fmt::format(kActivityQuery, kOwnSession),
                                                   {process_, identity_.seen_at});
    if (!session.ok()) return {};
    if (session->rows() == 0) return {State::kStuck, "the server no longer has the session"};
    return {session->Flag(0, 0) ? State::kStuck : State::kMayBeWorking,
            "the server shows the session as " + session->Text(0, 1)};
  }

  void Cancel() const override {
    std::array<char, 256> ignored;
    PQcancel(cancel_.get(), ignored.data(), ignored.size());
  }

  void Terminate() const override {
    absl::StatusOr<Visit> visit = VisitServer();
    if (!visit.ok() || visit->is_pooled || identity_.seen_at.empty()) return Cancel();
    visit->connection
        .Query(std::string("SELECT pg_catalog.pg_terminate_backend(pid)") + kOwnSession,
               {process_, identity_.seen_at})
        .IgnoreError();
  }

 private:
  struct Visit {
    Connection connection;
    bool is_pooled = false;
  };

  // Fails if a load balancer leads to another server than the session's.
  absl::StatusOr<Visit> VisitServer() const {
    ASSIGN_OR_RETURN(Handle handle, LogIn(url_, same_server_));
    const std::string announced = std::to_string(PQbackendPID(handle.get()));
    Connection connection(std::move(handle));
    ASSIGN_OR_RETURN(const Result own, connection.Query(kIdentityQuery));
    if (!identity_.server_start.empty() && own.At(0, 1) != identity_.server_start)
      return Fail(Reason::kDatabaseUnavailable, "another server answered");
    // A pooler announces a process number of its own making.
    return Visit{std::move(connection), own.At(0, 0) != announced};
  }

  const std::string url_;
  // Empty for a unix socket.
  const std::string address_;
  const LoginOptions same_server_;
  const std::string process_;
  const SessionIdentity identity_;
  const std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> cancel_;
};

}  // namespace

std::shared_ptr<const SessionControl> ControlOf(const std::string& whole_url, PGconn* connection,
                                                SessionIdentity identity) {
  return std::make_shared<PostgresControl>(whole_url, connection, std::move(identity));
}

}  // namespace reckon::postgres
