// Rows that differ between two snapshots are only suspects: the snapshots were taken at different
// moments, and writes may be on their way. Confirm reads them again until each is cleared or
// proven. docs/confirm.md explains the rules, and evidence.h applies them to one row.
#pragma once

#include "common/compare/comparison.h"
#include "common/compare/suspect_batch.h"
#include "common/compare/waiter.h"

namespace reckon {

// Takes suspects in key order, and confirms them in batches. What it is given must outlive it.
// Not thread-safe.
class Confirmer {
 public:
  Confirmer(Side& source, Side& target, LagWatcher& watcher, const ComparisonOptions& options,
            PagePool& pool, RowReport& report)
      : watcher_(watcher),
        options_(options),
        report_(report),
        shares_values_(source.shares_values() && target.shares_values()),
        waiter_(watcher, options),
        batch_(source, target, report.schema(), options, pool) {}

  // A suspect is `proven` if both snapshots show its row at one moment.
  absl::Status Add(const Suspect& suspect, bool proven);
  absl::Status Finish();

  // The least certain way in which any row was confirmed. Nothing if none was read.
  std::optional<Basis> basis() const { return basis_; }

  uint64_t ignored() const { return batch_.ignored(); }
  // The suspects that were seen to differ, and then to agree.
  uint64_t cleared() const { return cleared_; }

 private:
  using Cases = SuspectBatch::Cases;
  using ReadMode = SuspectBatch::ReadMode;

  // Ends the batch if it cannot take the suspect, or is not worth filling further.
  absl::Status MakeRoomFor(const Suspect& suspect);
  // Confirms the batch, and begins the next. Its rows are reported later.
  absl::Status Decide();
  // Gives each case a finding, or leaves it open at the timeout. With `insist`, no index is
  // believed.
  absl::Status Settle(Cases open, bool insist);
  absl::Status RunRounds(Cases open, bool insist);
  // Reads one side, at a point in the order of commits that is no earlier than the other's last
  // read.
  absl::Status ReadNext(Role role, Cases& open, ReadMode mode, absl::Time deadline);
  // Closes the cases that a round has decided. `cleared` says whether it has cleared any so far.
  void Judge(Cases& open, const Evidence::Round& round, bool cleared);
  void ClearArrived(Cases& open) const;
  absl::Status SampleAndPause(const Cases& open, bool insist);
  // Looks harder for rows that have vanished, and returns those that turn up.
  absl::StatusOr<Cases> FindHidden(const Cases& cases);

  // Whether a difference that is read now is proven with no wait. It goes by the last Relate().
  bool NeedsNoWait() const;
  bool has_key() const { return !report_.schema().key.empty(); }
  std::array<bool, 2> follows() const {
    return {waiter_.Follows(kSource), waiter_.Follows(kTarget)};
  }
  void NoteBasis(Basis basis) { basis_ = std::min(basis_.value_or(basis), basis); }

  LagWatcher& watcher_;
  const ComparisonOptions& options_;
  RowReport& report_;
  // Proven suspects are then read once, for the values in their report.
  bool shares_values_;
  Waiter waiter_;
  SuspectBatch batch_;
  std::optional<Basis> basis_;
  uint64_t cleared_ = 0;
  // Rounds in a row that have cleared no row.
  int fruitless_rounds_ = 0;
  // A read by key took so long that it must be scanning the table, so no samples are taken.
  bool slow_reads_ = false;
  // Where among the open cases the next sample begins.
  size_t next_sampled_ = 0;
};

}  // namespace reckon
