#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "common/source/log_position.h"
#include "server/store/await.h"

namespace reckon {

// One run of a database's change stream, from a connection to its loss.
struct StreamRun {
  // Counts from 1.
  uint64_t number = 0;
  // As ChangeStream::history().
  std::string history;
};

// What the thread that reads a change stream and the followed tables tell each other. Thread-safe.
class StreamStatus {
 public:
  explicit StreamStatus(const LogOrder& order) : order_(order) {}

  // These three are for the stream's thread. `end_run` is what EndRun() fires from now on.
  void NoteConnecting(std::stop_source end_run);
  void NoteRunning(std::string history);
  // An `obstacle` lasts until someone changes the database's set-up, so nobody waits for a run.
  void NoteNotRunning(std::string why, bool obstacle);

  // The attempt at a run is getting on, which with many tables takes long. Waiting is still worth
  // it.
  void NoteStillStarting();

  // Ends the present run, or the attempt at one. The next attempt follows by itself.
  void EndRun();

  // The present run, once it is a later one than `after`. A stream that is only reconnecting is
  // waited for a while, and no longer than until `deadline` on the steady clock.
  absl::StatusOr<std::optional<StreamRun>> AwaitRun(uint64_t after, absl::Time deadline,
                                                    OnHeartbeat heartbeat,
                                                    const std::stop_token& stop);
  std::optional<StreamRun> run() const;
  // Why there is no run. Empty if there is one.
  std::string trouble() const;

  // Someone is waiting for the stream to reach this position.
  void Want(const LogPosition& position);
  LogPosition wanted() const;
  // The set of tables that want changes is no longer the same.
  void NoteTablesChanged();

  // Every table that has had a batch in this run has had all of its changes up to this position.
  // That is how a table gets on while the stream brings it nothing.
  void NoteDelivered(LogPosition position);
  LogPosition delivered() const;

  // Counts the calls of NoteTablesChanged() and NoteDelivered().
  uint64_t events() const;
  // Waits for another one, until the steady `deadline` at most.
  void AwaitEvent(uint64_t seen, absl::Time deadline, const std::stop_token& stop);

  // These count the calls of Want() and NoteTablesChanged(), and are cheap enough to read for each
  // message of the stream.
  uint64_t wants() const { return wants_; }
  uint64_t table_changes() const { return table_changes_; }

 private:
  const LogOrder& order_;
  mutable absl::Mutex mutex_;
  Condition changed_;
  std::optional<StreamRun> run_ ABSL_GUARDED_BY(mutex_);
  uint64_t runs_ ABSL_GUARDED_BY(mutex_) = 0;
  std::stop_source end_run_ ABSL_GUARDED_BY(mutex_);
  std::string trouble_ ABSL_GUARDED_BY(mutex_) = "the change stream has not started yet";
  // Until when it is worth waiting for a run. The first caller to find none sets it.
  std::optional<absl::Time> worth_waiting_until_ ABSL_GUARDED_BY(mutex_);
  LogPosition wanted_ ABSL_GUARDED_BY(mutex_);
  LogPosition delivered_ ABSL_GUARDED_BY(mutex_);
  uint64_t events_ ABSL_GUARDED_BY(mutex_) = 0;

  std::atomic<uint64_t> wants_ = 0;
  std::atomic<uint64_t> table_changes_ = 0;
};

}  // namespace reckon
