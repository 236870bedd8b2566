#include "common/source/mysql/session_control.h"

#include <algorithm>
#include <array>

#include "common/base/clock.h"
#include "common/base/units.h"

namespace reckon::mysql {
namespace {

using State = Sighting::State;

constexpr const char* kIdentityQuery =
    "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir), CONNECTION_ID()";

// The states of a session that waits for its client, in MariaDB's words and in MySQL's.
constexpr auto kClientWaits = std::to_array<std::string_view>(
    {"Writing to net", "Reading from net", "Sending to client", "Receiving from client"});

class MysqlControl final : public SessionControl {
 public:
  MysqlControl(Login login, std::string server, std::string session, bool is_proxied)
      : login_(std::move(login)),
        server_(std::move(server)),
        session_(std::move(session)),
        is_proxied_(is_proxied) {}

  Sighting Look() const override {
    absl::StatusOr<Connection> connection = Connect();
    if (!connection.ok() || is_proxied_) return {};
    const absl::StatusOr<bool> restarted = HasRestarted(*connection);
    if (!restarted.ok()) return {};
    const auto rows = connection->Query(
        "SELECT command, state FROM information_schema.processlist WHERE id = " + session_);
    if (!rows.ok()) return {};
    if (*restarted || rows->empty()) return {State::kStuck, "the server no longer has the session"};
    const std::string& command = rows->front()[0];
    const std::string& state = rows->front()[1];
    const bool is_stuck = command == "Sleep" || std::ranges::count(kClientWaits, state) > 0;
    return {is_stuck ? State::kStuck : State::kMayBeWorking,
            "the server shows the session's state as " + (state.empty() ? command : state)};
  }

  void Cancel() const override {
    absl::StatusOr<Connection> connection = Connect();
    // A proxy knows the session by the number that it announced, whichever server runs it.
    if (connection.ok() && (is_proxied_ || !HasRestarted(*connection).value_or(true)))
      connection->Query("KILL " + session_).IgnoreError();
  }

  void Terminate() const override { Cancel(); }

 private:
  absl::StatusOr<Connection> Connect() const {
    ASSIGN_OR_RETURN(Handle handle, LogIn(login_));
    return Connection(std::move(handle));
  }

  // After a restart, the session's number is another's. So it is on another server, to which a load
  // balancer may have led: that is a failure.
  absl::StatusOr<bool> HasRestarted(Connection& connection) const {
    // The server counts whole seconds, and not on this machine's clock.
    constexpr absl::Duration kSlack = absl::Seconds(2);
    const absl::Duration age = SteadyNow() - opened_;
    ASSIGN_OR_RETURN(const auto identity, connection.Query(kIdentityQuery));
    if (identity.at(0)[0] != server_)
      return Fail(Reason::kDatabaseUnavailable, "another server answered");
    ASSIGN_OR_RETURN(const auto uptime, connection.Query("SHOW GLOBAL STATUS LIKE 'Uptime'"));
    if (uptime.empty()) return false;
    ASSIGN_OR_RETURN(const uint64_t seconds, ParseCount(uptime[0][1]));
    return absl::Seconds(seconds) + kSlack < age;
  }

  const Login login_;
  const std::string server_;
  const std::string session_;
  const bool is_proxied_;
  const absl::Time opened_ = SteadyNow();
};

}  // namespace

absl::StatusOr<std::shared_ptr<const SessionControl>> ControlOf(const Login& login,
                                                                Connection& connection) {
  const std::string announced = std::to_string(mysql_thread_id(connection.get()));
  const auto identity = connection.Query(kIdentityQuery);
  if (!identity.ok() && ReasonOf(identity.status()) == Reason::kDatabaseUnavailable)
    return identity.status();
  // A server that will not say who it is can be trusted no further than a proxy.
  if (!identity.ok() || identity->empty())
    return std::make_shared<MysqlControl>(login, "", announced, /*is_proxied=*/true);
  const Connection::TextRow& row = identity->front();
  return std::make_shared<MysqlControl>(login, row[0], announced, row[1] != announced);
}

}  // namespace reckon::mysql
