#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>

#include <deque>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "common/base/batch_scheduling.h"

namespace reckon {

// Runs tasks on a few threads, in no order, until one fails. When the threads fall behind, the
// submitter runs its task itself, which bounds the memory that waiting tasks hold.
//
// One thread submits, and destroys it. From its second task on, that thread is taken for a reader
// of many rows, and has BatchScheduling. The destructor drops tasks that have not started and waits
// for the others.
class Workers {
 public:
  using Task = std::function<absl::Status()>;

  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // Returns the first failure so far, which tells the submitter to stop.
  absl::Status Submit(Task task);
  // Waits for every task, and returns the first failure. Nothing is submitted afterwards.
  absl::Status Finish();

 private:
  void Work();
  void Run(const Task& task);
  bool HasWorkOrIsClosed() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::deque<Task> queue_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  size_t submitted_ = 0;
  std::optional<BatchScheduling> scheduling_;
  std::vector<std::jthread> threads_;
};

// Calls `work` with each number below `count`, on up to `threads` threads of which one is the
// caller's.
void InParallel(size_t count, size_t threads, absl::FunctionRef<void(size_t)> work);

}  // namespace reckon
