#pragma once

#include <deque>
#include <map>

#include "common/repair/commit_guard.h"
#include "common/report/report.h"

namespace reckon::repair {

// Runs writes in small transactions, and notes in each write's finding whether it was committed or
// why it was skipped. A transaction commits only if every row reads back as it should, and the
// guard agrees. What it is given must outlive it. Not thread-safe.
class Applier {
 public:
  Applier(Writer& writer, CommitGuard& guard, PagePool& pool, const EventSink& progress,
          std::stop_token stop)
      : writer_(writer), guard_(guard), pool_(pool), progress_(progress), stop_(std::move(stop)) {}

  // A row that cannot be written is skipped, and the others go on. A failure means that nothing
  // more can be written; what was committed before it stays.
  absl::Status Apply(std::span<const WriteGroup> groups);

 private:
  // The groups of one transaction.
  using Batch = std::vector<const WriteGroup*>;

  // Tries each group once. Returns whether anything was committed.
  absl::StatusOr<bool> RunPass(std::deque<const WriteGroup*> queue);
  Batch TakeBatch(std::deque<const WriteGroup*>& queue) const;

  // Transact() and its steps return false if the transaction has to be rolled back. They have
  // then marked the groups at fault as skipped, so that the rest can be tried again without them.
  absl::StatusOr<bool> Transact(const Batch& shelved);
  absl::StatusOr<bool> Write(const Batch& batch);
  // Reads the rows back, and asks the guard.
  absl::StatusOr<bool> MayCommit(const Batch& batch);
  absl::StatusOr<bool> ReadBack(std::span<const RowWrite* const> writes,
                                std::vector<PendingWrite>& rows);
  absl::StatusOr<bool> CheckSource(std::span<const RowWrite* const> writes);

  absl::Status Run(const std::vector<std::string>& statements);

  Writer& writer_;
  CommitGuard& guard_;
  PagePool& pool_;
  const EventSink& progress_;
  std::stop_token stop_;
  // The size of the next batch. It grows and shrinks so that a batch takes about kMaxWriteTime.
  size_t batch_groups_ = 32;
  // For each table, how long the guard last took to look at the source.
  std::map<const TargetTable*, absl::Duration> check_times_;
  // How often the source has stalled since the last commit.
  int stalls_ = 0;
  // In groups, for the progress events.
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace reckon::repair
