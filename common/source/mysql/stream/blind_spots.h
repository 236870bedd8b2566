// Signs that a table may have had writes that the performance schema did not count.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <optional>

#include "common/source/mysql/stream/count_sheet.h"
#include "common/source/table_capture.h"

namespace reckon::mysql {

// Notices what can keep a write out of the count: certain statements, and counting that is turned
// off for a moment. Each method gives a number that rises with a sign of that, so two counts of
// writes can be compared only if they came with the same numbers. One instance serves one followed
// table. Thread-safe.
class BlindSpots {
 public:
  // One count of the table's writes, and what can be asked about it.
  struct Reading {
    Writes writes;
    bool is_at_rest = false;
    absl::FunctionRef<absl::StatusOr<bool>()> have_writers_ended;
    absl::FunctionRef<absl::StatusOr<Writes>()> count_again;
  };

  // How many statements that can hide a write the server had begun, on any table, when the write
  // locks of the table and its ancestors last rose.
  absl::StatusOr<uint64_t> CountHidingStatements(CountSheet& sheet, uint64_t write_locks);

  // How often InnoDB's time of the table's last commit has moved while the count stood still and
  // no counted writer was open. That time has whole seconds.
  absl::StatusOr<uint64_t> CountSilentCommits(CountSheet& sheet, const QualifiedName& table,
                                              const Reading& reading);

 private:
  // A stretch of time in which the count has stood still.
  struct Lull {
    std::optional<Writes> writes;
    // When next to ask whether the writers have ended.
    absl::Time next_look;
    // Known once they have.
    std::optional<std::string> last_commit;
  };

  absl::Status WatchLastCommit(CountSheet& sheet, const QualifiedName& table,
                               const Reading& reading);

  absl::Mutex mutex_;
  std::optional<uint64_t> write_locks_ ABSL_GUARDED_BY(mutex_);
  uint64_t hiding_statements_ ABSL_GUARDED_BY(mutex_) = 0;
  Lull lull_ ABSL_GUARDED_BY(mutex_);
  uint64_t silent_commits_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon::mysql
