#pragma once

#include <map>
#include <set>
#include <thread>

#include "server/follow/followed_table.h"

namespace reckon {

// Follows one database through one change stream, for all the datasets that ask for it. It has
// three threads. One reads the stream, and reconnects when it ends. Another watches the tables for
// what the stream does not carry. The third keeps following from harming the server, and for that
// reason never waits for a table. Thread-safe.
class Follower {
 public:
  // `connections` is the datasets' own pool. It and `pool` must outlive this.
  Follower(std::unique_ptr<ChangeLog> log, const std::string& url, DatabasePool& connections,
           PagePool& pool);

  // Call it once the tables that have stored state have been set. Otherwise the server may be told
  // to drop log that they need.
  void Start();
  // Call it before anything that the tables use is destroyed.
  void Stop();

  // `complete` says that these are all of the dataset's tables, and not only those that have state.
  void SetTables(const std::string& dataset, FollowedTables tables, bool complete);

  const FollowedDatabase& database() const { return database_; }
  // A few seconds old, while the stream runs.
  LogPosition server_position() const;
  // Adds what following is doing to the database, if the database has said so lately.
  void Describe(v1::DatasetStatus& status) const;

 private:
  // What an engine sets up in the database depends on the tables, so it is best asked once they are
  // known.
  void AwaitTables(const std::stop_token& stop) const;
  void KeepStreaming(const std::stop_token& stop);
  // Runs the stream until it ends. Returns the obstacle if the database's set-up kept it from
  // starting, and otherwise fails.
  absl::StatusOr<Obstacle> Stream(const std::stop_token& stop);
  void KeepWatching(const std::stop_token& stop);
  void WatchTables(const std::stop_token& stop);
  void KeepPatrolling(const std::stop_token& stop);

  FollowedTables tables() const;
  bool knows_all_tables() const;

  const std::unique_ptr<ChangeLog> log_;
  DatabaseTableAccess access_;
  StreamStatus status_;
  const FollowedDatabase database_;

  mutable absl::Mutex mutex_;
  std::map<std::string, FollowedTables> tables_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> unlisted_datasets_ ABSL_GUARDED_BY(mutex_);
  LogPosition server_position_ ABSL_GUARDED_BY(mutex_);
  Footprint footprint_ ABSL_GUARDED_BY(mutex_);
  absl::Time patrolled_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::vector<std::jthread> threads_;
};

}  // namespace reckon
