#pragma once

#include <map>
#include <thread>

#include "server/jobs/job.h"
#include "server/jobs/reconciler.h"
#include "server/jobs/schedule.h"

namespace reckon {

// Runs a daemon's jobs, each on a thread, and keeps their history. It starts the periodic ones
// itself. The node must outlive it. Thread-safe.
class Jobs {
 public:
  struct Started {
    std::shared_ptr<Job> job;
    // False if the request's id is that of an earlier job, which this then is.
    bool is_new = false;
  };

  explicit Jobs(Node& node);
  ~Jobs();

  absl::StatusOr<Started> Start(const v1::ReconcileRequest& request, bool periodic = false);
  // Starts a job of any kind, whose request has been checked. `work` adds its events, and returns
  // how it ends. Only one job that may write runs at a time.
  using Work = std::function<absl::Status(Job&)>;
  absl::StatusOr<Started> Start(const v1::Job& asked, Work work);
  absl::StatusOr<std::shared_ptr<Job>> Find(const std::string& id) const;
  absl::StatusOr<v1::ListJobsResponse> List(const v1::ListJobsRequest& request) const;

  // Keeps what another node's job found on this one, for Status() and for later reports.
  absl::Status Receive(const v1::DeliverResultsRequest& request);

  // The node's status, with the latest results.
  v1::GetStatusResponse Status() const;

  // Brings the periodic jobs and the results in line with the node's config, after a reload.
  void Reconfigure();

  Fleet fleet() { return {node_, peers_, results_, history_}; }

  // Interrupts the running jobs, and waits for them. No job starts afterwards.
  void Stop();

 private:
  using Schedules = std::map<std::string, std::unique_ptr<Schedule>>;

  struct Entry {
    std::shared_ptr<Job> job;
    std::jthread runner;
  };

  void Run(Job& job, const Work& work);
  absl::Status RunWithDataset(Job& job, const Work& work);
  absl::Status RunReconcile(Job& job);
  absl::StatusOr<std::shared_ptr<Job>> StartPeriodic(const std::string& dataset);
  size_t CountRunning() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Prune() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Node& node_;
  Peers peers_;
  Results results_;
  DriftHistory history_;
  const std::filesystem::path folder_;

  mutable absl::Mutex mutex_;
  // By id, and so oldest first.
  std::map<std::string, Entry> jobs_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_start_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  // By dataset. Their threads take the mutex, so none is destroyed while it is held.
  Schedules schedules_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
