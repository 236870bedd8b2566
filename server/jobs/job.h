#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "common/report/report.h"
#include "server/jobs/report_file.h"

namespace reckon {

// One reconcile, and its report, in a folder of its own. Whoever watches reads the stored report,
// so no watcher holds the job up. Thread-safe.
class Job {
 public:
  static absl::StatusOr<std::shared_ptr<Job>> Create(const std::filesystem::path& folder,
                                                     const v1::ReconcileRequest& request);
  // One that was running is now interrupted, and keeps as much of its report as is whole. So
  // does one whose description cannot be read, which has failed.
  static std::shared_ptr<Job> Load(const std::filesystem::path& folder);

  Job(std::filesystem::path folder, v1::Job description)
      : folder_(std::move(folder)), description_(std::move(description)) {}

  // These three are for whoever runs it.
  absl::Status Add(const v1::ReconcileResponse& event);
  void End(absl::Status outcome);
  std::stop_token stop() const { return stop_.get_token(); }

  // These do nothing if it has ended.
  void Cancel() { stop_.request_stop(); }
  void Interrupt();

  v1::Job Describe() const;
  bool is_running() const;
  absl::Status AwaitEnd(const std::stop_token& stop) const;

  // Gives `sink` the job, and then its events from the start. Returns how the job ended.
  absl::Status Watch(const EventSink& sink, const std::stop_token& stop) const;
  absl::StatusOr<v1::ReadJobResponse> ReadPage(const v1::ReadJobRequest& request) const;

  void Remove() const { RemoveAll(folder_); }

 private:
  void Count(const v1::ReconcileResponse& event, uint64_t bytes);
  void CountStoredEvents();
  absl::Status Save(const v1::Job& description) const;

  const std::filesystem::path folder_;
  std::stop_source stop_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  v1::Job description_;
  // Counts the changes to that.
  uint64_t version_ = 0;
  bool interrupted_ = false;
  // Open while it runs.
  std::optional<ReportFile> report_;
  // Nothing may follow a torn event.
  absl::Status appended_;
};

}  // namespace reckon
