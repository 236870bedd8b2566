#include "common/table/paced_scan.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <utility>
#include <vector>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/signals.h"
#include "common/source/part_reader.h"
#include "common/table/key_range_scan.h"
#include "common/table/scan_crew.h"

namespace reckon {
namespace {

// After this share of the time that a snapshot may be held, the speed so far tells whether the scan
// will end in time. Starting over then loses little.
constexpr double kShareOfTimeToJudgeSpeed = 0.05;

absl::Status SnapshotTooOld() {
  return Fail(Reason::kScanInterrupted, "the scan would hold its snapshot for too long");
}

// Reads a table's pieces as of one moment, over as many connections as are free.
class PieceScan {
 public:
  PieceScan(ScanConnections connections, const ScanTask& task, const TableSurvey& survey,
            absl::Duration time_limit, const std::stop_token& stop)
      : own_(connections.own),
        task_(task),
        max_helpers_(survey.max_connections - 1),
        time_limit_(time_limit),
        stop_(stop),
        pieces_(survey.cuts.size() + 1),
        crew_(connections.spares, std::bind_front(&PieceScan::Help, this), stop) {
    for (size_t i = 0; i < survey.cuts.size(); ++i)
      pieces_[i].last = pieces_[i + 1].after = survey.cuts[i];
  }

  // Returns false if the server would not begin, and so no row has been read.
  absl::StatusOr<bool> Run() {
    Reader reader(*this, /*is_helper=*/false);
    const absl::Status read = reader.Read(own_, {}, stop_);
    const Reason reason = ReasonOf(read);
    if (!read.ok() && !reader.has_begun() &&
        (reason == Reason::kDatabaseError || reason == Reason::kAccessDenied))
      return false;
    RETURN_IF_ERROR(read);
    RETURN_IF_ERROR(AwaitReaders());
    crew_.Finish();
    return true;
  }

 private:
  // One connection's share of the scan.
  class Reader final : public PieceQueue {
   public:
    Reader(PieceScan& scan, bool is_helper) : scan_(scan), is_helper_(is_helper) {}

    absl::Status Read(Database& database, const std::any& snapshot, const std::stop_token& stop) {
      absl::Status status = UnlessExhausted([&] {
        return database.part_reader()->ScanPieces(scan_.task_.request, snapshot, *this,
                                                  scan_.task_.consume, stop);
      });
      if (has_begun_) scan_.EndReader(status);
      return status;
    }
    bool has_begun() const { return has_begun_; }

    void Share(std::any snapshot) override { scan_.snapshot_ = std::move(snapshot); }

    absl::StatusOr<const TablePart*> Take() override {
      if (is_helper_ && scan_.crew_.IsWantedElsewhere()) return nullptr;
      ASSIGN_OR_RETURN(const TablePart* const piece, scan_.Take(has_begun_));
      if (piece == nullptr) return nullptr;
      has_begun_ = true;
      const size_t left = &scan_.pieces_.back() - piece;
      if (!is_helper_) scan_.crew_.Recruit(std::min(left, scan_.max_helpers_));
      return piece;
    }

   private:
    PieceScan& scan_;
    const bool is_helper_;
    // From then on its failure is the scan's, since the consumer may have rows of a piece.
    bool has_begun_ = false;
  };

  absl::Status Help(Database& database, const std::stop_token& stop) {
    return Reader(*this, /*is_helper=*/true).Read(database, snapshot_, stop);
  }

  absl::StatusOr<const TablePart*> Take(bool has_read_one) {
    const absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(failure_);
    if (taken_ == pieces_.size()) return nullptr;
    // By the pieces that are taken, and not those that are read, so that it errs on the hopeful
    // side.
    const absl::Duration spent = SteadyNow() - began_;
    if (has_read_one && spent > time_limit_ * kShareOfTimeToJudgeSpeed &&
        spent / taken_ * pieces_.size() > time_limit_)
      return SnapshotTooOld();
    if (!has_read_one) ++reading_;
    return &pieces_[taken_++];
  }

  void EndReader(const absl::Status& status) {
    const absl::MutexLock lock(&mutex_);
    failure_.Update(status);
    --reading_;
    reader_ended_.NotifyAll();
  }

  absl::Status AwaitReaders() {
    const absl::MutexLock lock(&mutex_);
    const auto is_over = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return reading_ == 0 || !failure_.ok();
    };
    return reader_ended_.Await(mutex_, is_over, stop_) ? failure_ : Cancelled();
  }

  Database& own_;
  const ScanTask& task_;
  const size_t max_helpers_;
  const absl::Duration time_limit_;
  const absl::Time began_ = SteadyNow();
  const std::stop_token stop_;
  // Neither changes once there are helpers.
  std::vector<TablePart> pieces_;
  std::any snapshot_;

  absl::Mutex mutex_;
  Condition reader_ended_;
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
  // The readers that have begun and not ended.
  size_t reading_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  // Last, so that its threads end before anything that they use.
  ScanCrew crew_;
};

// Whether to divide the table even if that is hard on its server. Whoever allows more connections
// than the default has asked for it, and a read that cannot end in time would be made in vain.
bool ArePartsCalledFor(ScanConnections connections, const TableSurvey& survey,
                       absl::Duration time_limit) {
  constexpr size_t kDefaultConnections = 4;
  return !survey.time_of_gentler_read || *survey.time_of_gentler_read > time_limit ||
         (survey.max_connections > 1 &&
          connections.spares->max_connections() > kDefaultConnections);
}

absl::Status ScanAtOneMoment(ScanConnections connections, const ScanTask& task,
                             const TableSurvey& survey, absl::Duration time_limit,
                             const std::stop_token& stop) {
  if (survey.way == TableSurvey::Way::kPieces &&
      ArePartsCalledFor(connections, survey, time_limit)) {
    ASSIGN_OR_RETURN(const bool was_read,
                     PieceScan(connections, task, survey, time_limit, stop).Run());
    if (was_read) return absl::OkStatus();
    RETURN_IF_ERROR(Reconnect(connections.own, stop));
  }
  return connections.own.Scan(task.request, kWholeTable, task.consume, stop).status();
}

// It goes by a timer, since a query may hold its snapshot for long without sending a row.
absl::Status ScanWithinTimeLimit(ScanConnections connections, const ScanTask& task,
                                 const TableSurvey& survey, const std::stop_token& stop) {
  const absl::Duration limit = task.pace.max_snapshot_time;
  std::stop_source end;
  const std::stop_callback forward(stop, [&end] { end.request_stop(); });
  const std::jthread timer([&](const std::stop_token& scan_ended) {
    if (Sleep(limit, scan_ended)) end.request_stop();
  });
  absl::Status status = ScanAtOneMoment(connections, task, survey, limit, end.get_token());
  const bool ran_out = !status.ok() && end.stop_requested() && !stop.stop_requested();
  return ran_out ? SnapshotTooOld() : status;
}

// Two cores are kept busy by one connection to each side, so there a cost of dividing is pure loss.
bool AreKeyRangesWorthIt(ScanConnections connections, const TableSurvey& survey,
                         absl::Duration time_limit) {
  if (survey.way != TableSurvey::Way::kKeyRanges) return false;
  return ArePartsCalledFor(connections, survey, time_limit) ||
         (survey.max_connections > 1 && std::thread::hardware_concurrency() > 2);
}

absl::Status ScanAsSurveyed(ScanConnections connections, const ScanTask& task,
                            const TableSurvey& survey, const std::stop_token& stop) {
  const bool is_gentle = task.pace.short_snapshots || task.pace.rows_per_second > 0;
  const bool ranges_are_safe = RowsStayInKeyRanges(task.request.layout);
  if (is_gentle ||
      (ranges_are_safe && AreKeyRangesWorthIt(connections, survey, task.pace.max_snapshot_time)))
    return ScanKeyRanges(connections, task, survey, stop);
  if (ranges_are_safe && survey.can_resort_to_key_ranges)
    return ScanWithinTimeLimit(connections, task, survey, stop);
  return ScanAtOneMoment(connections, task, survey, absl::InfiniteDuration(), stop);
}

}  // namespace

absl::StatusOr<std::string> ScanAtPace(ScanConnections connections, const ScanTask& task,
                                       const std::stop_token& stop) {
  RETURN_IF_ERROR(Reconnect(connections.own, stop));
  TableSurvey survey{.can_resort_to_key_ranges = false};
  if (PartReader* const parts = connections.own.part_reader()) {
    ASSIGN_OR_RETURN(survey, parts->Survey(task.request, task.estimated_rows, stop));
  }
  survey.max_connections =
      std::min(survey.max_connections,
               connections.spares == nullptr ? 1 : connections.spares->max_connections());
  RETURN_IF_ERROR(ScanAsSurveyed(connections, task, survey, stop));
  return std::move(survey.position);
}

}  // namespace reckon
