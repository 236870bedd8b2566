#include "server/jobs/jobs.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/exhaustion.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "common/report/job_kind.h"
#include "server/jobs/lineup.h"
#include "server/jobs/retention.h"

namespace reckon {
namespace {

constexpr const char* kIdFormat = "%Y%m%d-%H%M%E3S";
constexpr size_t kMaxRequestIdBytes = 200;
constexpr int kDefaultPageSize = 100;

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
bool AreEquivalent(const DatasetConfig& dataset, const v1::Job& one, const v1::Job& other) {
  const auto spelled_out = [&](const v1::Job& job) {
    v1::ReconcileRequest request = job.request();
    if (!request.has_max_age()) *request.mutable_max_age() = ToMessage(dataset.max_age);
    if (!request.has_timeout())
      *request.mutable_timeout() = ToMessage(dataset.spec.wait_policy.timeout);
    return std::array{request.SerializeAsString(), job.repair().SerializeAsString(),
                      job.undo().SerializeAsString()};
  };
  return spelled_out(one) == spelled_out(other);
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
      peers_(node),
      results_(node.config()),
      history_(node.config()),
      folder_(node.config().state_dir / "jobs") {
  absl::ReleasableMutexLock lock(&mutex_);
  for (const std::filesystem::path& folder : ListFolder(folder_)) {
    if (const std::optional<absl::Time> start = StartOf(folder.filename())) {
      jobs_[folder.filename()].job = Job::Load(folder);
      last_start_ = std::max(last_start_, *start);
    } else {
      RemoveAll(folder);
    }
  }
  Prune();
  lock.Release();
  Reconfigure();
}

void Jobs::Reconfigure() {
  const Config& config = node_.config();
  results_.KeepCurrent(config);
  // Declared before the lock, and so destroyed after it has been released.
  Schedules outdated;
  absl::MutexLock lock(&mutex_);
  outdated.swap(schedules_);
  for (const auto& [name, dataset] : config.datasets) {
    if (outdated.contains(name) && outdated[name]->Fits(dataset)) {
      schedules_.insert(outdated.extract(name));
    } else if (dataset.interval != absl::InfiniteDuration()) {
      schedules_[name] = std::make_unique<Schedule>(
          name, dataset, node_, results_, [this, name = name] { return StartPeriodic(name); });
    }
  }
}

Jobs::~Jobs() { Stop(); }

void Jobs::Stop() {
  std::vector<std::jthread> runners;
  Schedules schedules;
  {
    absl::MutexLock lock(&mutex_);
    schedules.swap(schedules_);
    stopped_ = true;
    for (auto& [id, entry] : jobs_) {
      entry.job->Interrupt();
      runners.push_back(std::move(entry.runner));
    }
  }
}

absl::StatusOr<Jobs::Started> Jobs::Start(const v1::ReconcileRequest& request, bool periodic) {
  RETURN_IF_ERROR(CheckRequest(node_.config(), request));
  v1::Job asked;
  *asked.mutable_request() = request;
  asked.set_periodic(periodic);
  return Start(asked, [this](Job& job) { return RunReconcile(job); });
}

absl::StatusOr<Jobs::Started> Jobs::Start(const v1::Job& asked, Work work) {
  const v1::ReconcileRequest& request = asked.request();
  const Config& config = node_.config();
  if (!config.datasets.contains(request.dataset()))
    return Fail(Reason::kNotFound, "a reload has removed dataset {}", request.dataset());
  if (request.request_id().size() > kMaxRequestIdBytes)
    return Fail(Reason::kBadInput, "a request id has at most {} bytes", kMaxRequestIdBytes);
  absl::MutexLock lock(&mutex_);
  for (auto entry = jobs_.begin(); entry != jobs_.end() && !request.request_id().empty(); ++entry) {
    const v1::Job earlier = entry->second.job->Describe();
    if (earlier.request().request_id() != request.request_id()) continue;
    if (AreEquivalent(config.datasets.at(request.dataset()), earlier, asked))
      return Started{entry->second.job};
    return Fail(Reason::kRequestIdTaken, "job {} has this request id, and another request",
                entry->first);
  }
  if (stopped_) return Fail(Reason::kPeerUnavailable, "the daemon is stopping");
  const uint64_t limit = config.jobs.max_running;
  if (CountRunning() >= limit)
    return Fail(Reason::kBusy, "the daemon is already running {} jobs", limit);
  for (auto entry = jobs_.begin(); entry != jobs_.end() && MayWrite(asked); ++entry) {
    if (const Job& other = *entry->second.job; other.is_running() && MayWrite(other.Describe()))
      return Fail(Reason::kBusy, "job {} is writing, and only one may at a time", entry->first);
  }

  last_start_ = std::max(absl::Now(), last_start_ + absl::Milliseconds(1));
  const std::string id = IdAt(last_start_);
  const absl::StatusOr<std::shared_ptr<Job>> job = Job::Create(folder_ / id, asked);
  if (!job.ok()) RemoveAll(folder_ / id);
  RETURN_IF_ERROR(job.status());
  Entry& entry = jobs_[id] = {*job};
  const absl::Status started = UnlessExhausted([&] {
    entry.runner =
        std::jthread([this, running = job->get(), work = std::move(work)] { Run(*running, work); });
    return absl::OkStatus();
  });
  if (!started.ok()) (*job)->End(started);
  Prune();
  return Started{*job, /*is_new=*/true};
}

absl::Status Jobs::RunReconcile(Job& job) {
  const v1::Job description = job.Describe();
  const EventsSink sink = [&job](auto events) { return job.Add(events); };
  absl::Status outcome = Reconcile(fleet(), description, sink, job.stop());
  // A reload may have removed a peer while the job was comparing with it.
  results_.KeepCurrent(node_.config());
  // Neither failure takes anything from the job's own report, so they are only logged.
  for (const absl::Status& saved : {results_.Save(), history_.Save()}) {
    if (!saved.ok()) spdlog::warn("results_unsaved why={}", Quoted(MessageOf(saved)));
  }
  if (!outcome.ok() || !IsFrequent(node_.config(), description)) {
    spdlog::info("job_ended job={} dataset={} outcome={}", description.id(),
                 description.request().dataset(),
                 outcome.ok() ? "done" : NameOf(ReasonOf(outcome)));
  }
  return outcome;
}

void Jobs::Run(Job& job, const Work& work) {
  const absl::Status outcome = UnlessExhausted([&] { return RunWithDataset(job, work); });
  // Pruning comes now, when the report has its full size, and before the job ends, so that the job
  // is not itself removed.
  if (absl::MutexLock lock(&mutex_); !stopped_) Prune();
  job.End(outcome);
}

absl::Status Jobs::RunWithDataset(Job& job, const Work& work) {
  const v1::Job description = job.Describe();
  const auto interrupt = [&job] {
    job.Interrupt(Fail(Reason::kInterrupted, "a reload changed the dataset while the job ran"));
  };
  ASSIGN_OR_RETURN(const DatasetLoan loan,
                   node_.FindDataset(description.request().dataset(), interrupt));
  return work(job);
}

absl::StatusOr<std::shared_ptr<Job>> Jobs::StartPeriodic(const std::string& dataset) {
  v1::ReconcileRequest request;
  request.set_dataset(dataset);
  ASSIGN_OR_RETURN(const Started started, Start(request, /*periodic=*/true));
  return started.job;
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
    // A job with an undo log is no part of the history until that log's own time is up.
    if (!job.undo_log().empty() && entry.job->UndoLogAge() < node_.config().jobs.keep_undo_logs)
      continue;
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
  // The loan keeps the dataset in the config.
  ASSIGN_OR_RETURN(const DatasetLoan loan, node_.FindDataset(request.dataset()));
  RETURN_IF_ERROR(CheckName(request.results().node()));
  results_.Receive(request.dataset(), request.results());
  NoteAgreements(node_.config(), request, history_);
  RETURN_IF_ERROR(results_.Save());
  return history_.Save();
}

v1::GetStatusResponse Jobs::Status() const {
  v1::GetStatusResponse status = node_.Status();
  const Config& config = node_.config();
  const std::vector<std::string> peers = WholePeers(config);
  for (v1::DatasetStatus& dataset : *status.mutable_datasets()) {
    results_.Describe(dataset);
    const auto settings = config.datasets.find(dataset.name());
    if (settings == config.datasets.end()) continue;
    for (const std::string& peer : peers) {
      if (peer != settings->second.source) dataset.add_targets(peer);
    }
  }
  absl::MutexLock lock(&mutex_);
  for (v1::DatasetStatus& dataset : *status.mutable_datasets()) {
    if (schedules_.contains(dataset.name())) schedules_.at(dataset.name())->Describe(dataset);
  }
  status.set_running_jobs(CountRunning());
  return status;
}

}  // namespace reckon
