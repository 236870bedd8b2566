#include "common/source/database_pool.h"

#include <absl/cleanup/cleanup.h>

#include <exception>
#include <utility>

#include "common/base/clock.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

// A comparison borrows several times in a row. Were a scan to take the connection back in between,
// it would wait each time.
constexpr absl::Duration kNoSparesAfterWait = absl::Seconds(1);
// Each refusal is a line in the server's log.
constexpr absl::Duration kNoGrowthAfterRefusal = absl::Seconds(10);

}  // namespace

DatabasePool::DatabasePool(std::string url, size_t max_connections)
    : DatabasePool([own_url = std::move(url)] { return OpenDatabase(own_url); }, max_connections) {}

absl::StatusOr<DatabasePool::Loan> DatabasePool::Borrow(const std::stop_token& stop) {
  for (absl::Status refusal;;) {
    ASSIGN_OR_RETURN(std::unique_ptr<Database> database, AwaitOne(refusal, stop));
    absl::Cleanup give_up = [this] { TakeBack(nullptr); };
    refusal = database->Connect(stop);
    if (refusal.ok()) {
      std::move(give_up).Cancel();
      return Lend(std::move(database), /*closes_afterwards=*/false);
    }
    if (stop.stop_requested()) return refusal;
    const absl::MutexLock lock(&mutex_);
    if (lent_ > 1) last_refusal_ = SteadyNow();
  }
}

absl::StatusOr<std::unique_ptr<Database>> DatabasePool::AwaitOne(const absl::Status& refusal,
                                                                 const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  // Whoever has been refused does not ask the server again.
  const auto is_settled = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return refusal.ok() ? CanLend() : !idle_.empty() || lent_ == 0;
  };
  while (!is_settled()) {
    ++waiting_;
    // No one announces that the pool may grow again.
    returned_.Await(mutex_, is_settled, stop, SteadyNow() + kNoGrowthAfterRefusal);
    --waiting_;
    last_wait_ = SteadyNow();
    if (stop.stop_requested()) return Cancelled();
  }
  if (idle_.empty()) RETURN_IF_ERROR(refusal);
  return Take();
}

DatabasePool::Loan DatabasePool::BorrowSpare() {
  absl::ReleasableMutexLock lock(&mutex_);
  if (!CanLend() || waiting_ > 0 || SteadyNow() - last_wait_ < kNoSparesAfterWait) return nullptr;
  // Left open, it might use up the server's limit, which a repair's writer also has to fit into.
  const bool closes_afterwards = idle_.empty();
  absl::StatusOr<std::unique_ptr<Database>> database = Take();
  lock.Release();
  return database.ok() ? Lend(*std::move(database), closes_afterwards) : nullptr;
}

bool DatabasePool::IsWanted() const {
  const absl::MutexLock lock(&mutex_);
  return waiting_ > 0;
}

bool DatabasePool::CanLend() const {
  return !idle_.empty() || lent_ == 0 ||
         (lent_ < max_connections_ && SteadyNow() - last_refusal_ > kNoGrowthAfterRefusal);
}

absl::StatusOr<std::unique_ptr<Database>> DatabasePool::Take() {
  std::unique_ptr<Database> database;
  if (idle_.empty()) {
    ASSIGN_OR_RETURN(database, open_());
  } else {
    database = std::move(idle_.back());
    idle_.pop_back();
  }
  ++lent_;
  return database;
}

DatabasePool::Loan DatabasePool::Lend(std::unique_ptr<Database> database, bool closes_afterwards) {
  return {database.release(), [this, closes_afterwards](Database* returned) {
            std::unique_ptr<Database> owned(returned);
            // A call that ran out of memory may have left it within a query or an old snapshot.
            if (std::uncaught_exceptions() > 0 || (closes_afterwards && !IsWanted())) owned.reset();
            TakeBack(std::move(owned));
          }};
}

void DatabasePool::TakeBack(std::unique_ptr<Database> database) {
  const absl::MutexLock lock(&mutex_);
  --lent_;
  if (database != nullptr) idle_.push_back(std::move(database));
  last_return_ = SteadyNow();
  returned_.NotifyAll();
}

void DatabasePool::CloseIfUnusedFor(absl::Duration time) {
  // Declared before the lock, so that they say goodbye to the server after it is released.
  std::vector<std::unique_ptr<Database>> closing;
  const absl::MutexLock lock(&mutex_);
  if (SteadyNow() - last_return_ >= time) closing.swap(idle_);
}

}  // namespace reckon
