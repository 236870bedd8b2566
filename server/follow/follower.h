#pragma once

#include <absl/synchronization/mutex.h>

#include <set>
#include <thread>

#include "common/config/config.h"
#include "server/follow/pump.h"

namespace reckon {

// Follows one PostgreSQL database through one slot, for all the datasets that ask for it. One
// thread reads the stream, and reconnects when it ends. Another watches the catalog. A third keeps
// following from harming the server, and never waits for a table. Thread-safe.
class Follower {
 public:
  // What it is given must outlive it. `database` is the datasets' own pool of connections.
  Follower(const Config& config, const std::string& url, DatabasePool& database, PagePool& pool);

  // Call once the tables that have stored state have been set, or the slot would move on without
  // them.
  void Start();
  // Call before anything that the tables use is destroyed.
  void Stop();

  // `complete` says that they are all of the dataset's tables, and not only those that have state.
  void SetTables(const std::string& dataset, Pump::Tables tables, bool complete);

  Upstream& upstream() { return upstream_; }
  // A few seconds old, while the stream runs.
  uint64_t server_offset() const { return server_offset_; }
  // The log that the slot holds back, with or without a stream. Nothing if the database has not
  // said so lately.
  std::optional<uint64_t> retained_bytes() const;

 private:
  void KeepStreaming(const std::stop_token& stop);
  // Returns what keeps it from starting, if that is the database's set-up.
  absl::StatusOr<Obstacle> Stream(const std::stop_token& stop);
  absl::StatusOr<uint64_t> PrepareSlot(postgres::Connection& stream, const std::string& name,
                                       bool lasting, const std::stop_token& stop);
  absl::Status DropIdleSlot(const std::string& name, const std::stop_token& stop);
  void EndRun();

  void KeepWatching(const std::stop_token& stop);
  // Returns whether the stream may go on.
  absl::StatusOr<bool> WatchServer(const StreamRun& run, const std::stop_token& stop);
  void WatchTables(const StreamRun& run, const std::stop_token& stop);

  void KeepHarmless(const std::stop_token& stop);
  absl::Status MeasureSlot(const std::stop_token& stop);

  Pump::Tables tables() const;

  const Config& config_;
  const std::string url_;
  DatabasePool& database_;
  PagePool& pool_;
  Upstream upstream_;
  // For rows that the stream carries only in part. It must never wait for a scan.
  DatabasePool lookups_;
  std::atomic<uint64_t> server_offset_ = 0;
  std::atomic<bool> slot_lasts_ = false;
  // These two are the stream's thread's.
  uint64_t runs_ = 0;
  bool slot_is_stuck_ = false;

  mutable absl::Mutex mutex_;
  std::map<std::string, Pump::Tables> tables_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> unlisted_datasets_ ABSL_GUARDED_BY(mutex_);
  std::stop_source end_run_ ABSL_GUARDED_BY(mutex_);
  uint64_t retained_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time measured_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::vector<std::jthread> threads_;
};

}  // namespace reckon
