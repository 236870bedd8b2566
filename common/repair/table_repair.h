#pragma once

#include <atomic>

#include "common/repair/repair.h"
#include "common/repair/table_work.h"

namespace reckon::repair {

class WritePlanner;

// What the tables of one repair share. It must outlive them.
struct RepairContext {
  const Target& target;
  const Options& options;
  // Thread-safe. It passes on only progress events.
  const EventSink& progress;
  std::stop_token stop;
  // How many writes the first comparisons of all tables call for, which CheckSize() limits.
  std::atomic<uint64_t> write_count = 0;
  // Replication has stopped, and in some table there is a write that is sure to unblock it.
  bool can_unblock = false;
};

// The steps of one table's repair, apart from the writing, which an Applier does for all tables
// together. A step that returns nothing notes its failure in the TableWork. Different tables may be
// compared at once; the other steps use the writer, and so must run in turn.
class TableRepair {
 public:
  TableRepair(RepairContext& context, const TableToRepair& table, TableWork& work)
      : context_(context), comparer_(*table.comparer), only_(table.only), work_(work) {}

  // Fills in the findings, from the whole table or from the rows that a report lists.
  void Compare();
  // Confirms the findings afresh, if any of them was written or has changed meanwhile.
  void CompareAgain();

  // Fails if a write of the repair could meet one that replication is about to deliver.
  absl::Status CheckReplication();
  // Fails if so much would be deleted that the source and the target may have been swapped.
  absl::Status CheckDeletes();

  // Adds the writes for the open findings, and marks as skipped those that can have none.
  void Plan(std::vector<RowWrite>& writes);

  // As CommitGuard::FindOutdated().
  absl::StatusOr<std::vector<const RowWrite*>> FindOutdated(std::span<const RowWrite* const> writes,
                                                            const std::stop_token& stop);

  // Fails unless the applier is still where it had stopped when the table was compared.
  absl::Status CheckStillStopped();

  // Lists in the summary the sequences that still lag. They do not count towards the verdict.
  void NoteLaggingSequences();

  const TableWork& work() const { return work_; }

 private:
  using Filter = absl::FunctionRef<bool(const v1::Row&)>;

  // Runs a comparison, and adds a finding for each differing row that `is_wanted`.
  v1::Summary Find(std::optional<std::vector<Suspect>> only, Filter is_wanted);
  absl::Status Open();
  // Takes out of `open` the rows to insert whose keys the target has outside of its filter.
  absl::Status SkipFilteredKeys(std::vector<Finding*>& open);
  // Marks the finding as skipped if the user has not asked for its write.
  absl::Status SkipIfUnwanted(Finding& finding);
  absl::Status AddWrites(std::vector<RowWrite>& writes);
  // Reads both sides' rows for a FirstRead() of findings, and adds their writes.
  absl::Status PlanRead(std::span<Finding* const> findings, WritePlanner& planner,
                        std::vector<RowWrite>& writes);
  absl::Status AddWrite(RowWrite write, const VerbatimRow& target, std::vector<RowWrite>& writes);
  absl::StatusOr<bool> SourceIsEmpty();

  RepairContext& context_;
  TableComparer& comparer_;
  const std::optional<RowList>& only_;
  TableWork& work_;
  // As of CheckReplication().
  Relation relation_;
  // These two are set by Open().
  std::unique_ptr<SourceTable> source_;
  bool source_is_filtered_ = false;
  // The source's write mark from before its rows were read. While it is the same, no row can have
  // changed. It is empty where it would not prove that.
  std::string source_mark_;
};

}  // namespace reckon::repair
