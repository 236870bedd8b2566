#include "server/ingest/incoming_batch.h"

#include "common/protocol/limits.h"
#include "common/row/value.h"

namespace reckon {

IncomingBatch::IncomingBatch(PushedDataset& dataset, bool snapshot, PagePool& pool)
    : dataset_(dataset), reader_(dataset.identity().schema, dataset.config().spec.rules) {
  if (snapshot) snapshot_.emplace(pool, dataset.identity().schema, dataset.identity().hasher);
}

absl::Status IncomingBatch::Add(const v1::IngestRequest& request) {
  records_.Clear();
  for (const v1::RowChange& change : request.changes()) {
    ++received_;
    if (const absl::Status added = Add(change); !added.ok()) return Blame(change, added);
  }
  return snapshot_ ? snapshot_->Add(records_.view()) : absl::OkStatus();
}

absl::Status IncomingBatch::Blame(const v1::RowChange& change, const absl::Status& failure) const {
  return Within(change.line() > 0 ? fmt::format("line {}", change.line())
                                  : fmt::format("change {} of a batch", received_),
                failure);
}

absl::Status IncomingBatch::Add(const v1::RowChange& change) {
  const bool removes = change.has_delete_();
  if (removes ? snapshot_.has_value() : !change.has_upsert()) {
    return Fail(Reason::kBadInput, "a change is an upsert, or outside of a snapshot a delete");
  }
  const std::string& json = removes ? change.delete_() : change.upsert();
  if (json.size() > kMaxPushedRowBytes)
    return Fail(Reason::kLimitExceeded, "a row takes {} bytes, and the limit is {}", json.size(),
                kMaxPushedRowBytes);
  ASSIGN_OR_RETURN(const std::string_view row,
                   removes ? reader_.ReadKey(json) : reader_.ReadRow(json));
  const Identity& identity = dataset_.identity();
  const std::string_view key = LeadingValues(row, identity.schema.key.size());
  if (key.size() > kMaxKeyBytes)
    return Fail(Reason::kLimitExceeded, "a key takes {} bytes, and the limit is {}", key.size(),
                kMaxKeyBytes);
  const Element element{identity.hasher.TokenOf(key),
                        removes ? Fingerprint() : identity.hasher.FingerprintOf(row)};
  if (snapshot_) {
    WriteEntryBody({element, key}, records_);
    digest_ += Digest::Of(element);
    return absl::OkStatus();
  }
  key_bytes_ += key.size();
  if (changes_.size() == kMaxBatchChanges || key_bytes_ > kMaxBatchKeyBytes) {
    return Fail(
        Reason::kLimitExceeded,
        "a batch holds at most {} changes and {} bytes of keys; split it, or send a snapshot",
        kMaxBatchChanges, kMaxBatchKeyBytes);
  }
  if (const absl::Status typed = removes ? reader_.CheckTypes(key) : absl::OkStatus(); !typed.ok())
    unread_keys_.push_back({std::string(key), Blame(change, typed)});
  changes_.push_back({element, std::string(key), removes});
  return absl::OkStatus();
}

absl::StatusOr<v1::IngestResponse> IncomingBatch::Commit(const v1::IngestRequest& last,
                                                         const std::stop_token& stop) {
  if (snapshot_) return dataset_.ApplySnapshot(*snapshot_, digest_, last.watermark(), stop);
  return dataset_.ApplyBatch(std::move(changes_), unread_keys_, last.watermark(),
                             last.has_after() ? std::optional(last.after()) : std::nullopt, stop);
}

}  // namespace reckon
