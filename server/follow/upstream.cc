#include "server/follow/upstream.h"

#include "common/base/clock.h"

namespace reckon {
namespace {

// A scan in its place would cost the followed state.
constexpr absl::Duration kReconnectPatience = absl::Seconds(15);

}  // namespace

void Upstream::Disconnect() {
  const std::lock_guard lock(sessions_mutex_);
  sessions_ = postgres::Sessions(url_);
}

void Upstream::NoteRunning(StreamRun run) {
  const std::lock_guard lock(mutex_);
  run_ = std::move(run);
  hope_ends_.reset();
  wanted_ = 0;
  changed_.notify_all();
}

void Upstream::NoteEnded(std::string why, bool obstacle) {
  const std::lock_guard lock(mutex_);
  run_.reset();
  trouble_ = std::move(why);
  if (obstacle) hope_ends_ = absl::InfinitePast();
  changed_.notify_all();
}

absl::StatusOr<std::optional<StreamRun>> Upstream::AwaitRun(absl::Time deadline,
                                                            const ScanObserver& observer,
                                                            const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!run_ && !hope_ends_) hope_ends_ = SteadyNow() + kReconnectPatience;
  while (!changed_.wait_for(lock, stop, std::chrono::milliseconds(250), [&] {
    return run_ || SteadyNow() >= std::min(deadline, hope_ends_.value_or(deadline));
  })) {
    lock.unlock();
    RETURN_IF_ERROR(stop.stop_requested() ? Cancelled() : observer(0, 0));
    lock.lock();
    if (!run_ && !hope_ends_) hope_ends_ = SteadyNow() + kReconnectPatience;
  }
  return run_;
}

std::optional<StreamRun> Upstream::run() const {
  const std::lock_guard lock(mutex_);
  return run_;
}

std::string Upstream::trouble() const {
  const std::lock_guard lock(mutex_);
  return run_ ? "" : trouble_;
}

void Upstream::Want(uint64_t offset) {
  const std::lock_guard lock(mutex_);
  wanted_ = std::max(wanted_.load(), offset);
}

}  // namespace reckon
