#pragma once

#include <algorithm>
#include <stop_token>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/status.h"
#include "common/source/database.h"

namespace reckon {

// Holds one scan to its rate. Not thread-safe.
class Throttle {
 public:
  Throttle(const Pace& pace, std::stop_token stop)
      : rate_(pace.rows_per_second), stop_(std::move(stop)) {}

  // The most rows to read between two calls of Pay().
  uint64_t burst() const { return rate_ == 0 ? UINT64_MAX : rate_ / 4 + 1; }

  // Sleeps for as long as these rows are due to take. Call it while holding nothing, if possible.
  absl::Status Pay(uint64_t rows) {
    if (rate_ == 0) return absl::OkStatus();
    // Time in which nothing was read does not build up credit.
    due_ = std::max(due_, SteadyNow() - absl::Seconds(1)) + absl::Seconds(rows) / rate_;
    return Sleep(due_ - SteadyNow(), stop_) ? absl::OkStatus() : Cancelled();
  }

 private:
  uint64_t rate_;
  std::stop_token stop_;
  absl::Time due_ = SteadyNow();
};

}  // namespace reckon
