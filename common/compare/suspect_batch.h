#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "common/compare/comparison.h"
#include "common/compare/evidence.h"
#include "common/index/shelf.h"
#include "common/report/row_report.h"

namespace reckon {

// The suspects that are confirmed together, in key order, and the reading of their rows. What it
// is given must outlive it. Not thread-safe.
class SuspectBatch {
 public:
  enum class Finding { kOpen, kCleared, kDrift };

  struct Case {
    Evidence evidence;
    Finding finding = Finding::kOpen;
    // Where the values of each side's last read are kept.
    std::array<Shelf::Place, 2> values{};
    bool is_proven = false;
    // For a row on which replication has stopped: what the report calls it.
    std::optional<v1::Change> blocks_as;
    // For a row that --ignore-newer leaves out: the most copies that either side has shown.
    uint64_t ignored_copies = 0;
  };
  using Cases = std::vector<Case*>;

  struct ReadMode {
    enum class Kind { kInOrder, kSample };

    Kind kind = Kind::kInOrder;
    absl::Duration writer_wait;
    // Do not believe an index that lacks a row which the snapshot held.
    bool insist = false;
  };

  SuspectBatch(Side& source, Side& target, const Schema& schema, const ComparisonOptions& options,
               PagePool& pool)
      : sides_{&source, &target},
        schema_(schema),
        options_(options),
        values_(pool, 2 * kOwnBytesOfRead) {}

  uint64_t ignored() const { return ignored_; }

  // Whether nothing is left to report, not even among the cases that were set aside.
  bool empty() const { return cases_.empty() && set_aside_.empty(); }
  size_t size() const { return cases_.size(); }
  bool HasRoomFor(const Suspect& suspect) const;
  // A suspect that is `proven` is drift already, and is not among the open cases.
  Case& Add(const Suspect& suspect, bool proven);
  Cases Open();

  absl::Status Read(Role role, const Cases& cases, const ReadMode& mode);
  absl::Status ReadBoth(const Cases& cases, const ReadMode& mode);
  // The two halves of ReadBoth(). Between them the sides are reading, and must be asked nothing.
  absl::Status AskBoth(const Cases& cases, const ReadMode& mode);
  absl::Status CollectBoth(const Cases& cases, const ReadMode& mode);

  // Gives the proven cases their values, where both rows still are what the snapshots held.
  absl::Status ReadValuesOfProven();

  // Reports drift, and what is still open as unsettled. Then the batch is empty.
  absl::Status Report(RowReport& report);
  // The two halves of Report(). Between them the batch takes new cases and may ask for their rows.
  // It must not collect any, since their values take the place of those that are to be reported.
  void SetAside();
  absl::Status ReportSetAside(RowReport& report);

 private:
  absl::Status Ask(Role role, const Cases& cases, const ReadMode& mode);
  absl::Status Collect(Role role, const Cases& cases, const ReadMode& mode);
  absl::Status WaiveIfIgnored(const CurrentRow& row, Case& owner);
  absl::Status KeepValues(Role role, std::string_view values, Case& owner);

  std::array<Side*, 2> sides_;
  const Schema& schema_;
  const ComparisonOptions& options_;
  uint64_t ignored_ = 0;
  std::deque<Case> cases_;
  std::deque<Case> set_aside_;
  size_t key_bytes_ = 0;
  Shelf values_;
};

}  // namespace reckon
