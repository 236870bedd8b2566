#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <string_view>
#include <vector>

#include "common/base/condition.h"
#include "common/index/token_tapes.h"
#include "common/protocol/snapshot.h"
#include "common/row/hasher.h"
#include "common/source/role.h"

namespace reckon {

// Takes out of two scans that run at once the entries that both have, so that only the rest needs
// sorting. The two rests differ in exactly the keys in which the tables do.
//
// Replicas mostly deliver their rows in a similar order. So entries are cut into short runs, at
// places that their fingerprints choose, and a run waits a while for the same bytes from the other
// side. The order affects only how much cancels, and where little does, it is soon given up.
//
// Each side calls Sift() for all of its entries, then EndScan(), then Agree(), and at last Leave().
// The tables must have a key. The pool must outlive it. Thread-safe.
class Canceller {
 public:
  struct Limits {
    // Of the entries that wait, outside of the pool.
    size_t waiting_bytes = 0;
    // Each side's first rows pass by. For so few, sorting is quick and less trouble.
    uint64_t passed_rows = 100'000;
  };
  // Is called four times a second during a wait, with the rows that the other side has brought.
  using WaitObserver = std::function<absl::Status(uint64_t other_rows)>;

  Canceller(PagePool& pool, const Hasher& hasher, Limits limits)
      : hasher_(hasher), limits_(limits), cancelled_tokens_(pool) {}

  // Takes what WriteEntryBody() wrote for some rows, and returns such records for this side's rest:
  // any of these or of earlier ones. It fails once is_void().
  absl::StatusOr<ByteWriter> Sift(Role role, ByteWriter records, size_t rows);

  // Waits until no more of this side's entries can cancel, and returns the last of its rest.
  absl::StatusOr<ByteWriter> EndScan(Role role, const WaitObserver& observer,
                                     const std::stop_token& stop);

  // Takes the side's sorted rest. If any rows have cancelled, it waits for the other's, and checks
  // that no table repeats the key of such a row. It fails, and is_void(), unless that is certain.
  absl::Status Agree(Role role, std::shared_ptr<const Snapshot> rest, const WaitObserver& observer,
                     const std::stop_token& stop);

  // The other side no longer waits for this one. With `scans_again`, what this side has brought
  // does not count, so if any of it has cancelled then the other's rest is void too.
  void Leave(Role role, bool scans_again);

  // Whether the rests are of no use, and so both sides have to scan again and keep every entry.
  bool is_void() const;
  // On each side.
  uint64_t cancelled_rows() const;

 private:
  enum class Stage { kScanning, kSorting, kDone };

  struct Run {
    // The start of its last fingerprint.
    uint64_t name;
    std::string_view records;
    size_t rows;
  };
  // What one call of Sift() took.
  struct Batch {
    Role role;
    ByteWriter records;
    std::vector<Run> runs;
    // After the last run.
    std::string_view tail;
    size_t waiting_runs = 0;
    uint64_t matches_before = 0;
  };
  using Batches = std::list<std::shared_ptr<Batch>>;
  struct Waiting {
    Batches::iterator batch;
    std::string_view records;
  };

  struct Party {
    Stage stage = Stage::kScanning;
    uint64_t rows = 0;
    // For its rest, and not yet returned.
    ByteWriter uncancelled;
    std::shared_ptr<const Snapshot> rest;
  };

  // Gives the batch its runs and its tail.
  static void Cut(Batch& batch);
  // Notes those of its runs that cancel, and returns its side's uncancelled records.
  ByteWriter Admit(const std::shared_ptr<Batch>& batch, std::vector<std::string_view>& cancelled);
  // Returns whether the run has cancelled. Otherwise it now waits, or is among the uncancelled.
  bool Offer(Batches::iterator batch, const Run& run) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Ends the waits of its runs, and forgets it.
  void Release(Batches::iterator batch) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Close() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Await(Role role, absl::FunctionRef<bool()> is_met, const WaitObserver& observer,
                     const std::stop_token& stop) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Hasher hasher_;
  const Limits limits_;
  TokenTapes cancelled_tokens_;

  mutable absl::Mutex mutex_;
  Condition changed_;
  std::array<Party, 2> parties_ ABSL_GUARDED_BY(mutex_);
  // Those with a run that waits, from the oldest on.
  Batches batches_ ABSL_GUARDED_BY(mutex_);
  size_t batch_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // By name.
  absl::flat_hash_map<uint64_t, Waiting> waiting_ ABSL_GUARDED_BY(mutex_);
  // Of runs that met with one name: how many were equal, and lately how many more than were not.
  uint64_t matches_ ABSL_GUARDED_BY(mutex_) = 0;
  int likeness_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t cancelled_rows_ ABSL_GUARDED_BY(mutex_) = 0;
  // Nothing more will cancel.
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_void_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace reckon
