#pragma once

#include <span>
#include <vector>

#include "common/index/tape.h"
#include "common/report/report.h"

namespace reckon {

// One target's differing rows, held back until every target of the table has been compared, so that
// each row can name all the targets on which it differs. Not thread-safe.
class HeldRows {
 public:
  HeldRows(std::string peer, PagePool& pool) : peer_(std::move(peer)), events_(pool) {}

  absl::Status Add(const v1::ReconcileResponse& event);
  void Close() { std::ranges::sort(keys_); }

  // `all` are closed, and include this.
  absl::Status Release(std::span<const HeldRows> all, const EventSink& sink) const;

 private:
  std::string peer_;
  Tape events_;
  // A hash of each row's key.
  std::vector<uint64_t> keys_;
};

}  // namespace reckon
