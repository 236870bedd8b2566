#pragma once

#include "client/diff/selection.h"
#include "common/compare/comparison.h"
#include "common/source/topology.h"
#include "common/table/plan.h"

namespace reckon {

class Canceller;

// The two databases of a command that needs no daemon. The options must outlive it. Thread-safe.
class DatabasePair {
 public:
  using Plans = TablePlans;

  DatabasePair(const DiffOptions& options, const std::stop_token& stop);

  // Lists both sides' tables and chooses those to compare. If a side lacks one that may be on its
  // way, it waits and lists them again.
  absl::StatusOr<Selection> Select();

  // Waits for a change of schema that may be on its way. Returns false if no way to wait is known.
  absl::StatusOr<bool> AwaitSchema(const WaitPolicy& wait_policy);

  // Describes the task's tables as they are now, and plans them with PlanTables().
  Plans Plan(const TableTask& task);

  // Without `scan`, the sides' snapshots are empty, and they only read rows by key.
  Sides OpenSides(const Plans& plans, const WaitPolicy& wait_policy, bool scan);

  // How writes travel between the two tables of a task, as of now.
  absl::StatusOr<Relation> Relate(const TableTask& task);

  ComparisonOptions OptionsFor(const std::string& label, const WaitPolicy& wait_policy) const;
  DatabasePool& database(Role role) { return databases_[role]; }
  const std::stop_token& stop() const { return stop_; }
  PagePool& pool() { return pool_; }

 private:
  absl::StatusOr<Selection> SelectNow(std::span<const JobEntry> entries);
  // Refuses a rule for a column that none of its tables has.
  absl::Status CheckRules(std::span<const TableTask> tasks);
  // Refuses a heartbeat that cannot be read, before any scan and even if no row differs.
  absl::Status CheckHeartbeats(std::span<const TableTask> tasks);
  // Adds a task that fails, if the selection is by pattern and a side may hide tables that fit.
  void AddHiddenTables(Selection& selection);
  // Null where the scans have to keep every entry.
  std::shared_ptr<Canceller> CancellerFor(const Plans& plans);

  const DiffOptions& options_;
  std::stop_token stop_;
  Hasher hasher_;
  PagePool pool_;
  // Set by Select(), before any table is compared.
  uint64_t tables_at_once_ = 1;
  std::shared_ptr<ApplierHistory> appliers_ = std::make_shared<ApplierHistory>();
  std::array<DatabasePool, 2> databases_;
};

}  // namespace reckon
