#include "common/source/database_pool.h"

#include <exception>

#include "common/base/clock.h"
#include "common/source/engine.h"

namespace reckon {

absl::StatusOr<DatabasePool::Loan> DatabasePool::Borrow(const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  const auto has_one = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !idle_.empty() || unopened_ > 0;
  };
  if (!returned_.Await(mutex_, has_one, stop)) return Cancelled();
  if (idle_.empty()) {
    ASSIGN_OR_RETURN(std::unique_ptr<Database> opened, OpenDatabase(url_));
    idle_.push_back(std::move(opened));
    --unopened_;
  }
  Database* const database = idle_.back().release();
  idle_.pop_back();
  return Loan(database, [this](Database* returned) {
    std::unique_ptr<Database> owned(returned);
    // A call that ran out of memory may have left it within a query, or within an old snapshot.
    if (std::uncaught_exceptions() > 0) owned.reset();
    const absl::MutexLock relock(&mutex_);
    if (owned != nullptr) {
      idle_.push_back(std::move(owned));
    } else {
      ++unopened_;
    }
    last_return_ = SteadyNow();
    returned_.NotifyAll();
  });
}

void DatabasePool::CloseIfUnusedFor(absl::Duration time) {
  // Declared before the lock, so that they say goodbye to the server after it is released.
  std::vector<std::unique_ptr<Database>> closing;
  const absl::MutexLock lock(&mutex_);
  if (SteadyNow() - last_return_ < time) return;
  unopened_ += idle_.size();
  closing.swap(idle_);
}

}  // namespace reckon
