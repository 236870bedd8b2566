#include "common/table/paced_scan.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/workers.h"

namespace reckon {
namespace {

constexpr uint64_t kFirstPartRows = 1000;
// Parts double until they reach one of these.
constexpr absl::Duration kPartTime = absl::Milliseconds(250);
constexpr size_t kPartBytes = 8 << 20;
// A part that outgrows this is given up, and read again in smaller ones.
constexpr size_t kMaxPartBytes = 64 << 20;
constexpr int kMaxTriesOfPart = 30;

// Holds one scan to its rate. Thread-safe.
class Throttle {
 public:
  Throttle(uint64_t rows_per_second, std::stop_token stop)
      : rate_(rows_per_second), stop_(std::move(stop)) {}

  // The most rows to read between two calls of Pay().
  uint64_t burst() const { return rate_ == 0 ? UINT64_MAX : rate_ / 4 + 1; }

  // Sleeps for as long as these rows are due to take.
  absl::Status Pay(uint64_t rows) {
    if (rate_ == 0) return absl::OkStatus();
    return Sleep(Book(rows) - SteadyNow(), stop_) ? absl::OkStatus() : Cancelled();
  }

 private:
  absl::Time Book(uint64_t rows) {
    absl::MutexLock lock(&mutex_);
    // Time in which nothing was read does not build up credit.
    due_ = std::max(due_, SteadyNow() - absl::Seconds(1)) + absl::Seconds(rows) / rate_;
    return due_;
  }

  const uint64_t rate_;
  const std::stop_token stop_;
  absl::Mutex mutex_;
  absl::Time due_ ABSL_GUARDED_BY(mutex_) = SteadyNow();
};

// Holds the rows of one part. An engine may be unable to end a part where it was asked to, as in a
// table with no key. The rows then overflow: all are passed on as they come. Thread-safe.
class PartBuffer {
 public:
  PartBuffer(uint64_t asked_rows, bool overflows, RowConsumer overflow)
      : asked_rows_(asked_rows), overflow_(std::move(overflow)), overflows_(overflows) {}

  absl::Status Add(const RowBatch& rows) {
    std::vector<RowBatch> earlier;
    {
      absl::MutexLock lock(&mutex_);
      rows_ += rows.size();
      bytes_ += rows.bytes();
      // Rows may be inserted into a part after its end has been chosen, hence the slack.
      overflows_ = overflows_ || rows_ > 2 * asked_rows_;
      if (!overflows_) {
        if (bytes_ > kMaxPartBytes && asked_rows_ > 1)
          return Fail(Reason::kScanInterrupted, "a part of the table is too large");
        held_.push_back(rows);
        return absl::OkStatus();
      }
      earlier = std::exchange(held_, {});
    }
    for (const RowBatch& batch : earlier) RETURN_IF_ERROR(overflow_(batch));
    return overflow_(rows);
  }

  bool has_overflowed() const {
    absl::MutexLock lock(&mutex_);
    return overflows_;
  }
  size_t bytes() const {
    absl::MutexLock lock(&mutex_);
    return bytes_;
  }
  std::vector<RowBatch> Take() {
    absl::MutexLock lock(&mutex_);
    return std::exchange(held_, {});
  }

 private:
  const uint64_t asked_rows_;
  const RowConsumer overflow_;
  mutable absl::Mutex mutex_;
  bool overflows_ ABSL_GUARDED_BY(mutex_);
  std::vector<RowBatch> held_ ABSL_GUARDED_BY(mutex_);
  uint64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

absl::StatusOr<std::string> ScanInParts(Database& database, const RowRequest& request,
                                        Throttle& throttle, const RowConsumer& consume,
                                        const std::stop_token& stop) {
  const auto consume_and_pay = [&](const RowBatch& rows) {
    RETURN_IF_ERROR(consume(rows));
    return throttle.Pay(rows.size());
  };
  Workers workers;
  std::string position;
  TablePart part{.rows = kFirstPartRows};
  for (int tries = 1;; ++tries) {
    part.rows = std::min(part.rows, throttle.burst());
    const absl::Time began = SteadyNow();
    PartBuffer buffer(part.rows, request.layout.table().key.empty(), consume_and_pay);
    absl::StatusOr<PartEnd> end = database.Scan(
        request, part, [&](const RowBatch& rows) { return buffer.Add(rows); }, stop);
    if (!end.ok()) {
      if (ReasonOf(end.status()) != Reason::kScanInterrupted || buffer.has_overflowed() ||
          tries == kMaxTriesOfPart)
        return end.status();
      if (!Sleep(absl::Milliseconds(10) * tries, stop)) return Cancelled();
      part.rows = part.rows / 4 + 1;
      continue;
    }
    tries = 0;
    const bool was_small = SteadyNow() - began < kPartTime && buffer.bytes() < kPartBytes;
    part.rows = was_small ? 2 * part.rows : part.rows * 3 / 4 + 1;
    if (!part.after.has_value()) position = end->position;
    uint64_t unpaid = 0;
    for (RowBatch& rows : buffer.Take()) {
      unpaid += rows.size();
      RETURN_IF_ERROR(
          workers.Submit([&consume, batch = std::move(rows)] { return consume(batch); }));
    }
    RETURN_IF_ERROR(throttle.Pay(unpaid));
    part.after = std::move(end->last_key);
    if (!part.after.has_value()) break;
  }
  RETURN_IF_ERROR(workers.Finish());
  return position;
}

}  // namespace

absl::StatusOr<std::string> ScanAtPace(Database& database, const RowRequest& request,
                                       const Pace& pace, const RowConsumer& consume,
                                       const std::stop_token& stop) {
  if (pace.short_snapshots || pace.rows_per_second > 0) {
    Throttle throttle(pace.rows_per_second, stop);
    return ScanInParts(database, request, throttle, consume, stop);
  }
  ASSIGN_OR_RETURN(PartEnd end, database.Scan(request, kWholeTable, consume, stop));
  return std::move(end.position);
}

}  // namespace reckon
