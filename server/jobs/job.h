#pragma once

#include <absl/synchronization/mutex.h>

#include <memory>
#include <optional>
#include <stop_token>

#include "common/base/condition.h"
#include "common/report/report.h"
#include "server/jobs/report_file.h"

namespace reckon {

absl::Status StoppedDaemon();

// One reconcile, repair or undo, and its report, in a folder of its own. Whoever watches reads the
// stored report, so no watcher holds the job up. Thread-safe.
class Job {
 public:
  // `description` says what is asked, and by whom.
  static absl::StatusOr<std::shared_ptr<Job>> Create(const std::filesystem::path& folder,
                                                     v1::Job description);
  // Reads a job back after a restart. One that was running becomes interrupted, and one whose
  // description cannot be read becomes failed. Both keep as much of their report as is whole.
  static std::shared_ptr<Job> Load(const std::filesystem::path& folder);

  Job(std::filesystem::path folder, v1::Job description)
      : folder_(std::move(folder)), description_(std::move(description)) {}

  // These four are for the thread that runs the job. Events that are added together are either one,
  // or all summaries.
  absl::Status Add(std::span<const v1::ReconcileResponse> events);
  absl::Status Add(const v1::ReconcileResponse& event) { return Add({&event, 1}); }
  void End(absl::Status outcome);
  std::stop_token stop() const { return stop_.get_token(); }

  // Both stop the job, unless it has ended. Interrupt() is for a daemon that is shutting down, or
  // closing the job's dataset, and `why` is then the job's failure.
  void Cancel() { stop_.request_stop(); }
  void Interrupt(absl::Status why = StoppedDaemon());

  v1::Job Describe() const;
  bool is_running() const;
  absl::Status AwaitEnd(const std::stop_token& stop) const;

  // Gives `sink` the job, and then its events from the start. Returns how the job ended.
  absl::Status Watch(const EventSink& sink, const std::stop_token& stop) const;
  absl::StatusOr<v1::ReadJobResponse> ReadPage(const v1::ReadJobRequest& request) const;

  // Where a repair keeps its undo log. It is removed with the job.
  std::filesystem::path undo_log() const { return folder_ / "undo"; }
  // Nothing if there is no such log.
  std::optional<absl::Duration> UndoLogAge() const;

  void Remove() const { RemoveAll(folder_); }

 private:
  // Waits until the job has changed since version `seen`, which it then updates.
  absl::StatusOr<v1::Job> AwaitChange(std::optional<uint64_t>& seen,
                                      const std::stop_token& stop) const;
  void NoteChange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(const v1::ReconcileResponse& event) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CountStoredEvents();
  void NoteUndoLog();
  absl::Status Save(const v1::Job& description) const;

  const std::filesystem::path folder_;
  std::stop_source stop_;
  mutable absl::Mutex mutex_;
  mutable Condition changed_;
  v1::Job description_ ABSL_GUARDED_BY(mutex_);
  // Counts the changes to the description, so that a watcher can tell that there are new ones.
  uint64_t version_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status interruption_ ABSL_GUARDED_BY(mutex_);
  // It is open while the job runs.
  std::optional<ReportFile> report_ ABSL_GUARDED_BY(mutex_);
  // A failed append may have left a part of an event in the file, so nothing is appended after it.
  absl::Status appended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
