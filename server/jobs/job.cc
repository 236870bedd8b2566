#include "server/jobs/job.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>
#include <xxhash.h>

#include "common/base/sealed.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/limits.h"
#include "common/protocol/messages.h"
#include "common/report/job_kind.h"

namespace reckon {
namespace {

constexpr const char* kDescriptionFile = "job";
constexpr const char* kReportFile = "report";
constexpr uint32_t kDefaultPageSize = 1000;

// Where a page begins.
struct Place {
  // The offset of a record in the report file.
  uint64_t offset = 0;
  // How many of its rows or summaries were on earlier pages.
  uint64_t skipped = 0;
};

// A token ends in a checksum. Without it, a mistyped offset would look like a damaged report.
std::string TokenOf(Place place, const std::string& job) {
  const std::string text = fmt::format("{}.{}.", place.offset, place.skipped);
  const std::string checked = text + job;
  return text + fmt::format("{:08x}", XXH3_64bits(checked.data(), checked.size()) >> 32);
}

absl::Status BadToken() {
  return Fail(Reason::kBadInput, "the page token is not one of this job's");
}

absl::StatusOr<Place> PlaceOf(const std::string& token, const std::string& job) {
  if (token.empty()) return Place();
  const std::string rest = token.substr(token.find('.') + 1);
  const Place place{ParseCount(token.substr(0, token.find('.'))).value_or(0),
                    ParseCount(rest.substr(0, rest.find('.'))).value_or(0)};
  if (token != TokenOf(place, job)) return BadToken();
  return place;
}

template <typename T>
void KeepRun(google::protobuf::RepeatedPtrField<T>& items, uint64_t first, uint64_t count) {
  items.erase(items.begin() + static_cast<int>(first + count), items.end());
  items.erase(items.begin(), items.begin() + static_cast<int>(first));
}

}  // namespace

absl::Status StoppedDaemon() {
  return Fail(Reason::kInterrupted, "the daemon stopped while the job ran");
}

absl::StatusOr<std::shared_ptr<Job>> Job::Create(const std::filesystem::path& folder,
                                                 v1::Job description) {
  description.set_id(folder.filename());
  description.set_state(v1::Job::STATE_RUNNING);
  *description.mutable_started() = ToTimestamp(absl::Now());
  auto job = std::make_shared<Job>(folder, description);
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  absl::MutexLock lock(&job->mutex_);
  ASSIGN_OR_RETURN(job->report_, ReportFile::Open(folder / kReportFile, /*create=*/true));
  RETURN_IF_ERROR(job->Save(description));
  // An undo log is safe from a power cut only if the folders above it are.
  if (MayWrite(description)) {
    RETURN_IF_ERROR(SyncToDisk(folder.parent_path()));
    RETURN_IF_ERROR(SyncToDisk(folder.parent_path().parent_path()));
  }
  return job;
}

std::shared_ptr<Job> Job::Load(const std::filesystem::path& folder) {
  v1::Job description;
  const absl::Status loaded = LoadSealed(folder / kDescriptionFile, description);
  if (!loaded.ok()) {
    spdlog::warn("job_unreadable why={}", Quoted(MessageOf(loaded)));
    description.Clear();
    description.set_state(v1::Job::STATE_FAILED);
    *description.mutable_failure() = ToFailure(loaded);
  }
  description.set_id(folder.filename());
  auto job = std::make_shared<Job>(folder, description);
  job->NoteUndoLog();
  if (!loaded.ok() || job->is_running()) job->CountStoredEvents();
  if (job->is_running()) job->End(StoppedDaemon());
  return job;
}

void Job::CountStoredEvents() {
  const absl::StatusOr<ReportFile> report =
      ReportFile::Open(folder_ / kReportFile, /*create=*/false);
  if (!report.ok()) return;
  std::error_code ignored;
  const uint64_t end = file_size(folder_ / kReportFile, ignored);
  absl::MutexLock lock(&mutex_);
  for (uint64_t offset = 0; offset < end;) {
    const absl::StatusOr<Events> events = report->Read(offset, end);
    if (!events.ok()) break;
    description_.set_report_bytes(offset);
    for (const v1::ReconcileResponse& event : *events) Count(event);
  }
}

absl::Status Job::Add(std::span<const v1::ReconcileResponse> events) {
  absl::MutexLock lock(&mutex_);
  if (events.front().has_progress()) {
    *description_.mutable_progress() = events.front().progress();
  } else {
    RETURN_IF_ERROR(appended_);
    const absl::StatusOr<uint64_t> bytes = report_ ? report_->Append(events) : Cancelled();
    RETURN_IF_ERROR(appended_ = bytes.status());
    description_.set_report_bytes(description_.report_bytes() + *bytes);
    for (const v1::ReconcileResponse& event : events) Count(event);
  }
  NoteChange();
  return absl::OkStatus();
}

void Job::NoteChange() {
  ++version_;
  changed_.NotifyAll();
}

void Job::Count(const v1::ReconcileResponse& event) {
  description_.clear_progress();
  if (!event.has_summary()) return;
  const v1::Verdict verdict = event.summary().verdict();
  if (verdict == v1::VERDICT_SAME) {
    description_.set_same(description_.same() + 1);
  } else if (verdict == v1::VERDICT_DIFFERENT) {
    description_.set_different(description_.different() + 1);
  } else {
    description_.set_incomplete(description_.incomplete() + 1);
  }
}

void Job::Interrupt(absl::Status why) {
  absl::MutexLock lock(&mutex_);
  interruption_.Update(std::move(why));
  Cancel();
}

std::optional<absl::Duration> Job::UndoLogAge() const {
  std::error_code error;
  const std::filesystem::file_time_type written = last_write_time(undo_log(), error);
  if (error == std::errc::no_such_file_or_directory) return std::nullopt;
  // A log that cannot be looked at may be a new one.
  if (error) return absl::ZeroDuration();
  return absl::FromChrono(std::filesystem::file_time_type::clock::now() - written);
}

void Job::NoteUndoLog() {
  const std::string path = UndoLogAge() ? ValidUtf8(undo_log().string()) : "";
  absl::MutexLock lock(&mutex_);
  description_.set_undo_log(path);
}

void Job::End(absl::Status outcome) {
  NoteUndoLog();
  absl::MutexLock lock(&mutex_);
  if (!outcome.ok() && !interruption_.ok()) outcome = interruption_;
  if (report_) outcome.Update(std::exchange(report_, std::nullopt)->Sync());
  description_.clear_progress();
  *description_.mutable_finished() = ToTimestamp(absl::Now());
  description_.set_state(v1::Job::STATE_DONE);
  if (!outcome.ok()) {
    const Reason reason = ReasonOf(outcome);
    description_.set_state(reason == Reason::kCancelled     ? v1::Job::STATE_CANCELLED
                           : reason == Reason::kInterrupted ? v1::Job::STATE_INTERRUPTED
                                                            : v1::Job::STATE_FAILED);
    *description_.mutable_failure() = ToFailure(outcome);
  }
  // If this fails, the job reads as interrupted after a restart.
  Save(description_).IgnoreError();
  NoteChange();
}

absl::Status Job::Save(const v1::Job& description) const {
  return SaveSealed(folder_ / kDescriptionFile, description);
}

v1::Job Job::Describe() const {
  absl::MutexLock lock(&mutex_);
  return description_;
}

bool Job::is_running() const {
  absl::MutexLock lock(&mutex_);
  return description_.state() == v1::Job::STATE_RUNNING;
}

absl::StatusOr<v1::Job> Job::AwaitChange(std::optional<uint64_t>& seen,
                                         const std::stop_token& stop) const {
  absl::MutexLock lock(&mutex_);
  const auto has_changed = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return seen != version_; };
  if (!changed_.Await(mutex_, has_changed, stop)) return Cancelled();
  seen = version_;
  return description_;
}

absl::Status Job::AwaitEnd(const std::stop_token& stop) const {
  for (std::optional<uint64_t> seen;;) {
    ASSIGN_OR_RETURN(const v1::Job now, AwaitChange(seen, stop));
    if (now.state() != v1::Job::STATE_RUNNING) return absl::OkStatus();
  }
}

absl::Status Job::Watch(const EventSink& sink, const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const ReportFile report,
                   ReportFile::Open(folder_ / kReportFile, /*create=*/false));
  v1::ReconcileResponse news;
  *news.mutable_job() = Describe();
  RETURN_IF_ERROR(sink(news));
  uint64_t offset = 0;
  for (std::optional<uint64_t> seen;;) {
    ASSIGN_OR_RETURN(const v1::Job now, AwaitChange(seen, stop));
    while (offset < now.report_bytes()) {
      ASSIGN_OR_RETURN(const Events events, report.Read(offset, now.report_bytes()));
      for (const v1::ReconcileResponse& event : events) RETURN_IF_ERROR(sink(event));
    }
    if (now.state() != v1::Job::STATE_RUNNING)
      return now.has_failure() ? ToStatus(now.failure()) : absl::OkStatus();
    *news.mutable_progress() = now.progress();
    if (now.has_progress()) RETURN_IF_ERROR(sink(news));
  }
}

absl::StatusOr<v1::ReadJobResponse> Job::ReadPage(const v1::ReadJobRequest& request) const {
  ASSIGN_OR_RETURN(const ReportFile report,
                   ReportFile::Open(folder_ / kReportFile, /*create=*/false));
  const v1::Job now = Describe();
  ASSIGN_OR_RETURN(Place place, PlaceOf(request.page_token(), now.id()));
  auto& [offset, skipped] = place;
  if (offset > now.report_bytes()) return BadToken();

  v1::ReadJobResponse page;
  uint64_t room = request.page_size() == 0 ? kDefaultPageSize : request.page_size();
  for (size_t bytes = 0; offset < now.report_bytes() && room > 0 && bytes < kMaxFrameBytes;) {
    uint64_t next = offset;
    ASSIGN_OR_RETURN(Events events, report.Read(next, now.report_bytes()));
    const bool has_rows = events.size() == 1 && events[0].has_rows();
    const uint64_t size = has_rows ? events[0].rows().rows_size() : events.size();
    if (skipped >= size) return BadToken();
    const uint64_t taken = std::min(room, size - skipped);
    if (has_rows) {
      KeepRun(*events[0].mutable_rows()->mutable_rows(), skipped, taken);
    } else {
      KeepRun(events, skipped, taken);
    }
    for (v1::ReconcileResponse& event : events) {
      bytes += event.ByteSizeLong();
      *page.add_events() = std::move(event);
    }
    room -= taken;
    skipped = (skipped + taken) % size;
    if (skipped == 0) offset = next;
  }
  if (offset < now.report_bytes() || now.state() == v1::Job::STATE_RUNNING)
    page.set_next_page_token(TokenOf(place, now.id()));
  return page;
}

}  // namespace reckon
