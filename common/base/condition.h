#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <condition_variable>
#include <stop_token>

namespace reckon {

// A condition variable for an absl::Mutex. Abseil's own waits cannot be ended by a stop token, and
// their deadlines move when someone sets the wall clock. Thread-safe.
class Condition {
 public:
  // Call it after changing anything that a waiter's `is_met` reads.
  void NotifyAll() { changed_.notify_all(); }

  // Lets go of the mutex until `is_met` holds, `stop` fires or the deadline passes on SteadyNow().
  // Returns whether it holds. It is called with the mutex held, so mark a lambda that reads guarded
  // members with ABSL_EXCLUSIVE_LOCKS_REQUIRED.
  bool Await(absl::Mutex& mutex, absl::FunctionRef<bool()> is_met, const std::stop_token& stop,
             absl::Time deadline = absl::InfiniteFuture()) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex);

 private:
  std::condition_variable_any changed_;
};

}  // namespace reckon
