#include "common/index/cancelled_entries.h"

namespace reckon {

absl::Status CancelledEntries::Add(std::string_view records) {
  if (records.empty()) return absl::OkStatus();
  CancelledKeys::Batch keys(records, hasher_);
  ByteWriter size;
  size.Varint(records.size());
  const absl::MutexLock lock(&mutex_);
  if (keeps_records_) {
    RETURN_IF_ERROR(records_.Append(size.view()));
    RETURN_IF_ERROR(records_.Append(records));
  }
  return keys_.Add(std::move(keys));
}

absl::StatusOr<bool> CancelledEntries::ForgetIfDistinct(
    std::span<const std::shared_ptr<const Snapshot>> snapshots, const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const bool are_distinct, keys_.AreDistinct(snapshots, stop));
  if (are_distinct) records_.Clear();
  return are_distinct;
}

absl::StatusOr<bool> CancelledEntries::Visit(Visitor visit) const {
  const absl::ReaderMutexLock lock(&mutex_);
  for (TapeReader reader(records_); !reader.done();) {
    ASSIGN_OR_RETURN(const std::string_view records, reader.Next());
    RETURN_IF_ERROR(visit(records));
  }
  return keeps_records_;
}

}  // namespace reckon
