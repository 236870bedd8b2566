#include "common/source/mysql/stream/blind_spots.h"

#include <algorithm>

#include "common/base/clock.h"

namespace reckon::mysql {
namespace {

// Listing the open writers is too costly for each of the many counts of a busy table.
constexpr absl::Duration kLookPause = absl::Milliseconds(250);

}  // namespace

absl::StatusOr<uint64_t> BlindSpots::CountHidingStatements(CountSheet& sheet,
                                                           uint64_t write_locks) {
  if (absl::MutexLock lock(&mutex_); write_locks_ == write_locks) return hiding_statements_;
  // A statement is counted before it takes its locks.
  ASSIGN_OR_RETURN(const uint64_t begun, sheet.HidingStatements());
  absl::MutexLock lock(&mutex_);
  write_locks_ = write_locks;
  hiding_statements_ = std::max(hiding_statements_, begun);
  return hiding_statements_;
}

absl::StatusOr<uint64_t> BlindSpots::CountSilentCommits(CountSheet& sheet,
                                                        const QualifiedName& table,
                                                        const Reading& reading) {
  RETURN_IF_ERROR(WatchLastCommit(sheet, table, reading));
  absl::MutexLock lock(&mutex_);
  return silent_commits_;
}

absl::Status BlindSpots::WatchLastCommit(CountSheet& sheet, const QualifiedName& table,
                                         const Reading& reading) {
  std::optional<std::string> known;
  {
    absl::MutexLock lock(&mutex_);
    const absl::Time now = SteadyNow();
    if (lull_.writes != reading.writes) lull_ = {reading.writes, now + kLookPause};
    known = lull_.last_commit;
    if (!known && !reading.is_at_rest && now < lull_.next_look) return absl::OkStatus();
    lull_.next_look = now + kLookPause;
  }
  if (!known && !reading.is_at_rest) {
    ASSIGN_OR_RETURN(const bool have_ended, reading.have_writers_ended());
    if (!have_ended) return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::string last_commit, sheet.LastCommit(table));
  if (known) {
    if (last_commit.empty() || last_commit == *known) return absl::OkStatus();
    // A counted write may have come since the reading.
    ASSIGN_OR_RETURN(const Writes writes, reading.count_again());
    if (writes != reading.writes) return absl::OkStatus();
  }
  absl::MutexLock lock(&mutex_);
  if (known) ++silent_commits_;
  if (lull_.writes == reading.writes) lull_.last_commit = std::move(last_commit);
  return absl::OkStatus();
}

}  // namespace reckon::mysql
