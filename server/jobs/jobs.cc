#include "server/jobs/jobs.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "server/jobs/lineup.h"
#include "server/jobs/retention.h"

namespace reckon {
namespace {

constexpr const char* kIdFormat = "%Y%m%d-%H%M%E3S";
constexpr size_t kMaxRequestIdBytes = 200;
constexpr int kDefaultPageSize = 100;
// The longest that the first periodic job waits, so that peers that start together are up by then.
constexpr absl::Duration kFirstDelay = absl::Seconds(30);

std::string IdAt(absl::Time start) {
  return absl::FormatTime(kIdFormat, start, absl::UTCTimeZone());
}

// Returns the time that a job's id spells, or nothing for any other text.
std::optional<absl::Time> StartOf(const std::string& id) {
  // ParseTime() would take all of the leading digits for the year.
  const std::string spaced = id.substr(0, 4) + ' ' + id.substr(std::min<size_t>(id.size(), 4));
  absl::Time start;
  if (!absl::ParseTime("%Y %m%d-%H%M%E3S", spaced, &start, nullptr) || IdAt(start) != id)
    return std::nullopt;
  return start;
}

// Whether two requests ask for the same. It does not matter if one spells out a default that the
// other leaves unset.
bool AreEquivalent(const DatasetConfig& dataset, v1::ReconcileRequest one,
                   v1::ReconcileRequest other) {
  for (v1::ReconcileRequest* request : {&one, &other}) {
    if (!request->has_max_age()) *request->mutable_max_age() = ToMessage(dataset.max_age);
    if (!request->has_timeout())
      *request->mutable_timeout() = ToMessage(dataset.spec.wait_policy.timeout);
  }
  return one.SerializeAsString() == other.SerializeAsString();
}

// After a failover this node runs the jobs, and must know when it last agreed with the old source.
void NoteAgreements(const Config& config, const v1::DeliverResultsRequest& delivery,
                    DriftHistory& history) {
  // The name of a dataset's only table may differ between peers.
  const std::string only_table = ValidUtf8(config.datasets.at(delivery.dataset()).table);
  for (const v1::Comparison& comparison : delivery.results().comparisons()) {
    const v1::Summary& summary = comparison.summary();
    if (!summary.has_last_same() || !config.peers.contains(summary.source_node())) continue;
    history.NoteAgreement(
        DriftHistory::Subject::Of(delivery.dataset(), summary.source_node(), config.node,
                                  only_table.empty() ? summary.table() : only_table),
        ToTime(summary.last_same()));
  }
}

}  // namespace

Jobs::Jobs(Node& node)
    : node_(node),
      peers_(node.config()),
      results_(node.config()),
      history_(node.config()),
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

absl::StatusOr<Jobs::Started> Jobs::Start(const v1::ReconcileRequest& request, bool periodic) {
  RETURN_IF_ERROR(CheckRequest(node_.config(), request));
  if (request.request_id().size() > kMaxRequestIdBytes)
    return Fail(Reason::kBadInput, "a request id has at most {} bytes", kMaxRequestIdBytes);
  absl::MutexLock lock(&mutex_);
  for (auto entry = jobs_.begin(); entry != jobs_.end() && !request.request_id().empty(); ++entry) {
    const v1::ReconcileRequest earlier = entry->second.job->Describe().request();
    if (earlier.request_id() != request.request_id()) continue;
    if (AreEquivalent(node_.config().datasets.at(request.dataset()), earlier, request))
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
  const absl::StatusOr<std::shared_ptr<Job>> job = Job::Create(folder_ / id, request, periodic);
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
      Reconcile({node_, peers_, results_, history_}, description, sink, job.stop());
  // Neither failure takes anything from the job's own report, so they are only logged.
  for (const absl::Status& saved : {results_.Save(), history_.Save()}) {
    if (!saved.ok()) spdlog::warn("results_unsaved why={}", Quoted(MessageOf(saved)));
  }
  if (!outcome.ok() || !IsFrequent(node_.config(), description)) {
    spdlog::info("job_ended job={} dataset={} outcome={}", description.id(),
                 description.request().dataset(),
                 outcome.ok() ? "done" : NameOf(ReasonOf(outcome)));
  }
  // Pruning comes now, when the report has its full size, and before the job ends, so that the job
  // is not itself removed.
  if (absl::MutexLock lock(&mutex_); !stopped_) Prune();
  job.End(outcome);
}

void Jobs::RunPeriodically(const std::string& dataset, const std::stop_token& stop) {
  const DatasetConfig& config = node_.config().datasets.at(dataset);
  v1::ReconcileRequest request;
  request.set_dataset(dataset);
  // After a restart, the next job is due one interval after the oldest stored result.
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
        node_.host().read_position(dataset, "", stop).value_or(v1::Position()).standby()) {
      // A standby leaves the job to the primary. Any results from when it was the primary itself
      // no longer hold.
      results_.Forget(dataset);
      continue;
    }
    const absl::StatusOr<Started> started = Start(request, /*periodic=*/true);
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
  std::vector<std::string> ids;
  std::vector<KeptJob> kept;
  for (auto& [id, entry] : jobs_) {
    const v1::Job job = entry.job->Describe();
    const bool is_running = job.state() == v1::Job::STATE_RUNNING;
    if (!is_running) entry.runner = {};
    ids.push_back(id);
    kept.push_back({job.request().dataset(), job.periodic(), job.report_bytes(),
                    is_running || entry.job.use_count() > 1});
  }
  for (const size_t expired : ChooseExpiredJobs(kept, node_.config().jobs))
    jobs_.extract(ids[expired]).mapped().job->Remove();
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

absl::Status Jobs::Receive(const v1::DeliverResultsRequest& request) {
  RETURN_IF_ERROR(node_.FindDataset(request.dataset()).status());
  RETURN_IF_ERROR(CheckName(request.results().node()));
  results_.Receive(request.dataset(), request.results());
  NoteAgreements(node_.config(), request, history_);
  RETURN_IF_ERROR(results_.Save());
  return history_.Save();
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
