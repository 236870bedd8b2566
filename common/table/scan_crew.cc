#include "common/table/scan_crew.h"

#include <utility>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"

namespace reckon {

void ScanCrew::Recruit(size_t helpers) {
  if (spares_ == nullptr) return;
  const absl::MutexLock lock(&mutex_);
  helpers_.remove_if([](const Helper& helper) { return helper.has_ended; });
  while (working_ < helpers && !one_has_failed_) {
    DatabasePool::Loan database = spares_->BorrowSpare();
    if (database == nullptr) return;
    one_has_failed_ = !UnlessExhausted([&] {
                         Helper& helper = helpers_.emplace_back();
                         helper.thread = std::jthread(&ScanCrew::Help, this, std::move(database),
                                                      std::ref(helper));
                         return absl::OkStatus();
                       }).ok();
    if (!one_has_failed_) ++working_;
  }
}

void ScanCrew::Help(DatabasePool::Loan database, Helper& helper) {
  const absl::Status status = UnlessExhausted([&] {
    const DatabasePool::Loan own = std::move(database);
    RETURN_IF_ERROR(own->Connect(dismissal_.get_token()));
    return work_(*own, dismissal_.get_token());
  });
  const absl::MutexLock lock(&mutex_);
  one_has_failed_ = one_has_failed_ || !status.ok();
  helper.has_ended = true;
  --working_;
  ended_.NotifyAll();
}

void ScanCrew::Finish() {
  constexpr absl::Duration kTimeToLeave = absl::Seconds(1);
  const absl::MutexLock lock(&mutex_);
  ended_.Await(
      mutex_, [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return working_ == 0; },
      dismissal_.get_token(), SteadyNow() + kTimeToLeave);
}

absl::Status Reconnect(Database& database, const std::stop_token& stop) {
  const absl::Time deadline = SteadyNow() + absl::Seconds(2);
  while (true) {
    absl::Status status = database.Connect(stop);
    if (status.ok() || SteadyNow() > deadline) return status;
    if (!Sleep(absl::Milliseconds(250), stop)) return Cancelled();
  }
}

}  // namespace reckon
