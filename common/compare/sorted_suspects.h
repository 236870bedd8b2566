#pragma once

#include "common/index/sorter.h"
#include "common/protocol/key_step.h"
#include "common/report/report_row.h"

namespace reckon {

// Puts suspects into the order of a report, within the pool's memory budget. The pool must outlive
// it. Not thread-safe.
class SortedSuspects {
 public:
  explicit SortedSuspects(PagePool& pool) : sorter_(pool) {}

  absl::Status Add(const Suspect& suspect, const RowDescriber& describer);
  uint64_t size() const { return sorter_.size(); }

  // Visits each in order. Call it once, after the last Add().
  absl::Status Drain(SuspectVisitor visit);

 private:
  Sorter sorter_;
  ByteWriter order_;
  ByteWriter record_;
};

}  // namespace reckon
