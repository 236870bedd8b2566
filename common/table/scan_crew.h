#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>
#include <list>
#include <stop_token>
#include <thread>

#include "common/base/condition.h"
#include "common/source/database_pool.h"

namespace reckon {

// The threads that help one scan, each over a spare connection. The scan never waits for one to
// become free, so scans that compete for a pool cannot deadlock. Only the scan's own thread calls
// Recruit() and Finish(). The destructor stops the helpers and waits for them.
class ScanCrew {
 public:
  // Runs on a helper's thread, once it is connected. A failure means only that no more helpers are
  // recruited: one that has to fail the scan must say so itself.
  using Work = std::function<absl::Status(Database&, const std::stop_token&)>;

  // `spares` may be null.
  ScanCrew(DatabasePool* spares, Work work, const std::stop_token& stop)
      : spares_(spares), work_(std::move(work)), forward_stop_(stop, [this] { Dismiss(); }) {}
  ~ScanCrew() { Dismiss(); }

  // Brings the helpers up to this number, as far as connections are free.
  void Recruit(size_t helpers);

  // Helpers ask this between parts, and leave if it is so.
  bool IsWantedElsewhere() const { return spares_->IsWanted(); }

  // Once all parts are read, gives the helpers a moment to end their transactions. One that is
  // still waiting to be let in, as behind a pooler, is not waited for.
  void Finish();

 private:
  struct Helper {
    bool has_ended = false;
    std::jthread thread;
  };

  void Help(DatabasePool::Loan database, Helper& helper);
  void Dismiss() { dismissal_.request_stop(); }

  DatabasePool* const spares_;
  const Work work_;
  std::stop_source dismissal_;
  const std::stop_callback<std::function<void()>> forward_stop_;
  // Also guards each helper's `has_ended`.
  absl::Mutex mutex_;
  Condition ended_;
  size_t working_ ABSL_GUARDED_BY(mutex_) = 0;
  bool one_has_failed_ ABSL_GUARDED_BY(mutex_) = false;
  // Last, so that the threads end before anything that they use.
  std::list<Helper> helpers_;
};

// Connects again after a read was given up, unless it is still connected. A server at its limit may
// take a moment to see that the old session has ended.
absl::Status Reconnect(Database& database, const std::stop_token& stop);

}  // namespace reckon
