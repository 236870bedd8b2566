#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "common/base/condition.h"
#include "common/source/database.h"

namespace reckon {

// Shares a few connections to one database among any number of threads.
class DatabasePool {
 public:
  // Goes back to the pool, which must outlive it, when dropped. Hold only one at a time.
  using Loan = std::shared_ptr<Database>;
  // Makes one that is not connected yet.
  using Opener = std::function<absl::StatusOr<std::unique_ptr<Database>>()>;

  DatabasePool(std::string url, size_t max_connections);
  DatabasePool(Opener open, size_t max_connections)
      : open_(std::move(open)), max_connections_(max_connections) {}

  // Waits while all are on loan. If the server refuses another connection, it waits for one of
  // those that the pool has, and fails only if there is none.
  absl::StatusOr<Loan> Borrow(const std::stop_token& stop);

  // For work that can do without. Null, at once, if none is free or others have lately had to wait.
  // It may not be connected yet. Give it back soon after IsWanted() turns true.
  Loan BorrowSpare();
  // Whether a call of Borrow() is waiting.
  bool IsWanted() const;

  size_t max_connections() const { return max_connections_; }

  // Closes the connections that are not on loan, if none has come back for this long.
  void CloseIfUnusedFor(absl::Duration time);

 private:
  bool CanLend() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Takes an idle one, or else opens one, and counts it as lent.
  absl::StatusOr<std::unique_ptr<Database>> Take() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::unique_ptr<Database>> AwaitOne(const absl::Status& refusal,
                                                     const std::stop_token& stop);
  Loan Lend(std::unique_ptr<Database> database, bool closes_afterwards);
  // Takes null for one that has been closed.
  void TakeBack(std::unique_ptr<Database> database);

  const Opener open_;
  const size_t max_connections_;
  mutable absl::Mutex mutex_;
  Condition returned_;
  std::vector<std::unique_ptr<Database>> idle_ ABSL_GUARDED_BY(mutex_);
  size_t lent_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t waiting_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_return_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_wait_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time last_refusal_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace reckon
