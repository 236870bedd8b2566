#include "server/follow/stream_status.h"

#include <utility>

#include "common/base/clock.h"

namespace reckon {
namespace {

// A caller who stops waiting scans the table instead, which discards its followed state.
constexpr absl::Duration kReconnectPatience = absl::Seconds(15);

}  // namespace

void StreamStatus::NoteConnecting(std::stop_source end_run) {
  absl::MutexLock lock(&mutex_);
  end_run_ = std::move(end_run);
}

void StreamStatus::NoteRunning(std::string history) {
  absl::MutexLock lock(&mutex_);
  run_ = {++runs_, std::move(history)};
  worth_waiting_until_.reset();
  wanted_ = delivered_ = {};
  changed_.NotifyAll();
}

void StreamStatus::NoteNotRunning(std::string why, bool obstacle) {
  absl::MutexLock lock(&mutex_);
  run_.reset();
  trouble_ = std::move(why);
  if (obstacle) worth_waiting_until_ = absl::InfinitePast();
  changed_.NotifyAll();
}

void StreamStatus::NoteStillStarting() {
  absl::MutexLock lock(&mutex_);
  if (worth_waiting_until_ != absl::InfinitePast()) worth_waiting_until_.reset();
}

void StreamStatus::EndRun() {
  absl::ReleasableMutexLock lock(&mutex_);
  std::stop_source end_run = end_run_;
  lock.Release();
  end_run.request_stop();
}

absl::StatusOr<std::optional<StreamRun>> StreamStatus::AwaitRun(uint64_t after, absl::Time deadline,
                                                                OnHeartbeat heartbeat,
                                                                const std::stop_token& stop) {
  absl::MutexLock lock(&mutex_);
  const auto is_decided = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (run_) return run_->number > after;
    if (!worth_waiting_until_) worth_waiting_until_ = SteadyNow() + kReconnectPatience;
    return SteadyNow() >= *worth_waiting_until_;
  };
  ASSIGN_OR_RETURN(const bool decided,
                   AwaitWithHeartbeat(changed_, mutex_, is_decided, deadline, heartbeat, stop));
  return decided ? run_ : std::nullopt;
}

std::optional<StreamRun> StreamStatus::run() const {
  absl::MutexLock lock(&mutex_);
  return run_;
}

std::string StreamStatus::trouble() const {
  absl::MutexLock lock(&mutex_);
  return run_ ? "" : trouble_;
}

void StreamStatus::Want(const LogPosition& position) {
  absl::MutexLock lock(&mutex_);
  wanted_ = order_.Later(wanted_, position);
  ++wants_;
}

LogPosition StreamStatus::wanted() const {
  absl::MutexLock lock(&mutex_);
  return wanted_;
}

void StreamStatus::NoteTablesChanged() {
  absl::MutexLock lock(&mutex_);
  ++table_changes_;
  ++events_;
  changed_.NotifyAll();
}

void StreamStatus::NoteDelivered(LogPosition position) {
  absl::MutexLock lock(&mutex_);
  delivered_ = std::move(position);
  ++events_;
  changed_.NotifyAll();
}

LogPosition StreamStatus::delivered() const {
  absl::MutexLock lock(&mutex_);
  return delivered_;
}

uint64_t StreamStatus::events() const {
  absl::MutexLock lock(&mutex_);
  return events_;
}

void StreamStatus::AwaitEvent(uint64_t seen, absl::Time deadline, const std::stop_token& stop) {
  absl::MutexLock lock(&mutex_);
  const auto has_come = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return events_ != seen; };
  changed_.Await(mutex_, has_come, stop, deadline);
}

}  // namespace reckon
