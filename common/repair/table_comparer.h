#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "common/compare/comparison.h"
#include "common/repair/source_table.h"
#include "common/source/topology.h"

namespace reckon::repair {

using StopObserver = std::function<void(const StoppedReplication&)>;

// Both copies of a table, described as they are now and under the same rules.
struct OpenedTable {
  std::unique_ptr<SourceTable> source;
  TablePlan target;
  // The comparison sees only those of the source's rows that pass a filter.
  bool source_is_filtered = false;
};

// Compares the two copies of one table for a repair, which itself knows nothing of where the source
// is or how the table was chosen. Each comparer is used by one thread at a time, but those of
// different tables may be used at once.
class TableComparer {
 public:
  virtual ~TableComparer() = default;

  // How Compare() waits for writes that are on their way.
  virtual const WaitPolicy& wait_policy() const = 0;

  // Runs one whole comparison, as CompareTable() does. With `only`, it scans nothing and confirms
  // just those rows. `on_row` is given each row that differs, with its values. If
  // replication has stopped, `on_stopped` is then told about it.
  virtual v1::Summary Compare(std::optional<std::vector<Suspect>> only, RowObserver on_row,
                              StopObserver on_stopped, const EventSink& progress) = 0;

  // How writes travel between the two copies, as of now.
  virtual absl::StatusOr<Relation> Relate() = 0;

  // Is called at most once, when there is something to write.
  virtual absl::StatusOr<OpenedTable> Open() = 0;

  // As AwaitSourceOfRepair(). It is called after Open(), once for each transaction.
  virtual absl::Status AwaitSource(const Relation& checked, const std::stop_token& stop) = 0;

  // Lists in the summary the target's sequences that would give a key that is in use.
  virtual absl::Status AddLaggingSequences(v1::Summary& summary) = 0;
};

}  // namespace reckon::repair
