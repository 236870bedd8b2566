#pragma once

#include <optional>

#include "common/source/database.h"
#include "common/source/idle_pool.h"
#include "common/source/mysql/connection.h"

namespace reckon::mysql {

// The part of a server's set-up that is slow to read. No proof rests on it, so it may be a little
// old.
struct ServerSetup {
  std::vector<Obstacle> obstacles;
  bool is_replica = false;
  absl::Time read_at = absl::InfinitePast();
};

struct Session {
  static absl::StatusOr<Session> Open(const Url& url, const std::stop_token& stop);

  Connection connection;
  // Names the server and the second in which it started. A connection cannot outlive that.
  std::string server;
  // As it was last read.
  ServerSetup setup;
};

// The connections through which following asks its questions. Thread-safe.
class SessionPool {
 public:
  explicit SessionPool(Url url) : url_(std::move(url)) {}

  // `work` must only read, since it runs again if an idle connection turns out to be dead.
  absl::Status Run(const std::stop_token& stop, absl::FunctionRef<absl::Status(Session&)> work);

  // As Run(), for work that returns an absl::StatusOr.
  template <typename Work>
  auto Ask(const std::stop_token& stop, Work work) {
    std::invoke_result_t<Work, Session&> answer;
    const absl::Status ran =
        Run(stop, [&](Session& session) { return (answer = work(session)).status(); });
    if (!ran.ok()) answer = ran;
    return answer;
  }

  void CloseIdle() { idle_.Clear(); }
  const Url& url() const { return url_; }

 private:
  // One for the stream's thread, and one for the periodic checks or a comparison.
  static constexpr size_t kMaxIdle = 2;

  const Url url_;
  IdlePool<std::optional<Session>> idle_{kMaxIdle};
};

}  // namespace reckon::mysql
