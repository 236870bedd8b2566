#include "server/jobs/schedule.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/protocol/messages.h"

namespace reckon {
namespace {

// The longest that the first periodic job waits, so that peers that start together are up by then.
// It is also how soon a standby sees that it has been promoted, and a refused job is tried again.
constexpr absl::Duration kShortDelay = absl::Seconds(30);

}  // namespace

Schedule::Schedule(std::string dataset, const DatasetConfig& config, Node& node, Results& results,
                   Starter start)
    : dataset_(std::move(dataset)),
      config_(config),
      node_(node),
      results_(results),
      start_(std::move(start)) {
  const absl::Duration delay = FirstDelay();
  NoteUpToDate(SteadyNow() + delay);
  thread_ = std::jthread([this, delay](const std::stop_token& stop) { Run(delay, stop); });
}

bool Schedule::Fits(const DatasetConfig& config) const {
  return config.interval == config_.interval && config.source == config_.source &&
         config.definition == config_.definition;
}

// After a restart, the next job is due one interval after the oldest stored result.
absl::Duration Schedule::FirstDelay() const {
  const absl::Duration least = std::min(config_.interval, kShortDelay);
  v1::DatasetStatus known;
  known.set_name(dataset_);
  results_.Describe(known);
  const auto oldest = std::ranges::min_element(
      known.comparisons(), {}, [](const v1::Comparison& each) { return ToTime(each.verified()); });
  if (oldest == known.comparisons().end()) return least;
  const absl::Duration left = ToTime(oldest->verified()) + config_.interval - absl::Now();
  // A result from the future shows that the clock was set back, and says nothing of its age.
  return left <= config_.interval ? std::max(least, left) : least;
}

void Schedule::Run(absl::Duration first_delay, const std::stop_token& stop) {
  for (absl::Time next = SteadyNow() + first_delay; Sleep(next - SteadyNow(), stop);) {
    next = SteadyNow() + config_.interval;
    if (config_.source == kAutoSource && IsStandby(stop)) {
      // A standby leaves the job to the primary. Any results from when it was the primary itself
      // no longer hold.
      results_.Forget(dataset_);
      next = SteadyNow() + std::min(config_.interval, kShortDelay);
      NoteUpToDate(next);
      continue;
    }
    const absl::StatusOr<std::shared_ptr<Job>> job = start_();
    if (!job.ok()) {
      spdlog::warn("job_not_started dataset={} reason={}", dataset_,
                   NameOf(ReasonOf(job.status())));
      next = SteadyNow() + std::min(config_.interval, kShortDelay);
      continue;
    }
    (*job)->AwaitEnd(stop).IgnoreError();
    const v1::Job ended = (*job)->Describe();
    if (ended.state() == v1::Job::STATE_DONE && ended.incomplete() == 0)
      NoteUpToDate(std::max(next, SteadyNow()));
  }
}

bool Schedule::IsStandby(const std::stop_token& stop) const {
  std::stop_source give_up;
  const auto end = [&give_up] { give_up.request_stop(); };
  const std::stop_callback forward(stop, end);
  const Host host = node_.host(end);
  return host.read_position(dataset_, "", give_up.get_token()).value_or(v1::Position()).standby();
}

void Schedule::NoteUpToDate(absl::Time due) {
  absl::MutexLock lock(&mutex_);
  due_ = due;
}

void Schedule::Describe(v1::DatasetStatus& status) const {
  *status.mutable_interval() = ToMessage(config_.interval);
  absl::MutexLock lock(&mutex_);
  *status.mutable_job_due() = ToTimestamp(absl::Now() + (due_ - SteadyNow()));
}

}  // namespace reckon
