#pragma once

#include <string>

#include "common/compare/stop_inquiry.h"
#include "common/compare/suspect_batch.h"

namespace reckon {

// Takes the place of Confirmer while replication is stopped, when no wait would end. It reads the
// suspects once, and then asks the leader's log which of them the changes that wait will touch.
// Those lag, and the others have drifted. What it is given must outlive it. Not thread-safe.
class StoppedConfirmer {
 public:
  StoppedConfirmer(Sides& sides, const Stop& stop, const ComparisonOptions& options, PagePool& pool,
                   RowReport& report)
      : sides_(sides),
        stop_(stop),
        report_(report),
        history_(*options.appliers),
        batch_(sides.source, sides.target, report.schema(), options, pool),
        findings_{stop.follower, stop.applier},
        unreadable_(stop.unreadable) {}

  // Takes the suspects in key order. The rows of the stop's conflicts must be among them.
  absl::Status Add(const Suspect& suspect);
  absl::Status Finish();

  uint64_t ignored() const { return batch_.ignored(); }
  const StoppedReplication& findings() const { return findings_; }
  // The kReplicationStopped with which the comparison ends.
  absl::Status Explain() const;

 private:
  // One for each case. Notes it if the log cannot tell all of them.
  absl::StatusOr<std::vector<Fate>> ReadFates(const SuspectBatch::Cases& cases);
  void Judge(SuspectBatch::Case& each, Fate fate);
  std::string DescribeBlockingRows() const;
  const std::string& replica_name() const { return sides_[stop_.follower].shards().front().name(); }

  Sides& sides_;
  const Stop& stop_;
  RowReport& report_;
  ApplierHistory& history_;
  SuspectBatch batch_;
  StoppedReplication findings_;
  // Why the log cannot be read, and why it does not name every row that lags.
  std::string unreadable_;
  std::string gap_;
  uint64_t lagging_ = 0;
};

}  // namespace reckon
