// Decides which tables keep cells, so that thousands of tables need little more memory than a few.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "server/store/summaries.h"

namespace reckon {

// The memory is the process's, and so is the count. Thread-safe.
class CellBudget {
 public:
  // The rows that a table needs double with every so many sets of cells. So a table that comes late
  // still gets cells if it is large, and it takes a billion rows to get the 65th set.
  static constexpr size_t kSetsPerDoubling = 4;

  static bool HasRoomFor(uint64_t rows) {
    const size_t doublings = sets_ / kSetsPerDoubling;
    return doublings < 64 && rows >> doublings >= kMinElementsForCells;
  }

  // They count until their last user has gone.
  static KeptCells Keep(std::vector<Cell> cells) {
    auto kept = std::make_unique<const std::vector<Cell>>(std::move(cells));
    ++sets_;
    return {kept.release(), [](const std::vector<Cell>* unused) {
              --sets_;
              delete unused;
            }};
  }

 private:
  static inline std::atomic<size_t> sets_ = 0;
};

}  // namespace reckon
