// When each differing row of one table was first reported. No I/O and no clock.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace reckon {

// The rows that differed as of the latest report. Rows are known only by a hash of their key.
struct DatedRows {
  struct Row {
    uint64_t hash = 0;
    // Zero if the row was already differing at some time when there was no room to remember it.
    int64_t first_seen_unix_micros = 0;

    bool operator==(const Row&) const = default;
  };

  // In ascending order of hash.
  std::vector<Row> rows;
  // More rows differed than there was room for, so one that is not here need not be new.
  bool is_truncated = false;

  const Row* Find(uint64_t hash) const;
  bool operator==(const DatedRows&) const = default;
};

// Dates the rows of one report as they come, and then works out what to remember for the next.
// It holds at most `max_rows` hashes beyond those of `before`, which must outlive it.
// Not thread-safe.
class RowDater {
 public:
  RowDater(const DatedRows& before, size_t max_rows) : before_(before), max_rows_(max_rows) {}

  // Returns when the row was first reported, if that is known. A row that is not `settled` may be
  // mere lag, so it continues a run of reports but does not begin one.
  std::optional<absl::Time> Add(uint64_t hash, bool settled, absl::Time now);

  // Returns at most `room` rows. `latest` is `before`, unless another report has ended meanwhile.
  // Only a report that `covers_table` shows that the rows which it does not name have come to
  // agree.
  DatedRows Finish(const DatedRows& latest, bool covers_table, size_t room) const;

 private:
  // The date of a reported row that is not among `known`.
  int64_t DateOfNewRow(const DatedRows& known) const;

  const DatedRows& before_;
  const size_t max_rows_;
  std::vector<uint64_t> reported_;
  size_t new_rows_ = 0;
  // All the new rows of a report share one date: the moment of its first row.
  std::optional<absl::Time> began_;
};

}  // namespace reckon
