#pragma once

#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "reckon/v1/position.pb.h"

namespace reckon {

// Tells an applier that has stopped on an error from one that is worth waiting for. One reading is
// not always enough: a PostgreSQL subscription that cannot apply a change shows only a count of
// errors that rises with each restart, and one lost connection raises that count too. So this
// remembers the readings of one run. Appliers go by their server's name and their own. Thread-safe.
class ApplierHistory {
 public:
  enum class Health {
    // It may well catch up. That includes one that was paused on purpose.
    kWorthWaiting,
    // It has failed before, and the next moments will show whether it fails again.
    kUndecided,
    // It does not run, and another wait of this run has spent the whole timeout on it.
    kOutwaited,
    kStopped,
  };

  // PostgreSQL restarts a worker every 5 s by default.
  static constexpr absl::Duration kRestartTime = absl::Seconds(7);
  // A worker that fails on a small transaction is gone again well within this time.
  static constexpr absl::Duration kTrialTime = absl::Seconds(1);
  // Failures that are further apart have nothing to do with each other.
  static constexpr absl::Duration kLoopTime = absl::Minutes(2);

  // Takes a new reading, and judges by it and the earlier ones.
  Health Judge(const std::string& server, const v1::Applier& applier, absl::Time now);

  // A row that blocks the applier was found, so it need not be seen to fail again.
  void NoteBlocked(const std::string& server, const v1::Applier& applier, absl::Time now);
  // A wait for the applier has timed out.
  void NoteTimeout(const std::string& server, const v1::Applier& applier);
  // It has caught up, so its earlier failures no longer count.
  void NoteProgress(const std::string& server, const v1::Applier& applier);

  // For a server that is behind and shows no applier, such as a standby or one that hides its
  // channels. Gives how long it has been seen with this `mark`, which changes as it moves.
  absl::Duration MeasureStandstill(const std::string& server, const std::string& mark,
                                   absl::Time now);

  // Its backlog is past the limits, so the other tables need not each find that out.
  void NoteLongBacklog(const std::string& server, const v1::Applier& applier);
  bool HasLongBacklog(const std::string& server, const v1::Applier& applier);

  // For a look, begun at `now`, at all of a server's appliers: whether any of them has ever failed.
  // The answer stands for a moment, so that thousands of small tables need not each ask.
  void NoteLook(const std::string& server, bool saw_errors, absl::Time now);
  std::optional<bool> SawErrorsLately(const std::string& server, absl::Time now);

 private:
  struct Record {
    v1::Applier last;
    // When it was first seen in that state.
    absl::Time since;
    // The failures in a row that were witnessed, and the time of the latest.
    int failures = 0;
    absl::Time failed_at = absl::InfinitePast();
    bool is_outwaited = false;
    bool has_long_backlog = false;
  };

  absl::Mutex mutex_;
  std::map<std::pair<std::string, std::string>, Record> records_ ABSL_GUARDED_BY(mutex_);
  // By server: its latest mark, and when that was first seen.
  std::map<std::string, std::pair<std::string, absl::Time>> marks_ ABSL_GUARDED_BY(mutex_);
  // By server: what the latest look saw, and when.
  std::map<std::string, std::pair<bool, absl::Time>> looks_ ABSL_GUARDED_BY(mutex_);
};

inline bool IsRunning(const v1::Applier& applier) {
  return applier.state() == v1::Applier::STATE_UNSPECIFIED;
}

inline bool HasEverFailed(const v1::Applier& applier) {
  return applier.errors() > 0 || applier.state() == v1::Applier::STATE_FAILED;
}

// A kReplicationStopped that quotes the applier's error.
absl::Status StoppedFailure(const std::string& server, const v1::Applier& applier);

}  // namespace reckon
