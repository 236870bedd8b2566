#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <utility>
#include <vector>

namespace reckon {

// Lets several threads share connections without waiting for each other's answers. A caller that
// finds none idle makes another, so there are as many as there have been callers at once, up to
// `max_idle` of which are kept. Thread-safe.
template <typename T>
class IdlePool {
 public:
  explicit IdlePool(size_t max_idle) : max_idle_(max_idle) {}

  // Returns work(T&). `make` returns a std::unique_ptr<T>, and is called only if none is idle.
  template <typename Make, typename Work>
  auto Use(Make make, Work work) {
    std::unique_ptr<T> item = Take();
    if (item == nullptr) item = make();
    auto result = work(*item);
    absl::MutexLock lock(&mutex_);
    if (idle_.size() < max_idle_) idle_.push_back(std::move(item));
    return result;
  }

  // Destroys those that are idle.
  void Clear() {
    while (Take() != nullptr) continue;
  }

 private:
  std::unique_ptr<T> Take() {
    absl::MutexLock lock(&mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

  const size_t max_idle_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
