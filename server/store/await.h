// Waiting on behalf of a caller who must keep hearing from this daemon.
#pragma once

#include "common/base/condition.h"
#include "common/protocol/replica.h"

namespace reckon {

// Tells a caller that its call is still being served. A failure means that the caller has gone.
using OnHeartbeat = absl::FunctionRef<absl::Status()>;

inline constexpr absl::Duration kHeartbeatInterval = absl::Milliseconds(250);

// A heartbeat that reaches the caller as the progress of a scan that has not begun. The observer
// must outlive it.
inline auto HeartbeatOf(const ScanObserver& observer) {
  return [&observer] { return observer(/*rows=*/0, /*estimated_rows=*/0); };
}

// Waits as Condition::Await() does, and returns whether `is_met` holds by the deadline. Four times
// a second it calls `heartbeat`, with the mutex let go. It fails if that fails, or if `stop` fires.
absl::StatusOr<bool> AwaitWithHeartbeat(Condition& condition, absl::Mutex& mutex,
                                        absl::FunctionRef<bool()> is_met, absl::Time deadline,
                                        OnHeartbeat heartbeat, const std::stop_token& stop)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

}  // namespace reckon
