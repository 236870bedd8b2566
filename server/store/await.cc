#include "server/store/await.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"

namespace reckon {

absl::StatusOr<bool> AwaitWithHeartbeat(Condition& condition, absl::Mutex& mutex,
                                        absl::FunctionRef<bool()> is_met, absl::Time deadline,
                                        OnHeartbeat heartbeat, const std::stop_token& stop) {
  while (
      !condition.Await(mutex, is_met, stop, std::min(deadline, SteadyNow() + kHeartbeatInterval))) {
    if (stop.stop_requested()) return Cancelled();
    if (SteadyNow() >= deadline) return false;
    mutex.Unlock();
    // Whatever happens, the caller has to get its mutex back.
    const absl::Status heard = UnlessExhausted(heartbeat);
    mutex.Lock();
    RETURN_IF_ERROR(heard);
  }
  return true;
}

}  // namespace reckon
