#pragma once

#include "server/follow/backlog.h"
#include "server/follow/local_writes.h"
#include "server/follow/stream_status.h"

namespace reckon {

// What all followed tables of one database share. It outlives them.
struct FollowedDatabase {
  ChangeLog& log;
  TableAccess& access;
  StreamStatus& status;
  PagePool& pool;
};

// One table that is kept current from its database's change stream. The stream's thread hands it
// batches, and any other thread may build, check or pin it. Its times are on the steady clock.
// Thread-safe, and its lock is never held while the database is asked.
class FollowedTable {
 public:
  struct Context {
    std::string label;
    std::shared_ptr<TableState> store;
    std::function<absl::StatusOr<TablePlan>(const std::stop_token&)> plan;
    std::function<void(uint64_t rows)> on_scan;
    // A rescan found that the followed state was wrong in this many buckets.
    std::function<void(uint32_t buckets)> on_disagreement;
  };

  struct Wait {
    // Counts from the start of each wait for the stream, and of each build.
    absl::Duration timeout;
    const ScanObserver& observer;
    const std::stop_token& stop;
  };

  // Asks for a scan although the table is being followed.
  struct Rescan {
    Pace pace;
    // If set, the scan is left out where the state is proven as of this time or a later one.
    std::optional<absl::Time> unless_proven_at;
  };

  // It is empty for a table that Pin() has to build, prove or scan first.
  struct Pinned {
    std::shared_ptr<const Snapshot> snapshot;
    // Its plan is the one under which the snapshot was built.
    std::shared_ptr<const CapturedTable> captured;
    // That of the snapshot's tree, which may be costly to load.
    TreeRoot root;
  };

  FollowedTable(const FollowedDatabase& database, Context context);

  // Does what Pin() does for each of these tables of one database, but never builds or scans.
  static absl::StatusOr<std::vector<Pinned>> PinAll(
      const std::vector<std::shared_ptr<FollowedTable>>& tables, absl::Time not_before,
      const Wait& wait);

  // A snapshot with every logged commit until now, built first if need be. Where the log may be
  // incomplete, it also has every other write from before `not_before`, if need be by a rescan.
  // With `source_offset`, it is rewound to that offset of the source's log. Null if the table
  // cannot be followed.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const std::string& schema_id,
                                                      absl::Time not_before,
                                                      std::optional<uint64_t> source_offset,
                                                      const Wait& wait);

  // Builds the state unless it is being followed. A rescan builds it in any case, and reports any
  // disagreement with what was followed. Returns false if the table cannot be followed, or if a
  // transaction that stays open keeps the build from starting within the timeout.
  absl::StatusOr<bool> Build(const std::optional<Rescan>& rescan, const Wait& wait);

  // Looks for changes that the stream does not carry. One in the catalog makes the state stale, and
  // where there are none, the state's proof is renewed.
  absl::Status Watch(const Wait& wait);

  // Call it before a plain scan replaces the state, with the store's turn taken.
  void GiveUp();
  // A build that is waiting for the table's open writers gives up, which frees the store's turn.
  void StopAwaitingWriters();

  bool is_following() const;
  // `server` is a recent position of the database's log.
  void Describe(const LogPosition& server, v1::TableStatus& status) const;

  // The rest is for the follower.

  // Captures the table if that has never been done, so that the engine knows what it will need.
  absl::Status Introduce(const std::stop_token& stop);
  bool is_introduced() const;
  // Carries on with stored state, if the stream has all that came after it. Returns the position
  // from which the table needs the stream, which is empty if it has no state to carry on with.
  absl::StatusOr<LogPosition> Resume(const ChangeStream& stream, const std::stop_token& stop);
  // The stream has ended. The state is kept for Resume().
  void Suspend();
  // Null while the table wants nothing of the stream.
  std::shared_ptr<const CapturedTable> captured() const;
  // These two do nothing unless `table` is still what captured() gives.
  void Deliver(const CapturedTable& table, ChangeBatch batch);
  void Spoil(const CapturedTable& table, const absl::Status& cause);
  // A restart would need the log after this position. Nothing if it would need none.
  std::optional<LogPosition> stored_position() const;

 private:
  using CapturedPtr = std::shared_ptr<const CapturedTable>;
  // What a scan starts from.
  struct ScanStart {
    absl::Time time;
    Baseline baseline;
  };
  // The last count that was judged.
  struct Proof {
    WriteLedger::Verdict verdict;
    absl::Time time;
    uint64_t accesses = 0;
  };

  // followed_table_build.cc gives the table its state.

  // Null if the table cannot be followed.
  absl::StatusOr<std::shared_ptr<CapturedTable>> Capture(bool may_prepare,
                                                         const std::stop_token& stop);
  // Captures the table and has the stream bring its changes, for which `run` may have to be
  // replaced. Null if the table cannot be followed.
  absl::StatusOr<CapturedPtr> Attach(StreamRun& run, absl::Time deadline, const Wait& wait);
  absl::Status BuildState(const StreamRun& run, const CapturedTable& table, const Pace& pace,
                          absl::Time deadline, const Wait& wait);
  // A transaction that began before the backlog did may be missing from it, and must be in the
  // scan. Fails with kBusy if one is still open at the deadline.
  absl::Status AwaitWriters(const CapturedTable& table, absl::Time deadline,
                            const std::stop_token& stop);
  absl::StatusOr<FollowedState> Scan(const StreamRun& run, const CapturedTable& table,
                                     const Pace& pace, const ScanStart& start, const Wait& wait);
  // Applies the backlog to the scanned state, which then replaces the followed one.
  absl::Status SwitchTo(FollowedState scanned, const CapturedTable& table, const Wait& wait);
  std::unique_ptr<Backlog> ExchangeBacklog() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // followed_table_proof.cc deals with a log that may be incomplete.

  absl::StatusOr<ScanStart> TakeBaseline(const CapturedTable& table, const Wait& wait);
  // Counts the table's writes until the log explains a count, or `patience` runs out.
  absl::StatusOr<Proof> FindProof(const CapturedTable& table, const Baseline& baseline,
                                  absl::Duration patience, const Wait& wait);
  // The same for the followed state, which keeps the outcome. Returns why there was no proof.
  absl::StatusOr<std::string> Prove(const CapturedTable& table, absl::Duration patience,
                                    const Wait& wait);
  // Proves the state as of `not_before` or later, or else rescans. Returns what Build() does.
  absl::StatusOr<bool> ProveOrRescan(const CapturedTable& table, absl::Time not_before,
                                     const Wait& wait);
  bool IsProvenAt(absl::Time time) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string DescribeProof() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // followed_table.cc keeps it current.

  // Null if the state has to be built or proven again first.
  absl::StatusOr<std::shared_ptr<const Snapshot>> PinOnce(const CapturedTable& table,
                                                          const std::string& schema_id,
                                                          absl::Time not_before,
                                                          std::optional<uint64_t> source_offset,
                                                          const Wait& wait);
  absl::Status CheckCatalog(const Wait& wait);
  // Waits until the table has the transactions up to the position, and no part of another. The
  // lock is let go meanwhile. Fails with kScanInterrupted if `table` is no longer the captured one.
  absl::Status CatchUp(const CapturedTable& table, const LogPosition& position, const Wait& wait)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckStillCaptured(const CapturedTable& table) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetCaptured(CapturedPtr table) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SpoilLocked(const absl::Status& cause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsFollowing() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetObstacle(std::string why);

  const FollowedDatabase database_;
  const Context context_;

  mutable absl::Mutex mutex_;
  Condition changed_;
  CapturedPtr captured_ ABSL_GUARDED_BY(mutex_);
  // The latest capture, usable or not. While it lives, the engine keeps what it has prepared for
  // the table, so that a table's owner need not publish it again after removing an obstacle.
  std::optional<std::shared_ptr<const TableCapture>> latest_capture_ ABSL_GUARDED_BY(mutex_);
  std::optional<FollowedState> state_ ABSL_GUARDED_BY(mutex_);
  // Set during a build.
  std::unique_ptr<Backlog> backlog_ ABSL_GUARDED_BY(mutex_);
  // How far the batches have come, and whether the last one ended within a transaction.
  LogPosition delivered_ ABSL_GUARDED_BY(mutex_);
  bool is_partial_ ABSL_GUARDED_BY(mutex_) = false;
  WriteLedger ledger_ ABSL_GUARDED_BY(mutex_);
  bool is_replica_ ABSL_GUARDED_BY(mutex_) = false;
  LocalWrites local_writes_ ABSL_GUARDED_BY(mutex_);
  std::stop_source end_wait_for_writers_ ABSL_GUARDED_BY(mutex_);
  // For status: why it is not followed, and what the last comparison did for want of a proof.
  std::string obstacle_ ABSL_GUARDED_BY(mutex_);
  std::string unproven_comparison_ ABSL_GUARDED_BY(mutex_);
};

using FollowedTables = std::vector<std::shared_ptr<FollowedTable>>;

}  // namespace reckon
