#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <memory>
#include <thread>

#include "server/jobs/job.h"
#include "server/jobs/results.h"
#include "server/node/node.h"

namespace reckon {

// Starts the periodic jobs of one dataset, on a thread of its own. Destroying it leaves a job that
// it has started running. What it is given must outlive it. Thread-safe.
class Schedule {
 public:
  using Starter = std::function<absl::StatusOr<std::shared_ptr<Job>>()>;

  Schedule(std::string dataset, const DatasetConfig& config, Node& node, Results& results,
           Starter start);

  // Whether a schedule for this config would be the same.
  bool Fits(const DatasetConfig& config) const;

  void Describe(v1::DatasetStatus& status) const;

 private:
  absl::Duration FirstDelay() const;
  void Run(absl::Duration first_delay, const std::stop_token& stop);
  bool IsStandby(const std::stop_token& stop) const;
  // The dataset needs no job before `due`, which is on the steady clock.
  void NoteUpToDate(absl::Time due);

  const std::string dataset_;
  const DatasetConfig& config_;
  Node& node_;
  Results& results_;
  const Starter start_;
  mutable absl::Mutex mutex_;
  absl::Time due_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace reckon
