#pragma once

#include <atomic>

#include "client/diff/database_pair.h"
#include "client/repair/options.h"
#include "client/repair/table_work.h"
#include "common/report/earlier_report.h"

namespace reckon {

// What the tables of one repair share. It must outlive them.
struct RepairContext {
  DatabasePair& databases;
  const RepairOptions& options;
  Writer& writer;
  // Thread-safe.
  const EventSink& progress;
  std::stop_token stop;
  // What their first comparisons have found, for CheckSize().
  std::atomic<uint64_t> changes = 0;
};

// The steps of one table's repair, less the writing. A step that fails notes that in the work.
// Different tables may be compared at once.
class TableRepair {
 public:
  TableRepair(RepairContext& context, const TableTask& task, TableWork& work)
      : context_(context), task_(task), work_(work) {}

  // The whole table, or only the rows that a report lists.
  void Compare(const EarlierReport* earlier);
  // Confirms the findings afresh, if any was written or has moved.
  void CompareAgain();

  // Refuses where a write of ours could meet one that is on its way.
  absl::Status CheckReplication();
  // Refuses to delete so much that the arguments may have been swapped.
  absl::Status CheckDeletes();

  // Adds the changes for the findings, and skips those that can have none.
  void Plan(std::vector<Change>& changes);

  // As that of a Witness.
  absl::StatusOr<std::vector<const Change*>> FindOutdated(std::span<const Change* const> changes,
                                                          const std::stop_token& stop);

  const TableWork& work() const { return work_; }

 private:
  using Filter = absl::FunctionRef<bool(const v1::Row&)>;

  v1::Summary Find(std::optional<std::vector<Suspect>> only, Filter is_wanted);
  absl::Status Open();
  absl::Status SkipFilteredKeys(std::vector<Finding*>& open);
  absl::Status AddChanges(std::vector<Change>& changes);
  absl::Status AwaitSource(const std::stop_token& stop);
  absl::StatusOr<bool> SourceIsEmpty();
  absl::StatusOr<v1::Position> ReadPosition(Role role);

  RepairContext& context_;
  const TableTask& task_;
  TableWork& work_;
  // From a report without usable canonical keys. Every row is then compared, and only these
  // written.
  std::optional<EarlierReport::Listing> only_listed_;
  // It reads the compared columns verbatim.
  std::optional<TablePlan> source_;
  // From before the source's rows were read. Empty if it says nothing about them.
  std::string source_mark_;
  // As of CheckReplication().
  Relation relation_;
};

}  // namespace reckon
