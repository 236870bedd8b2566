#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>

#include "common/protocol/replica.h"
#include "common/source/postgres/sessions.h"

namespace reckon {

// One run of a database's change stream, from a connection to its loss.
struct StreamRun {
  uint64_t number = 0;
  // Of the slot and the publication.
  std::string name;
  // As in a StreamMark.
  std::string log;
};

// What the followed tables of one database share: a connection for catalog work, and word of the
// change stream. Thread-safe.
class Upstream {
 public:
  explicit Upstream(const std::string& url) : url_(url), sessions_(url) {}

  // Runs `work` in a transaction.
  template <typename Work>
  auto Ask(const std::stop_token& stop, Work work) {
    const std::lock_guard lock(sessions_mutex_);
    return sessions_.Once(stop, work);
  }

  // Closes the connection. The next Ask() opens another.
  void Disconnect();

  void NoteRunning(StreamRun run);
  // An `obstacle` lasts until someone changes the database's set-up.
  void NoteEnded(std::string why, bool obstacle);

  // The present run. A stream that is only reconnecting is waited for, for a while, and no longer
  // than until `deadline` on the steady clock.
  absl::StatusOr<std::optional<StreamRun>> AwaitRun(absl::Time deadline,
                                                    const ScanObserver& observer,
                                                    const std::stop_token& stop);
  std::optional<StreamRun> run() const;
  // Why there is none.
  std::string trouble() const;

  // Someone is waiting for the stream to pass this offset.
  void Want(uint64_t offset);
  uint64_t wanted() const { return wanted_; }

  // Tells the stream that some table's feed has changed.
  void NoteFeedChange() { ++feed_changes_; }
  uint64_t feed_changes() const { return feed_changes_; }

 private:
  const std::string url_;
  std::mutex sessions_mutex_;
  postgres::Sessions sessions_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<StreamRun> run_;
  std::string trouble_ = "the change stream has not started yet";
  // Until when it is worth waiting for a run.
  std::optional<absl::Time> hope_ends_;

  std::atomic<uint64_t> wanted_ = 0;
  std::atomic<uint64_t> feed_changes_ = 0;
};

}  // namespace reckon
