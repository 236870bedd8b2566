#include "server/jobs/jobs.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "server/jobs/lineup.h"

namespace reckon {
namespace {

constexpr const char* kIdFormat = "%Y%m%d-%H%M%E3S";
constexpr size_t kMaxRequestIdBytes = 200;
constexpr int kDefaultPageSize = 100;
// Lets peers that start together come up first.
constexpr absl::Duration kFirstDelay = absl::Seconds(30);

std::string IdAt(absl::Time start) {
  return absl::FormatTime(kIdFormat, start, absl::UTCTimeZone());
}

// Nothing unless this is a job's id.
std::optional<absl::Time> StartOf(const std::string& id) {
  // ParseTime() would take all of the leading digits for the year.
  const std::string spaced = id.substr(0, 4) + ' ' + id.substr(std::min<size_t>(id.size(), 4));
  absl::Time start;
  if (!absl::ParseTime("%Y %m%d-%H%M%E3S", spaced, &start, nullptr) || IdAt(start) != id)
    return std::nullopt;
  return start;
}

}  // namespace

Jobs::Jobs(Node& node)
    : node_(node),
      peers_(node.config()),
      results_(node.config()),
      folder_(node.config().state_dir / "jobs") {
  absl::MutexLock lock(&mutex_);
  for (const std::filesystem::path& folder : ListFolder(folder_)) {
    if (const std::optional<absl::Time> start = StartOf(folder.filename())) {
      jobs_[folder.filename()].job = Job::Load(folder);
      last_start_ = std::max(last_start_, *start);
    } else {
      RemoveAll(folder);
    }
  }
  Prune();
  for (const auto& [name, dataset] : node.config().datasets) {
    if (dataset.interval == absl::InfiniteDuration()) continue;
    schedulers_.emplace_back(
        [this, name = name](const std::stop_token& stop) { RunPeriodically(name, stop); });
  }
}

Jobs::~Jobs() { Stop(); }

void Jobs::Stop() {
  std::vector<std::jthread> runners;
  {
    absl::MutexLock lock(&mutex_);
    stopped_ = true;
    for (auto& [id, entry] : jobs_) {
      entry.job->Interrupt();
      runners.push_back(std::move(entry.runner));
    }
  }
  schedulers_.clear();
}

absl::StatusOr<Jobs::Started> Jobs::Start(const v1::ReconcileRequest& request) {
  RETURN_IF_ERROR(CheckRequest(node_.config(), request));
  if (request.request_id().size() > kMaxRequestIdBytes)
    return Fail(Reason::kBadInput, "a request id has at most {} bytes", kMaxRequestIdBytes);
  absl::MutexLock lock(&mutex_);
  for (auto entry = jobs_.begin(); entry != jobs_.end() && !request.request_id().empty(); ++entry) {
    const v1::ReconcileRequest earlier = entry->second.job->Describe().request();
    if (earlier.request_id() != request.request_id()) continue;
    if (earlier.SerializeAsString() == request.SerializeAsString())
      return Started{entry->second.job};
    return Fail(Reason::kRequestIdTaken, "job {} has this request id, and another request",
                entry->first);
  }
  if (stopped_) return Fail(Reason::kPeerUnavailable, "the daemon is stopping");
  const uint64_t limit = node_.config().jobs.max_running;
  if (CountRunning() >= limit)
    return Fail(Reason::kBusy, "the daemon is already running {} jobs", limit);

  last_start_ = std::max(absl::Now(), last_start_ + absl::Milliseconds(1));
  const std::string id = IdAt(last_start_);
  const absl::StatusOr<std::shared_ptr<Job>> job = Job::Create(folder_ / id, request);
  if (!job.ok()) RemoveAll(folder_ / id);
  RETURN_IF_ERROR(job.status());
  jobs_[id] = {*job, std::jthread([this, running = job->get()] { Run(*running); })};
  Prune();
  return Started{*job, /*is_new=*/true};
}

void Jobs::Run(Job& job) {
  const v1::Job description = job.Describe();
  const EventSink sink = [&job](const v1::ReconcileResponse& event) { return job.Add(event); };
  const absl::Status outcome =
      Reconcile({node_, peers_, results_}, description.request(), sink, job.stop());
  if (const absl::Status saved = results_.Save(); !saved.ok())
    spdlog::warn("results_unsaved why={}", Quoted(MessageOf(saved)));
  spdlog::info("job_ended job={} dataset={} outcome={}", description.id(),
               description.request().dataset(), outcome.ok() ? "done" : NameOf(ReasonOf(outcome)));
  // Its report now has its full size. While it still runs, it is not itself removed.
  if (absl::MutexLock lock(&mutex_); !stopped_) Prune();
  job.End(outcome);
}

void Jobs::RunPeriodically(const std::string& dataset, const std::stop_token& stop) {
  const DatasetConfig& config = node_.config().datasets.at(dataset);
  v1::ReconcileRequest request;
  request.set_dataset(dataset);
  // A restart does not put the schedule back, or bring it forward.
  absl::Time due = SteadyNow() + std::min(config.interval, kFirstDelay);
  v1::DatasetStatus known;
  known.set_name(dataset);
  results_.Describe(known);
  const auto oldest = std::ranges::min_element(
      known.comparisons(), {}, [](const v1::Comparison& each) { return ToTime(each.verified()); });
  if (oldest != known.comparisons().end()) {
    const absl::Duration left = ToTime(oldest->verified()) + config.interval - absl::Now();
    // A result from the future shows that the clock was set back, and says nothing of its age.
    if (left <= config.interval) due = std::max(due, SteadyNow() + left);
  }

  while (Sleep(due - SteadyNow(), stop)) {
    due = SteadyNow() + config.interval;
    if (config.source == kAutoSource &&
        node_.host().locate(dataset, "", stop).value_or(v1::Position()).standby()) {
      // The primary runs it. What this node found while it was one no longer holds.
      results_.Forget(dataset);
      continue;
    }
    const absl::StatusOr<Started> started = Start(request);
    if (started.ok()) {
      started->job->AwaitEnd(stop).IgnoreError();
    } else {
      spdlog::warn("job_not_started dataset={} reason={}", dataset,
                   NameOf(ReasonOf(started.status())));
      due = SteadyNow() + std::min(config.interval, kFirstDelay);
    }
  }
}

size_t Jobs::CountRunning() const {
  return std::ranges::count_if(jobs_,
                               [](const auto& entry) { return entry.second.job->is_running(); });
}

void Jobs::Prune() {
  const JobsConfig& limits = node_.config().jobs;
  uint64_t bytes = 0;
  for (auto& [id, entry] : jobs_) {
    bytes += entry.job->Describe().report_bytes();
    if (!entry.job->is_running()) entry.runner = {};
  }
  for (auto entry = jobs_.begin();
       entry != jobs_.end() && (jobs_.size() > limits.max_kept || bytes > limits.max_kept_bytes);) {
    const std::shared_ptr<Job>& job = entry->second.job;
    // One that a call holds may be about to be read, and so may the newest.
    if (job->is_running() || job.use_count() > 1 || std::next(entry) == jobs_.end()) {
      ++entry;
      continue;
    }
    bytes -= std::min(bytes, job->Describe().report_bytes());
    job->Remove();
    entry = jobs_.erase(entry);
  }
}

absl::StatusOr<std::shared_ptr<Job>> Jobs::Find(const std::string& id) const {
  absl::MutexLock lock(&mutex_);
  if (const auto found = jobs_.find(id); found != jobs_.end()) return found->second.job;
  return Fail(Reason::kNotFound, "there is no job {}", Quoted(id));
}

absl::StatusOr<v1::ListJobsResponse> Jobs::List(const v1::ListJobsRequest& request) const {
  // A token is the id of the last job listed, which may have been removed since.
  if (!request.page_token().empty() && !StartOf(request.page_token()))
    return Fail(Reason::kBadInput, "the page token is not one that ListJobs gave");
  constexpr uint32_t kMaxPageSize = 1000;
  const int size = request.page_size() == 0
                       ? kDefaultPageSize
                       : static_cast<int>(std::min(request.page_size(), kMaxPageSize));
  absl::MutexLock lock(&mutex_);
  v1::ListJobsResponse page;
  auto next = request.page_token().empty() ? jobs_.end() : jobs_.lower_bound(request.page_token());
  while (next != jobs_.begin() && page.jobs_size() < size)
    *page.add_jobs() = (--next)->second.job->Describe();
  if (next != jobs_.begin()) page.set_next_page_token(next->first);
  return page;
}

v1::GetStatusResponse Jobs::Status() const {
  v1::GetStatusResponse status = node_.Status();
  const std::vector<std::string> peers = WholePeers(node_.config());
  for (v1::DatasetStatus& dataset : *status.mutable_datasets()) {
    results_.Describe(dataset);
    for (const std::string& peer : peers) {
      if (peer != node_.config().datasets.at(dataset.name()).source) dataset.add_targets(peer);
    }
  }
  absl::MutexLock lock(&mutex_);
  status.set_running_jobs(CountRunning());
  return status;
}

}  // namespace reckon
