#pragma once

#include <absl/synchronization/mutex.h>

#include <functional>

#include "common/table/table_reader.h"

namespace reckon {

// Turns the rows of a scan into entries, and tells an observer how many there are. What it is given
// must outlive it. Thread-safe.
class EntryCollector {
 public:
  // Takes the entries of the rows, as BucketSorter::Add() does.
  using Sink = std::function<absl::Status(ByteWriter records, const RowBatch& rows)>;

  EntryCollector(const TablePlan& plan, const ScanObserver& observer)
      : plan_(plan), observer_(observer) {}

  // The consumer for one attempt, whose rows count from zero.
  RowConsumer Start(Sink sink);
  uint64_t rows() const;

 private:
  absl::Status Count(uint64_t rows);

  const TablePlan& plan_;
  const ScanObserver& observer_;
  mutable absl::Mutex mutex_;
  uint64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time next_report_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
