#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <memory>
#include <span>
#include <stop_token>
#include <string_view>

#include "common/index/cancelled_keys.h"

namespace reckon {

// The entries that two scans have in common, unsorted, in a pool's pages. Thread-safe.
class CancelledEntries {
 public:
  using Visitor = absl::FunctionRef<absl::Status(std::string_view records)>;

  // Without `keeps_records` it keeps only CancelledKeys, which get `own_bytes`.
  CancelledEntries(PagePool& pool, const Hasher& hasher, bool keeps_records, size_t own_bytes)
      : hasher_(hasher),
        keeps_records_(keeps_records),
        records_(pool),
        keys_(pool, hasher, own_bytes) {}

  // Takes what WriteEntryBody() wrote.
  absl::Status Add(std::string_view records);

  // Whether each certainly has a key of its own, which no snapshot has either. If so, they are
  // forgotten. Call it once.
  absl::StatusOr<bool> ForgetIfDistinct(std::span<const std::shared_ptr<const Snapshot>> snapshots,
                                        const std::stop_token& stop);

  // Visits what was added. Returns false if that was not kept.
  absl::StatusOr<bool> Visit(Visitor visit) const;

 private:
  const Hasher hasher_;
  const bool keeps_records_;
  mutable absl::Mutex mutex_;
  // Usually never read, so it is cheap even where it spills.
  Tape records_ ABSL_GUARDED_BY(mutex_);
  CancelledKeys keys_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
