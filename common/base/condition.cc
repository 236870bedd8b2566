#include "common/base/condition.h"

#include <algorithm>

#include "common/base/clock.h"

namespace reckon {
namespace {

// A longer wait could overflow, and would overlook the time that the machine spends asleep.
constexpr absl::Duration kLongestWait = absl::Minutes(1);

// Gives a held absl::Mutex the method names that the standard library asks of a lock.
struct HeldMutex {
  void lock() const ABSL_NO_THREAD_SAFETY_ANALYSIS { mutex.Lock(); }
  void unlock() const ABSL_NO_THREAD_SAFETY_ANALYSIS { mutex.Unlock(); }

  absl::Mutex& mutex;
};

}  // namespace

bool Condition::Await(absl::Mutex& mutex, absl::FunctionRef<bool()> is_met,
                      const std::stop_token& stop, absl::Time deadline) {
  HeldMutex held{mutex};
  while (!is_met()) {
    const absl::Duration left = deadline - SteadyNow();
    if (left <= absl::ZeroDuration() || stop.stop_requested()) return false;
    changed_.wait_for(held, stop, absl::ToChronoNanoseconds(std::min(left, kLongestWait)), is_met);
  }
  return true;
}

}  // namespace reckon
