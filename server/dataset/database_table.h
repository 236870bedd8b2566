#pragma once

#include <deque>

#include "common/table/table_reader.h"
#include "server/dataset/dataset.h"
#include "server/follow/follower.h"

namespace reckon {

// One table of a database dataset. Its state comes from the change stream where it can, and
// otherwise from scans. All of its times are on the steady clock. Thread-safe.
class DatabaseTable {
 public:
  using Planner = std::function<absl::StatusOr<TablePlan>(const std::stop_token&)>;

  // `follower` is null unless the dataset is followed. All must outlive this.
  DatabaseTable(const std::string& dataset, const std::string& label,
                std::shared_ptr<DatasetState> state, Planner planner, DatabasePool& database,
                Follower* follower, const Resources& resources);

  // The replica keeps the table alive. Freshness counts from `opened`.
  static std::unique_ptr<Replica> Open(std::shared_ptr<DatabaseTable> table, TablePlan plan,
                                       absl::Time opened, std::stop_token stop);

  // Scans, unless the last scan began at `not_before` or later. In the `background`, the rescan of
  // a followed table is throttled.
  absl::Status Refresh(absl::Time not_before, bool background, const ScanObserver& observer,
                       const std::stop_token& stop);

  // Starts following, and rebuilds what is stale or due.
  absl::Status Maintain(const std::stop_token& stop);
  bool NeedsMaintenance();

  void Describe(v1::TableStatus& status);
  // Ends this object's use.
  void Discard() { state_->Discard(); }
  const std::shared_ptr<FollowedTable>& followed() const { return followed_; }

 private:
  class TableReplica;

  // The table's epoch, after a scan unless there is one from `not_before` or later. One scan runs
  // at a time, and serves every caller for whom it is fresh enough.
  absl::StatusOr<EpochPtr> Freshen(const TablePlan& plan, absl::Time not_before,
                                   const ScanObserver& observer, const std::stop_token& stop);
  absl::StatusOr<EpochPtr> Scan(const TablePlan& plan, const ScanObserver& observer,
                                const std::stop_token& stop);
  // Returns the earliest `not_before` that any request of this call has had. A call's requests take
  // different times to arrive, and a scan that is fresh enough for one must serve them all.
  absl::Time EarliestFor(uint64_t call, absl::Time not_before);
  // Whether the state is that of a file as it is read against another file.
  bool HasStateAgainstFile();
  // When the scan began that the state rests on.
  absl::Time LastScan();

  const std::string dataset_;
  const DatasetConfig& config_;
  const TableSpec& spec_;
  const Resources& resources_;
  const Planner planner_;
  DatabasePool& database_;
  Follower* const follower_;
  const std::shared_ptr<TableState> state_;
  std::shared_ptr<FollowedTable> followed_;
  absl::Mutex calls_mutex_;
  std::deque<std::pair<uint64_t, absl::Time>> recent_calls_ ABSL_GUARDED_BY(calls_mutex_);
};

}  // namespace reckon
