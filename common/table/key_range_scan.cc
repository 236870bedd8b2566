#include "common/table/key_range_scan.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/base/workers.h"
#include "common/source/part_reader.h"
#include "common/table/scan_crew.h"

namespace reckon {
namespace {

constexpr uint64_t kFirstPartRows = 1000;
// Parts double until they reach one of these. The bytes are for all connections together.
constexpr absl::Duration kPartTime = absl::Milliseconds(250);
constexpr size_t kHeldBytes = 16 << 20;
// A part that outgrows this is given up, and read again in smaller ones.
constexpr size_t kMaxPartBytes = 32 << 20;
constexpr int kMaxTriesOfPart = 30;

// Holds one scan to its rate. Thread-safe.
class Throttle {
 public:
  explicit Throttle(uint64_t rows_per_second) : rate_(rows_per_second) {}

  // The most rows to read between two calls of Pay().
  uint64_t burst() const { return rate_ == 0 ? UINT64_MAX : rate_ / 4 + 1; }

  // Sleeps for as long as these rows are due to take. Returns whether it had to.
  absl::StatusOr<bool> Pay(uint64_t rows, const std::stop_token& stop) {
    const absl::Duration early = rate_ == 0 ? absl::ZeroDuration() : Book(rows) - SteadyNow();
    if (stop.stop_requested() || (early > absl::ZeroDuration() && !Sleep(early, stop)))
      return Cancelled();
    return early > absl::ZeroDuration();
  }

 private:
  absl::Time Book(uint64_t rows) {
    absl::MutexLock lock(&mutex_);
    // Time in which nothing was read does not build up credit.
    due_ = std::max(due_, SteadyNow() - absl::Seconds(1)) + absl::Seconds(rows) / rate_;
    return due_;
  }

  const uint64_t rate_;
  absl::Mutex mutex_;
  absl::Time due_ ABSL_GUARDED_BY(mutex_) = SteadyNow();
};

// Holds the rows of one part. Beyond `most_rows` they overflow: all are passed on as they come.
// Thread-safe.
class PartBuffer {
 public:
  PartBuffer(uint64_t most_rows, RowConsumer overflow)
      : most_rows_(most_rows), overflow_(std::move(overflow)) {}

  absl::Status Add(const RowBatch& rows) {
    std::vector<RowBatch> earlier;
    {
      absl::MutexLock lock(&mutex_);
      rows_ += rows.size();
      bytes_ += rows.bytes();
      if (rows_ <= most_rows_) {
        if (bytes_ > kMaxPartBytes && rows_ > 1)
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
    return rows_ > most_rows_;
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
  const uint64_t most_rows_;
  const RowConsumer overflow_;
  mutable absl::Mutex mutex_;
  std::vector<RowBatch> held_ ABSL_GUARDED_BY(mutex_);
  uint64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// The key ranges that are still to be read. Together with those that are taken they cover each
// unread key once. Thread-safe.
class UnreadRanges {
 public:
  struct Range {
    TablePart part{.by_key = true};
    // How many rows to read of it at once. Zero to leave that to the scan's experience.
    uint64_t rows = 0;
    int failures = 0;
  };

  explicit UnreadRanges(size_t connections)
      : part_bytes_(kHeldBytes / std::max<size_t>(connections, 2)) {}

  // Waits while there is none but others may yet add one. Nothing once all are read. Whoever gets
  // one adds back what it does not read of it, and then calls Release().
  absl::StatusOr<std::optional<Range>> Take(const std::stop_token& stop) {
    const absl::MutexLock lock(&mutex_);
    const auto is_settled = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return !ranges_.empty() || taken_ == 0 || !failure_.ok();
    };
    if (!changed_.Await(mutex_, is_settled, stop)) return Cancelled();
    RETURN_IF_ERROR(failure_);
    if (ranges_.empty()) return std::nullopt;
    Range range = std::move(ranges_.back());
    ranges_.pop_back();
    ++taken_;
    if (range.rows == 0) range.rows = part_rows_;
    return range;
  }

  bool has_more() {
    const absl::MutexLock lock(&mutex_);
    return !ranges_.empty();
  }

  void Add(Range range) {
    const absl::MutexLock lock(&mutex_);
    if (range.failures > 0) part_rows_ = std::min(part_rows_, range.rows);
    ranges_.push_back(std::move(range));
    changed_.NotifyAll();
  }

  // A failure ends the scan.
  void Release(const absl::Status& status) {
    const absl::MutexLock lock(&mutex_);
    --taken_;
    failure_.Update(status);
    changed_.NotifyAll();
  }

  // Sizes the next parts by one that was read.
  void Learn(uint64_t rows, size_t bytes, absl::Duration time) {
    // Under a filter, parts may stay empty however large they are.
    constexpr uint64_t kMaxPartRows = 10'000'000;
    const absl::MutexLock lock(&mutex_);
    // What every part costs, such as the planning for a thousand partitions, is no reason to
    // shrink.
    least_time_ = std::min(least_time_, time);
    const bool was_small = time < kPartTime + 2 * least_time_ && bytes < part_bytes_;
    part_rows_ = std::min(was_small ? 2 * rows : rows * 3 / 4 + 1, kMaxPartRows);
  }

 private:
  const size_t part_bytes_;
  absl::Mutex mutex_;
  Condition changed_;
  std::vector<Range> ranges_ ABSL_GUARDED_BY(mutex_) = {Range()};
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  uint64_t part_rows_ ABSL_GUARDED_BY(mutex_) = kFirstPartRows;
  absl::Duration least_time_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteDuration();
};

class KeyRangeScan {
 public:
  KeyRangeScan(ScanConnections connections, const ScanTask& task, const TableSurvey& survey,
               const std::stop_token& stop)
      : task_(task),
        max_helpers_(survey.max_connections - 1),
        reads_block_writers_(survey.reads_block_writers),
        throttle_(task.pace.rows_per_second),
        unread_(survey.max_connections),
        crew_(
            connections.spares,
            [this](Database& database, const std::stop_token& dismissal) {
              return Work({database, /*is_helper=*/true, dismissal});
            },
            stop) {}

  absl::Status Run(Database& database, const std::stop_token& stop) {
    RETURN_IF_ERROR(Work({database, /*is_helper=*/false, stop}));
    crew_.Finish();
    return absl::OkStatus();
  }

 private:
  using Range = UnreadRanges::Range;

  struct Reader {
    Database& database;
    bool is_helper;
    const std::stop_token& stop;
  };

  // What came of a range that did not end the scan.
  struct Outcome {
    // Why a helper can do no more. It has put its range back.
    absl::Status gave_up;
    // The connections that there are cannot keep up with the rate.
    bool needs_help = false;
  };

  absl::Status Work(const Reader& reader) {
    while (!reader.is_helper || !crew_.IsWantedElsewhere()) {
      ASSIGN_OR_RETURN(std::optional<Range> range, unread_.Take(reader.stop));
      if (!range) break;
      Outcome outcome;
      const absl::Status status = UnlessExhausted([&] {
        ASSIGN_OR_RETURN(outcome, ReadStartOf(*std::move(range), reader));
        return absl::OkStatus();
      });
      unread_.Release(status);
      RETURN_IF_ERROR(status);
      RETURN_IF_ERROR(outcome.gave_up);
      if (!reader.is_helper && outcome.needs_help && unread_.has_more()) Recruit();
    }
    return absl::OkStatus();
  }

  // Under a rate, one more may be enough.
  void Recruit() {
    helpers_ = task_.pace.rows_per_second > 0 ? std::min(helpers_ + 1, max_helpers_) : max_helpers_;
    crew_.Recruit(helpers_);
  }

  // Cuts a part off the range, and at once leaves the rest to the other connections.
  absl::StatusOr<bool> Cut(Range& range, const Reader& reader) {
    PartReader* const parts = reader.database.part_reader();
    if (parts == nullptr || !has_key()) return false;
    ASSIGN_OR_RETURN(KeyCursor cut,
                     parts->FindCut(task_.request, range.part, range.rows, reader.stop));
    if (!cut.has_value()) return false;
    unread_.Add({{cut, std::move(range.part.last), /*by_key=*/true}});
    range.part.last = std::move(cut);
    return true;
  }

  absl::StatusOr<Outcome> ReadStartOf(Range range, const Reader& reader) {
    range.rows = std::min(range.rows, throttle_.burst());
    const absl::Time began = SteadyNow();
    const absl::StatusOr<bool> was_cut = Cut(range, reader);
    if (!was_cut.ok()) return PutBack(std::move(range), was_cut.status(), reader);
    // A part may have any number of rows if it could not be cut, or cannot be cut any smaller.
    const uint64_t most_rows = !has_key()                   ? 0
                               : *was_cut && range.rows > 1 ? UINT64_MAX
                                                            : 2 * range.rows;
    std::atomic<uint64_t> unpaid = 0;
    PartBuffer buffer(most_rows, [&](const RowBatch& rows) {
      RETURN_IF_ERROR(task_.consume(rows));
      if (!reads_block_writers_) return throttle_.Pay(rows.size(), reader.stop).status();
      unpaid += rows.size();
      return absl::OkStatus();
    });
    absl::StatusOr<PartEnd> end = reader.database.Scan(
        task_.request, range.part, [&](const RowBatch& rows) { return buffer.Add(rows); },
        reader.stop);
    if (!end.ok() && buffer.has_overflowed()) return end.status();
    if (!end.ok()) return PutBack(std::move(range), end.status(), reader);
    if (end->stopped_at.has_value()) {
      unread_.Add({{std::move(end->stopped_at), std::move(range.part.last), /*by_key=*/true}});
    } else if (*was_cut) {
      unread_.Learn(range.rows, buffer.bytes(), SteadyNow() - began);
    }
    ASSIGN_OR_RETURN(const uint64_t delivered, Deliver(buffer.Take()));
    ASSIGN_OR_RETURN(const bool was_early, throttle_.Pay(unpaid + delivered, reader.stop));
    return Outcome{.needs_help = !was_early};
  }

  // For a range of which the consumer has no row.
  absl::StatusOr<Outcome> PutBack(Range range, const absl::Status& failure, const Reader& reader) {
    if (!IsInterrupted(failure)) {
      // If the trouble is not just this connection's, the scan's own will meet it too.
      if (!reader.is_helper) return failure;
      unread_.Add(std::move(range));
      return Outcome{.gave_up = failure};
    }
    if (++range.failures == kMaxTriesOfPart) return failure;
    if (!Sleep(absl::Milliseconds(10) * range.failures, reader.stop)) return Cancelled();
    range.rows = range.rows / 4 + 1;
    unread_.Add(std::move(range));
    const absl::Status connected = Reconnect(reader.database, reader.stop);
    if (!reader.is_helper) RETURN_IF_ERROR(connected);
    return Outcome{.gave_up = connected};
  }

  // Returns how many rows there were.
  absl::StatusOr<uint64_t> Deliver(std::vector<RowBatch> batches) {
    uint64_t rows = 0;
    Workers workers;
    for (const RowBatch& batch : batches) {
      RETURN_IF_ERROR(workers.Submit([this, &batch] { return task_.consume(batch); }));
      rows += batch.size();
    }
    RETURN_IF_ERROR(workers.Finish());
    batches.clear();
    return rows;
  }

  bool has_key() const { return !task_.request.layout.table().key.empty(); }

  const ScanTask& task_;
  const size_t max_helpers_;
  const bool reads_block_writers_;
  size_t helpers_ = 0;
  Throttle throttle_;
  UnreadRanges unread_;
  // Last, so that its threads end before anything that they use.
  ScanCrew crew_;
};

}  // namespace

absl::Status ScanKeyRanges(ScanConnections connections, const ScanTask& task,
                           const TableSurvey& survey, const std::stop_token& stop) {
  return KeyRangeScan(connections, task, survey, stop).Run(connections.own, stop);
}

}  // namespace reckon
