// Proves that a log has missed no write to a table, by holding the writes that it brought against
// the server's own count. No I/O.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "common/source/table_capture.h"

namespace reckon {

// Ties the server's count to a scan. Until a write goes unlogged or is rolled back, the count
// exceeds the ledger's total by exactly `surplus` whenever no writer is open.
struct Baseline {
  // As in a WriteCount.
  std::string counter;
  Writes surplus;
  // The most that any count has shown.
  uint64_t accesses = 0;
  // If not empty, why nothing can be proven until the table is scanned again.
  std::string doubt;
};

// How many writes the stream has brought one table since it was captured, by position.
// Not thread-safe.
class WriteLedger {
 public:
  // Covers several seconds of a busy table, which is as old as a count gets before it is judged.
  static constexpr size_t kMaxEntries = 32'768;

  struct Entry {
    LogPosition transaction;
    // Up to and including that transaction.
    Writes total;
  };

  struct Verdict {
    // Empty if the log explains every write that was counted.
    std::string why_not;
    // No later count can do better.
    bool is_final = false;
  };

  explicit WriteLedger(const LogOrder& order) : order_(&order) {}

  void Add(Entry entry);
  Writes total() const { return entries_.empty() ? Writes() : entries_.back().total; }

  // For both of these, the stream must have passed the count's position.
  Baseline MakeBaseline(const WriteCount& count) const;
  Verdict Judge(const Baseline& baseline, const WriteCount& count) const;

 private:
  // Nothing if the ledger no longer reaches back to the position.
  std::optional<Writes> TotalAt(const LogPosition& position) const;

  const LogOrder* order_;
  // Oldest first.
  std::deque<Entry> entries_;
  bool has_forgotten_ = false;
};

}  // namespace reckon
