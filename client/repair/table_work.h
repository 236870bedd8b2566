#pragma once

#include <deque>

#include "client/repair/change.h"
#include "common/report/report.h"

namespace reckon {

// Where the repair of one table stands.
struct TableWork {
  // Of its latest comparison. With a failure, except that some rows were unsettled, nothing more
  // is written.
  v1::Summary summary;
  // In the order of the report.
  std::deque<Finding> findings;
  // Once there is something to write.
  std::optional<TargetTable> target;
  // Findings of earlier comparisons, as far as they were written.
  std::deque<Finding> written;

  // Leaves the table incomplete, once all else is done.
  absl::Status caveat;

  bool is_writable() const {
    return !summary.has_failure() || ReasonNamed(summary.failure().reason()) == Reason::kUnsettled;
  }
  // The first cause stays.
  void GiveUp(const absl::Status& cause);
};

v1::Row DescriptionOf(const Finding& finding);

// Gives `sink` the rows that were written, those that are left, and the summary.
absl::Status ReportWork(const TableWork& work, v1::Repair::Mode mode, const EventSink& sink);

}  // namespace reckon
