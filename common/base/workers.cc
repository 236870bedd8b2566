#include "common/base/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "common/base/exhaustion.h"

namespace reckon {
namespace {

// One connection delivers rows no faster than four threads hash them.
constexpr size_t kMaxThreads = 4;
constexpr size_t kQueuedTasksPerThread = 2;

// Over all Workers of the process: their threads, and the threads that submit to them.
std::atomic<size_t> busy_threads = 0;

// Without one, to hand a task over only moves its data to another core's cache, which costs 5%.
bool HasSpareCore() {
  static const size_t cores = std::thread::hardware_concurrency();
  return busy_threads < cores;
}

// Returns false if the system has no thread to give. The work is then shared among fewer.
bool AddThread(std::vector<std::jthread>& threads, const std::function<void()>& work) {
  return UnlessExhausted([&] {
           threads.emplace_back(work);
           return absl::OkStatus();
         })
      .ok();
}

}  // namespace

void InParallel(size_t count, size_t threads, absl::FunctionRef<void(size_t)> work) {
  std::atomic<size_t> next = 0;
  // The first exception of any thread ends the work, and comes out on the caller's.
  std::atomic_flag has_thrown;
  std::exception_ptr thrown;
  const auto take = [&] {
    try {
      for (size_t i = next++; i < count; i = next++) work(i);
    } catch (const std::exception&) {
      next = count;
      if (!has_thrown.test_and_set()) thrown = std::current_exception();
    }
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(count, threads) && AddThread(helpers, take)) continue;
  take();
  helpers.clear();
  if (thrown != nullptr) std::rethrow_exception(thrown);
}

Workers::~Workers() {
  if (submitted_ > 0) busy_threads -= 1 + threads_.size();
  absl::MutexLock lock(&mutex_);
  queue_.clear();
  closed_ = true;
}

absl::Status Workers::Submit(Task task) {
  // The first task starts no thread, so a small table needs none.
  const bool is_first = submitted_++ == 0;
  if (!is_first && !scheduling_) scheduling_.emplace();
  if (is_first ||
      (threads_.size() < kMaxThreads && HasSpareCore() && AddThread(threads_, [this] { Work(); })))
    ++busy_threads;
  {
    absl::MutexLock lock(&mutex_);
    if (!failure_.ok()) return failure_;
    if (queue_.size() < kQueuedTasksPerThread * threads_.size()) {
      queue_.push_back(std::move(task));
      return absl::OkStatus();
    }
  }
  Run(task);
  absl::MutexLock lock(&mutex_);
  return failure_;
}

absl::Status Workers::Finish() {
  {
    absl::MutexLock lock(&mutex_);
    closed_ = true;
  }
  Work();
  busy_threads -= threads_.size();
  threads_.clear();
  absl::MutexLock lock(&mutex_);
  return failure_;
}

void Workers::Work() {
  while (true) {
    Task task;
    {
      absl::MutexLock lock(&mutex_, absl::Condition(this, &Workers::HasWorkOrIsClosed));
      if (queue_.empty()) return;
      task = std::move(queue_.front());
      queue_.pop_front();
    }
    Run(task);
  }
}

void Workers::Run(const Task& task) {
  const absl::Status status = UnlessExhausted(task);
  if (status.ok()) return;
  absl::MutexLock lock(&mutex_);
  failure_.Update(status);
  queue_.clear();
}

bool Workers::HasWorkOrIsClosed() const { return closed_ || !queue_.empty(); }

}  // namespace reckon
