#pragma once

#include <memory>
#include <string>

#include "common/base/condition.h"
#include "common/source/idle_pool.h"
#include "common/source/postgres/sessions.h"

namespace reckon::postgres {

// The connections over which a change log, its stream and its captures ask about the catalog and
// the slot. Thread-safe.
class SharedSessions {
 public:
  explicit SharedSessions(std::string url) : url_(std::move(url)) {}

  // Runs `work` in a transaction, once a connection is free. It must not call this again.
  template <typename Work>
  auto Ask(const std::stop_token& stop, Work work) -> decltype(work(std::declval<Connection&>())) {
    if (!Enter(stop)) return Cancelled();
    auto result = idle_.Use([this] { return std::make_unique<Sessions>(url_); },
                            [&](Sessions& sessions) { return sessions.Once(stop, work); });
    Exit();
    return result;
  }

  void CloseIdle() { idle_.Clear(); }

 private:
  // With a second one, a comparison need not wait for a statement that is waiting for a lock.
  static constexpr int kConnections = 2;

  bool Enter(const std::stop_token& stop) {
    absl::MutexLock lock(&mutex_);
    const auto has_room = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return in_use_ < kConnections;
    };
    if (!freed_.Await(mutex_, has_room, stop)) return false;
    ++in_use_;
    return true;
  }

  void Exit() {
    absl::MutexLock lock(&mutex_);
    --in_use_;
    freed_.NotifyAll();
  }

  const std::string url_;
  IdlePool<Sessions> idle_{kConnections};
  absl::Mutex mutex_;
  Condition freed_;
  int in_use_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon::postgres
