#pragma once

#include <deque>
#include <optional>

#include "common/index/sorter.h"
#include "common/repair/row_write.h"
#include "common/report/report.h"

namespace reckon::repair {

// Where the repair or the undo of one table stands. Writes point into it, so it must not move.
struct TableWork {
  explicit TableWork(PagePool& pool) : shelf(pool) {}

  // For all that grows with the width of its rows.
  Shelf shelf;
  // The summary of the latest comparison, which also holds the table's failure if it has one.
  v1::Summary summary;
  // The rows that differed in the latest comparison, in the order of the report.
  std::deque<Finding> findings;
  // Set once there is something to write.
  std::optional<TargetTable> target;
  // The findings of earlier comparisons that were written.
  std::deque<Finding> written;
  // A reason to report the table as incomplete that does not keep its rows from being written.
  absl::Status caveat;
  // What the comparison found out, if replication has stopped.
  std::optional<StoppedReplication> stopped;
  // The repair goes on although replication has stopped, because it can unblock it.
  bool is_being_unblocked = false;

  // A failure ends the writing, unless it is only that some rows are unsettled, or is the stop that
  // the repair is about to mend.
  bool is_writable() const {
    return !summary.has_failure() || is_being_unblocked ||
           ReasonNamed(summary.failure().reason()) == Reason::kUnsettled;
  }
  // Ends the writing if `cause` is a failure. The first such cause is the one that is reported.
  void GiveUp(const absl::Status& cause);

  // Adds a finding, which the report is to describe in this way.
  absl::Status Add(Finding finding, const v1::Row& description);
  absl::StatusOr<v1::Row> DescriptionOf(const Finding& finding) const;
};

// Puts findings that were not added in the order of a report into that order.
class FindingSorter {
 public:
  explicit FindingSorter(PagePool& pool) : sorter_(pool) {}

  // Call it for each finding in turn, with the arguments of RowDescriber::WriteOrder().
  absl::Status Note(const RowDescriber& describer, std::string_view key, std::string_view values);
  // Call it once. If it fails, or none was noted, the findings stay as they are.
  absl::Status Sort(std::deque<Finding>& findings);

 private:
  Sorter sorter_;
};

// Gives `sink` the rows that were written, then those that still differ, and then the summary.
absl::Status ReportWork(const TableWork& work, v1::Repair::Mode mode, const EventSink& sink);

}  // namespace reckon::repair
