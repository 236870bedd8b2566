#pragma once

#include <condition_variable>
#include <mutex>

#include "server/follow/backlog.h"
#include "server/follow/upstream.h"

namespace reckon {

// One table that is kept current from its database's change stream. The stream's thread hands it
// deliveries; any other builds it, checks it and pins it. Thread-safe.
class FollowedTable {
 public:
  // All of it outlives the table.
  struct Context {
    std::string label;
    std::shared_ptr<TableState> state;
    Upstream& upstream;
    DatabasePool& database;
    PagePool& pool;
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

  explicit FollowedTable(Context context) : context_(std::move(context)) {}

  // A snapshot with every commit until now, built first if need be. With `origin`, it is rewound to
  // that offset of the publisher's log. Null if the table cannot be followed.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const std::string& schema_id,
                                                      std::optional<uint64_t> origin,
                                                      const Wait& wait);

  // Builds the state unless it is being followed. With `rescan`, builds it in any case, and reports
  // any disagreement with what was followed. Returns false if the table cannot be followed, or
  // if a transaction that stays open keeps that from starting within the timeout.
  absl::StatusOr<bool> Build(std::optional<Pace> rescan, const Wait& wait);

  // Looks in the catalog for what the stream does not carry. If there is any, the state turns
  // stale.
  absl::Status Check(const Wait& wait);

  // Call before a scan replaces the state, with the turn taken.
  void GiveUp();

  // A build that is waiting for the table's open writers gives up, and with that its turn.
  void StopAwaitingWriters();

  bool is_following() const;
  // The tables that it needs published. Nothing until that is known.
  std::optional<std::vector<postgres::Leaf>> leaves() const;
  void Describe(uint64_t server_offset, v1::TableStatus& status) const;

  // The rest is for the stream's thread.

  // Carries on with stored state, if the slot, which starts at `confirmed`, has all that came
  // after.
  absl::Status Resume(const StreamRun& run, uint64_t confirmed, const std::stop_token& stop);
  void Suspend();
  std::shared_ptr<const Feed> feed() const;
  // These two do nothing if the feed has been replaced.
  void Deliver(const Feed& feed, Delivery delivery);
  void Spoil(const Feed& feed, const absl::Status& cause);
  // The slot must keep what comes after this.
  uint64_t stored_offset() const;

 private:
  // Null if the table cannot be followed. With `publish`, it is first added to the publication.
  absl::StatusOr<std::shared_ptr<Feed>> MakeFeed(const StreamRun& run, bool publish,
                                                 const std::stop_token& stop);
  // Also takes the table out of the publication if being there harms it.
  absl::StatusOr<postgres::TableInspection> Inspect(const Feed& feed, const std::stop_token& stop);
  // A transaction that began before the backlog did may be missing from it, and must be in the
  // scan. Fails with kBusy if one is still open at the deadline.
  absl::Status AwaitWriters(const Feed& feed, absl::Time deadline, const std::stop_token& stop);
  absl::StatusOr<Track> Scan(const StreamRun& run, const Feed& feed, const Pace& pace,
                             const Wait& wait);
  absl::Status SwitchTo(Track track, const Feed& feed, const Wait& wait);
  // Waits until whole transactions have been delivered up to the database's present offset.
  absl::StatusOr<std::unique_lock<std::mutex>> CatchUp(const Feed& feed, const Wait& wait);
  absl::Status CheckFeed(const Feed& feed) const;
  void SetFeed(std::shared_ptr<const Feed> feed);
  void SetObstacle(std::string why);
  void SpoilLocked(const absl::Status& cause);
  bool IsFollowing() const;

  const Context context_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  // Null while the stream brings this table nothing.
  std::shared_ptr<const Feed> feed_;
  std::optional<Track> track_;
  // Set during a build.
  std::unique_ptr<Backlog> backlog_;
  // Of the last delivery.
  uint64_t delivered_ = 0;
  bool partial_ = false;
  std::stop_source end_wait_for_writers_;
  std::string obstacle_;
  std::optional<std::vector<postgres::Leaf>> leaves_;
};

// Where the database and the table's subscription stand now.
absl::StatusOr<v1::ReadPoint> ReadPointNow(Upstream& upstream, const TableView& table,
                                           const std::stop_token& stop);

}  // namespace reckon
