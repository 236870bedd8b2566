// Signs that a table may have had writes that the performance schema did not count.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <optional>
#include <span>

#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

// Where an UPDATE or DELETE runs as a join, the server may count its writes as reads. And an
// administrator can turn counting off for a moment. Each method gives a number that rises with a
// sign of that, so two counts of writes can be compared only if they came with the same numbers.
// One instance serves one followed table. Thread-safe.
class BlindSpots {
 public:
  // One count of the table's writes, and what can be asked about it.
  struct Reading {
    uint64_t writes = 0;
    bool is_at_rest = false;
    absl::FunctionRef<absl::StatusOr<bool>()> have_writers_ended;
    absl::FunctionRef<absl::StatusOr<uint64_t>()> count_again;
  };

  // How many multi-table writes the server had begun when one of these tables was last locked for
  // writing. It does not say which tables they wrote.
  absl::StatusOr<uint64_t> CountMultiTableWrites(Connection& connection,
                                                 std::span<const QualifiedName> tables);

  // How often InnoDB's time of the table's last commit has moved while the count stood still and
  // no counted writer was open. That time has whole seconds.
  absl::StatusOr<uint64_t> CountSilentCommits(Connection& connection, const QualifiedName& table,
                                              const Reading& reading);

 private:
  // A stretch of time in which the count has stood still.
  struct Lull {
    std::optional<uint64_t> writes;
    // When next to ask whether the writers have ended.
    absl::Time next_look;
    // Known once they have.
    std::optional<std::string> last_commit;
  };

  absl::Status WatchLastCommit(Connection& connection, const QualifiedName& table,
                               const Reading& reading);

  absl::Mutex mutex_;
  std::optional<uint64_t> write_locks_ ABSL_GUARDED_BY(mutex_);
  uint64_t multi_table_writes_ ABSL_GUARDED_BY(mutex_) = 0;
  Lull lull_ ABSL_GUARDED_BY(mutex_);
  uint64_t silent_commits_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon::mysql
