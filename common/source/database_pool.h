#pragma once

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

  DatabasePool(std::string url, size_t max_connections)
      : url_(std::move(url)), unopened_(max_connections) {}

  // Waits while all are on loan.
  absl::StatusOr<Loan> Borrow(const std::stop_token& stop);

  // Closes the connections that are not on loan, if none has come back for this long.
  void CloseIfUnusedFor(absl::Duration time);

 private:
  const std::string url_;
  absl::Mutex mutex_;
  Condition returned_;
  size_t unopened_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<Database>> idle_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_return_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
