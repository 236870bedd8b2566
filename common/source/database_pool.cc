#include "common/source/database_pool.h"

#include "common/base/clock.h"
#include "common/source/engine.h"

namespace reckon {

absl::StatusOr<DatabasePool::Loan> DatabasePool::Borrow(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!returned_.wait(lock, stop, [this] { return !idle_.empty() || unopened_ > 0; }))
    return Cancelled();
  if (idle_.empty()) {
    ASSIGN_OR_RETURN(std::unique_ptr<Database> opened, OpenDatabase(url_));
    idle_.push_back(std::move(opened));
    --unopened_;
  }
  Database* const database = idle_.back().release();
  idle_.pop_back();
  return Loan(database, [this](Database* returned) {
    const std::lock_guard relock(mutex_);
    idle_.emplace_back(returned);
    last_return_ = SteadyNow();
    returned_.notify_one();
  });
}

void DatabasePool::CloseIfUnusedFor(absl::Duration time) {
  const std::lock_guard lock(mutex_);
  if (SteadyNow() - last_return_ < time) return;
  unopened_ += idle_.size();
  idle_.clear();
}

}  // namespace reckon
