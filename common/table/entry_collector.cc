#include "common/table/entry_collector.h"

#include <utility>

#include "common/base/clock.h"
#include "common/table/entry_records.h"

namespace reckon {
namespace {

constexpr absl::Duration kProgressInterval = absl::Milliseconds(250);

}  // namespace

RowConsumer EntryCollector::Start(Sink sink) {
  const absl::MutexLock lock(&mutex_);
  rows_ = 0;
  next_report_ = SteadyNow() + kProgressInterval;
  return [this, sink = std::move(sink)](const RowBatch& rows) {
    ASSIGN_OR_RETURN(ByteWriter records, EntryRecordsOf(rows, plan_.layout, plan_.hasher));
    RETURN_IF_ERROR(sink(std::move(records), rows));
    return Count(rows.size());
  };
}

absl::Status EntryCollector::Count(uint64_t rows) {
  const absl::MutexLock lock(&mutex_);
  rows_ += rows;
  if (SteadyNow() < next_report_) return absl::OkStatus();
  next_report_ = SteadyNow() + kProgressInterval;
  return observer_(rows_, plan_.estimated_rows);
}

uint64_t EntryCollector::rows() const {
  const absl::MutexLock lock(&mutex_);
  return rows_;
}

}  // namespace reckon
