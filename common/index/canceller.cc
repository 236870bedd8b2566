#include "common/index/canceller.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"

namespace reckon {
namespace {

constexpr absl::Duration kObserverInterval = absl::Milliseconds(250);
// For each batch. A SQLite scan lets go of its lock only between two.
constexpr absl::Duration kMaxPause = absl::Milliseconds(25);
// About eight times what a row takes while it waits, which leaves room for parts that end unevenly.
constexpr size_t kBytesPerRowOfLead = 200;

}  // namespace

absl::StatusOr<ByteWriter> Canceller::Sift(Role role, ByteWriter records, size_t rows) {
  {
    const absl::MutexLock lock(&mutex_);
    rows_[role] += rows;
    if (!Leads(Other(role))) changed_.NotifyAll();
    if (IsOver() || rows_[role] <= limits_.passed_rows) return records;
  }
  RunMatcher::Batch batch(role, records);
  ByteWriter cancelled;
  ByteWriter rest;
  {
    const absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(UnlessBroken([&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      cancelled = matcher_.Add(std::move(batch));
    }));
    rest = matcher_.TakeUnmatched(role);
    if (IsOver()) changed_.NotifyAll();
  }
  const absl::Status kept = UnlessExhausted([&] { return cancelled_.Add(cancelled.view()); });
  if (kept.ok()) return rest;
  // The other side could not have these entries back.
  const absl::MutexLock lock(&mutex_);
  failure_.Update(kept);
  return kept;
}

void Canceller::KeepInStep(Role role) {
  if (!limits_.is_local[role]) return;
  const absl::MutexLock lock(&mutex_);
  const auto may_go_on = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !Leads(role) || has_one_scan_ended_ || IsOver();
  };
  changed_.Await(mutex_, may_go_on, {}, SteadyNow() + kMaxPause);
}

bool Canceller::Leads(Role role) const {
  return rows_[role] > limits_.passed_rows &&
         rows_[role] > rows_[Other(role)] + limits_.waiting_bytes / kBytesPerRowOfLead;
}

absl::StatusOr<ByteWriter> Canceller::EndScan(Role role, const WaitObserver& observer,
                                              const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  if (!std::exchange(has_one_scan_ended_, true) && rows_[role] > limits_.passed_rows) {
    const auto is_over = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return IsOver(); };
    RETURN_IF_ERROR(Await(role, is_over, observer, stop));
  }
  RETURN_IF_ERROR(
      UnlessBroken([this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { matcher_.GiveUp(); }));
  changed_.NotifyAll();
  return matcher_.TakeUnmatched(role);
}

absl::StatusOr<bool> Canceller::Agree(Role role, std::shared_ptr<const Snapshot> rest,
                                      const WaitObserver& observer, const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  if (matcher_.cancelled_rows() == 0) return true;
  if (first_rest_ != nullptr) {
    const std::array rests = {std::move(rest), std::move(first_rest_)};
    ASSIGN_OR_RETURN(rests_stand_, cancelled_.ForgetIfDistinct(rests, stop));
    changed_.NotifyAll();
  } else if (!has_one_left_) {
    first_rest_ = std::move(rest);
    const auto is_decided = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return rests_stand_.has_value() || has_one_left_;
    };
    RETURN_IF_ERROR(Await(role, is_decided, observer, stop));
    first_rest_ = nullptr;
  }
  RETURN_IF_ERROR(failure_);
  return rests_stand_.value_or(false);
}

void Canceller::Leave() {
  const absl::MutexLock lock(&mutex_);
  has_one_left_ = true;
  changed_.NotifyAll();
}

uint64_t Canceller::cancelled_rows() const {
  const absl::MutexLock lock(&mutex_);
  return matcher_.cancelled_rows();
}

absl::Status Canceller::UnlessBroken(absl::FunctionRef<void()> work) {
  RETURN_IF_ERROR(failure_);
  failure_ = UnlessExhausted([&] {
    work();
    return absl::OkStatus();
  });
  return failure_;
}

absl::Status Canceller::Await(Role role, absl::FunctionRef<bool()> is_met,
                              const WaitObserver& observer, const std::stop_token& stop) {
  while (!changed_.Await(mutex_, is_met, stop, SteadyNow() + kObserverInterval)) {
    if (stop.stop_requested()) return Cancelled();
    RETURN_IF_ERROR(observer(rows_[Other(role)]));
  }
  return absl::OkStatus();
}

}  // namespace reckon
