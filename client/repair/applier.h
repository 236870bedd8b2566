#pragma once

#include <deque>
#include <map>

#include "client/repair/change.h"
#include "common/report/report.h"

namespace reckon {

// A change that has been made but not committed, and what the database then showed.
struct Written {
  const Change* change = nullptr;
  // Verbatim; empty for no row.
  std::string row;
};

// Has the last word on each transaction.
class Witness {
 public:
  virtual ~Witness() = default;

  // Those changes, all of one table, that are no longer called for.
  virtual absl::StatusOr<std::vector<const Change*>> FindOutdated(
      std::span<const Change* const> changes, const std::stop_token& stop) = 0;
  // After a failure the transaction is rolled back.
  virtual absl::Status BeforeCommit(std::span<const Written> rows) = 0;
};

// Writes units in small transactions, and notes in each finding what became of it. A transaction
// commits only if every row reads back as it should. What it is given must outlive it.
class Applier {
 public:
  Applier(Writer& writer, Witness& witness, PagePool& pool, const EventSink& progress,
          std::stop_token stop)
      : writer_(writer),
        witness_(witness),
        pool_(pool),
        progress_(progress),
        stop_(std::move(stop)) {}

  // A row that cannot be written is skipped. A failure means that no more can be.
  absl::Status Apply(std::span<const Unit> units);

 private:
  using Batch = std::vector<const Unit*>;

  // Returns whether anything was committed.
  absl::StatusOr<bool> RunPass(std::deque<const Unit*> queue);
  Batch TakeBatch(std::deque<const Unit*>& queue) const;
  // These return false where the transaction has to be rolled back, and tried again without the
  // units that they have skipped.
  absl::StatusOr<bool> Transact(const Batch& batch);
  absl::StatusOr<bool> Write(const Batch& batch);
  absl::StatusOr<bool> ReadBack(std::span<const Change* const> changes, std::vector<Written>& rows);
  absl::StatusOr<bool> AskWitness(std::span<const Change* const> changes);
  absl::Status Run(const std::vector<std::string>& statements);

  Writer& writer_;
  Witness& witness_;
  PagePool& pool_;
  const EventSink& progress_;
  std::stop_token stop_;
  size_t batch_units_ = 32;
  // How long the witness last took to find the outdated changes of each table.
  std::map<const TargetTable*, absl::Duration> witness_times_;
  // Since the last commit.
  int stalls_ = 0;
  uint64_t done_ = 0;
  uint64_t total_ = 0;
};

}  // namespace reckon
