#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "common/report/report.h"

namespace reckon {

// Takes one event, or several summaries.
using EventsSink = std::function<absl::Status(std::span<const v1::ReconcileResponse>)>;

// Holds summaries that follow one another, so that they are stored as one compressed record. The
// sink must outlive it. Not thread-safe.
class SummaryBatch {
 public:
  explicit SummaryBatch(const EventsSink& sink) : sink_(sink) {}

  absl::Status Add(v1::Summary summary) {
    bytes_ += held_.emplace_back(ToEvent(std::move(summary))).ByteSizeLong();
    return bytes_ < kFullBytes ? absl::OkStatus() : Flush();
  }

  // Call it before any other event, and before anything that may take time.
  absl::Status Flush() {
    bytes_ = 0;
    return held_.empty() ? absl::OkStatus() : sink_(std::exchange(held_, {}));
  }

 private:
  // Some hundred summaries. Each page of a report that begins within a record reads all of it.
  static constexpr size_t kFullBytes = 64 << 10;

  const EventsSink& sink_;
  std::vector<v1::ReconcileResponse> held_;
  size_t bytes_ = 0;
};

}  // namespace reckon
