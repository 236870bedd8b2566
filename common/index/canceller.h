#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "common/base/condition.h"
#include "common/index/cancelled_entries.h"
#include "common/index/run_matcher.h"

namespace reckon {

// Takes out of two scans that run at once many of the entries that both have, so that only the rest
// needs sorting. The two rests differ in exactly the keys in which the tables do.
//
// Each side calls Sift() for all of its entries, then EndScan() and Agree(). However far it gets,
// it calls Leave(). The tables must have a key. The pool must outlive it. Thread-safe.
class Canceller {
 public:
  struct Limits {
    // Of the entries that wait, outside of the pool. Cancelled keys take up to a third as much.
    size_t waiting_bytes = 0;
    // Each side's first rows pass by. For so few, sorting is quick and less trouble.
    uint64_t passed_rows = 100'000;
    // By Role: the side is a file, so it burdens no server to slow its scan or to repeat it.
    std::array<bool, 2> is_local{};
  };
  // Is called four times a second while the other side scans or sorts, with the rows it has
  // brought.
  using WaitObserver = std::function<absl::Status(uint64_t other_rows)>;

  Canceller(PagePool& pool, const Hasher& hasher, Limits limits)
      : limits_(limits),
        cancelled_(pool, hasher, !limits.is_local[kSource] || !limits.is_local[kTarget],
                   limits.waiting_bytes / 3),
        matcher_(limits.waiting_bytes) {}

  // Lets the other side catch up a little, if this one is local and leads by much. It is for a scan
  // that is in nobody's way meanwhile.
  void KeepInStep(Role role);

  // Takes what WriteEntryBody() wrote for some rows, and returns such records for this side's rest:
  // any of these or of earlier ones.
  absl::StatusOr<ByteWriter> Sift(Role role, ByteWriter records, size_t rows);

  // Waits until no more of this side's entries can cancel, and returns the last of its rest.
  absl::StatusOr<ByteWriter> EndScan(Role role, const WaitObserver& observer,
                                     const std::stop_token& stop);

  // Takes the side's sorted rest, and returns whether that may stand for its table. It may not if
  // the other side has left early, or if a table may repeat the key of a cancelled row. The side
  // then has to add what VisitCancelled() gives. If any rows have cancelled, this waits for the
  // other.
  absl::StatusOr<bool> Agree(Role role, std::shared_ptr<const Snapshot> rest,
                             const WaitObserver& observer, const std::stop_token& stop);
  // Between two local sides it returns false, and the side has to scan again.
  absl::StatusOr<bool> VisitCancelled(CancelledEntries::Visitor visit) const {
    return cancelled_.Visit(visit);
  }

  // The other side no longer waits for this one. It allocates nothing.
  void Leave();

  // On each side.
  uint64_t cancelled_rows() const;

 private:
  // By more rows than can safely wait for their partners.
  bool Leads(Role role) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Runs `work` unless any has failed before. A failure may have lost either side's entries.
  absl::Status UnlessBroken(absl::FunctionRef<void()> work) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Await(Role role, absl::FunctionRef<bool()> is_met, const WaitObserver& observer,
                     const std::stop_token& stop) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsOver() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return has_one_left_ || matcher_.has_given_up();
  }

  const Limits limits_;
  CancelledEntries cancelled_;

  mutable absl::Mutex mutex_;
  Condition changed_;
  RunMatcher matcher_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::array<uint64_t, 2> rows_ ABSL_GUARDED_BY(mutex_){};
  bool has_one_scan_ended_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_one_left_ ABSL_GUARDED_BY(mutex_) = false;
  // Of the side that waits in Agree().
  std::shared_ptr<const Snapshot> first_rest_ ABSL_GUARDED_BY(mutex_);
  std::optional<bool> rests_stand_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
