#include "common/compare/applier_history.h"

#include <algorithm>

#include "common/base/status.h"

namespace reckon {
namespace {

// After a single failure, such as a lost connection or a deadlock, an applier usually recovers.
constexpr int kFailuresOfALoop = 2;
constexpr absl::Duration kLookLife = absl::Milliseconds(250);

}  // namespace

ApplierHistory::Health ApplierHistory::Judge(const std::string& server, const v1::Applier& applier,
                                             absl::Time now) {
  if (applier.state() == v1::Applier::STATE_FAILED) return Health::kStopped;
  const absl::MutexLock lock(&mutex_);
  const auto [place, is_new] = records_.try_emplace({server, applier.name()}, Record{applier, now});
  Record& record = place->second;
  const bool is_restarting = applier.state() == v1::Applier::STATE_RESTARTING;
  const bool has_failed_anew =
      is_new ? is_restarting && applier.errors() > 0 : applier.errors() > record.last.errors();
  if (now - record.failed_at > kLoopTime) record.failures = 0;
  if (has_failed_anew) {
    ++record.failures;
    record.failed_at = now;
  }
  if (has_failed_anew || applier.state() != record.last.state()) record.since = now;
  if (IsRunning(applier)) record.is_outwaited = false;
  // Two threads may hand in their readings in either order.
  const uint64_t errors = std::max(applier.errors(), record.last.errors());
  record.last = applier;
  record.last.set_errors(errors);

  // One that is running may have been mended since its last failure.
  if (record.failures >= kFailuresOfALoop && (has_failed_anew || !IsRunning(applier)))
    return Health::kStopped;
  if (record.is_outwaited) return Health::kOutwaited;
  if (applier.errors() == 0 || applier.state() == v1::Applier::STATE_PAUSED)
    return Health::kWorthWaiting;
  return now - record.since < (is_restarting ? kRestartTime : kTrialTime) ? Health::kUndecided
                                                                          : Health::kWorthWaiting;
}

void ApplierHistory::NoteBlocked(const std::string& server, const v1::Applier& applier,
                                 absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  records_[{server, applier.name()}] = {applier, now, kFailuresOfALoop, now};
}

void ApplierHistory::NoteTimeout(const std::string& server, const v1::Applier& applier) {
  const absl::MutexLock lock(&mutex_);
  const auto record = records_.find({server, applier.name()});
  if (record != records_.end()) record->second.is_outwaited = !IsRunning(applier);
}

void ApplierHistory::NoteProgress(const std::string& server, const v1::Applier& applier) {
  const absl::MutexLock lock(&mutex_);
  const auto record = records_.find({server, applier.name()});
  if (record != records_.end()) record->second = {applier, absl::InfinitePast()};
}

absl::Duration ApplierHistory::MeasureStandstill(const std::string& server, const std::string& mark,
                                                 absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  auto& latest = marks_.try_emplace(server, mark, now).first->second;
  if (latest.first != mark) latest = {mark, now};
  return now - latest.second;
}

void ApplierHistory::NoteLongBacklog(const std::string& server, const v1::Applier& applier) {
  const absl::MutexLock lock(&mutex_);
  records_[{server, applier.name()}].has_long_backlog = true;
}

bool ApplierHistory::HasLongBacklog(const std::string& server, const v1::Applier& applier) {
  const absl::MutexLock lock(&mutex_);
  const auto record = records_.find({server, applier.name()});
  return record != records_.end() && record->second.has_long_backlog;
}

void ApplierHistory::NoteLook(const std::string& server, bool saw_errors, absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  looks_[server] = {saw_errors, now};
}

std::optional<bool> ApplierHistory::SawErrorsLately(const std::string& server, absl::Time now) {
  const absl::MutexLock lock(&mutex_);
  const auto look = looks_.find(server);
  if (look == looks_.end() || now - look->second.second > kLookLife) return std::nullopt;
  return look->second.first;
}

absl::Status StoppedFailure(const std::string& server, const v1::Applier& applier) {
  return Fail(Reason::kReplicationStopped, "replication to {} has stopped: {}", server,
              applier.error());
}

}  // namespace reckon
