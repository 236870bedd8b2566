// Signs that a table may have had writes that the performance schema did not count.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include <optional>
#include <span>

#include "common/source/mysql/stream/logged_table.h"

namespace reckon::mysql {

// Where an UPDATE or DELETE runs as a join, the server may count its writes as reads. It still
// counts the statement's write lock, and the log names each lock of a statement that it holds. So
// where any such statement may run as a join, locks are counted along with the rows.
//
// This gives the number of rows that one lock then counts as. It is more than could ever be
// missing, so that rows and locks cannot make up for each other. It is zero on a server that joins
// only in multi-table statements, which are few enough for BlindSpots to distrust them all.
uint64_t LockWeight(const Connection& connection);

absl::StatusOr<uint64_t> CountWriteLocks(Connection& connection,
                                         std::span<const QualifiedName> tables);

// Notices what can keep a write out of the count: certain statements, and counting that is turned
// off for a moment. Each method gives a number that rises with a sign of that, so two counts of
// writes can be compared only if they came with the same numbers. One instance serves one followed
// table. Thread-safe.
class BlindSpots {
 public:
  // One count of the table's writes, and what can be asked about it.
  struct Reading {
    uint64_t writes = 0;
    bool is_at_rest = false;
    absl::FunctionRef<absl::StatusOr<bool>()> have_writers_ended;
    absl::FunctionRef<absl::StatusOr<uint64_t>()> count_again;
  };

  // How many statements that can hide a write the server had begun, on any table, when
  // CountWriteLocks() last rose.
  absl::StatusOr<uint64_t> CountHidingStatements(Connection& connection, uint64_t write_locks);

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
  uint64_t hiding_statements_ ABSL_GUARDED_BY(mutex_) = 0;
  Lull lull_ ABSL_GUARDED_BY(mutex_);
  uint64_t silent_commits_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon::mysql
