#pragma once

#include <span>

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

class FollowedTable;
using FollowedTables = std::vector<std::shared_ptr<FollowedTable>>;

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

  // How far the stored state has come.
  struct Progress {
    // A restart would need the log after this.
    LogPosition position;
    // Null while the table is not in the present run of the stream.
    std::shared_ptr<Volume> volume;
    uint64_t accesses = 0;
  };

  FollowedTable(const FollowedDatabase& database, Context context);

  // These three take tables of one database, and ask that about all of them at once.

  // Does what Pin() does for each table, but never builds or scans.
  static absl::StatusOr<std::vector<Pinned>> PinAll(const FollowedTables& tables,
                                                    absl::Time not_before, const Wait& wait);
  // Looks for changes that the stream does not carry. One in the catalog makes the state stale, and
  // where there are none, the state's proof is renewed.
  static absl::Status WatchAll(const FollowedTables& tables, const Wait& wait);
  // Has the stream take up those that have no state, which their builds then need not wait for.
  static void AttachAll(const FollowedTables& tables, const std::stop_token& stop);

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

  // Call it before a plain scan replaces the state, with the store's turn taken.
  void GiveUp();
  // A build that is waiting for the table's open writers gives up, which frees the store's turn.
  void StopAwaitingWriters();

  bool is_following() const;
  // `server` is a recent position of the database's log.
  void Describe(const LogPosition& server, v1::TableStatus& status);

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
  // These three do nothing unless `table` is still what captured() gives. After its first batch, a
  // table is delivered only those that have something for it.
  void Suspend(const CapturedTable& table);
  void Deliver(const CapturedTable& table, ChangeBatch batch);
  void Spoil(const CapturedTable& table, const absl::Status& cause);
  // Nothing if it has no state to carry on with.
  std::optional<Progress> progress();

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

  // What a proof sets out from.
  struct Premise {
    Baseline baseline;
    // Tells the state from one that a rescan has put in its place.
    int64_t scan_time = 0;
  };
  // A table, and the capture under which it is being looked at.
  struct Member {
    FollowedTable* table;
    CapturedPtr captured;
    // Set if it has dropped out.
    absl::Status failure;
    // Why the last count did not prove it.
    std::string why_unproven;
  };

  // followed_table_set.cc deals with many tables at once. What befalls one is noted in its member.

  static std::vector<Member> MembersOf(const FollowedTables& tables);
  static absl::Status CheckCatalogs(std::span<Member> members, const Wait& wait);
  // Takes one count of each table that needs proof.
  static absl::Status ProveAtOnce(std::span<Member> members, const Wait& wait);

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
  absl::StatusOr<Premise> BeginProof(const CapturedTable& table) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::string> EndProof(const CapturedTable& table, const Premise& premise,
                                       const Proof& proof) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteComparison(const std::string& why_unproven, bool scans)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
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
  // Waits until the state has `present`, which was read at `as_of`. The epoch is null if the state
  // has to be built or proven again first. It counts only once the catalog has been checked.
  absl::StatusOr<std::pair<EpochPtr, Boundary>> TakeTip(const CapturedTable& table,
                                                        const LogPosition& present,
                                                        absl::Time as_of, absl::Time not_before,
                                                        std::optional<uint64_t> source_offset,
                                                        const Wait& wait);
  absl::Status CheckCatalog(const Wait& wait);
  // Holds the facts, which were just read, against the captured ones.
  absl::Status CheckFacts(const CapturedTable& table, const absl::StatusOr<TableFacts>& facts,
                          const Wait& wait);
  // It is noexcept because the state in memory must not part from what is stored.
  void Apply(ChangeBatch batch) noexcept ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Moves on to where the stream stands, over log that had nothing for this table.
  void Advance() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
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
  CapturedPtr captured_ ABSL_GUARDED_BY(mutex_);
  // The latest capture, usable or not. While it lives, the engine keeps what it has prepared for
  // the table, so that a table's owner need not publish it again after removing an obstacle.
  std::optional<std::shared_ptr<const TableCapture>> latest_capture_ ABSL_GUARDED_BY(mutex_);
  std::optional<FollowedState> state_ ABSL_GUARDED_BY(mutex_);
  // The published epoch has every transaction up to here.
  LogPosition published_ ABSL_GUARDED_BY(mutex_);
  // Set during a build.
  std::unique_ptr<Backlog> backlog_ ABSL_GUARDED_BY(mutex_);
  // How far the batches have come, and whether the last one ended within a transaction.
  LogPosition delivered_ ABSL_GUARDED_BY(mutex_);
  bool is_partial_ ABSL_GUARDED_BY(mutex_) = false;
  // When that was, by the wall clock.
  absl::Time delivered_at_ ABSL_GUARDED_BY(mutex_);
  WriteLedger ledger_ ABSL_GUARDED_BY(mutex_);
  bool is_replica_ ABSL_GUARDED_BY(mutex_) = false;
  LocalWrites local_writes_ ABSL_GUARDED_BY(mutex_);
  std::stop_source end_wait_for_writers_ ABSL_GUARDED_BY(mutex_);
  // For status: why it is not followed, and what the last comparison did for want of a proof.
  std::string obstacle_ ABSL_GUARDED_BY(mutex_);
  std::string unproven_comparison_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
