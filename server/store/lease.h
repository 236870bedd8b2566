#pragma once

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <memory>
#include <vector>

#include "common/protocol/snapshot.h"

namespace reckon {

// An epoch keeps old records, or a whole old volume, on disk. So a comparison holds one only by a
// lease, which each of its requests renews. Thread-safe.
class Leases {
 public:
  explicit Leases(absl::Duration term) : term_(term) {}

  // The same snapshot, whose reads fail once its lease has run out. Dropping it ends the lease.
  std::shared_ptr<const Snapshot> Grant(std::shared_ptr<const Snapshot> snapshot);

  // Lets go of each snapshot whose lease was last renewed a term before `now`.
  // `now` is on the steady clock.
  void Expire(absl::Time now);

  size_t active() const;

 private:
  class Lease;

  const absl::Duration term_;
  mutable absl::Mutex mutex_;
  std::vector<std::weak_ptr<Lease>> leases_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
