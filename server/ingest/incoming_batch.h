#pragma once

#include "server/dataset/pushed_dataset.h"
#include "server/ingest/json_row.h"

namespace reckon {

// A snapshot has no limit: it is sorted within the daemon's memory budget.
inline constexpr size_t kMaxBatchChanges = 1'000'000;
inline constexpr size_t kMaxBatchKeyBytes = 64 << 20;

// Gathers one batch or snapshot from its requests. Nothing of it shows before Commit(). What it is
// given must outlive it. Not thread-safe.
class IncomingBatch {
 public:
  IncomingBatch(PushedDataset& dataset, bool snapshot, PagePool& pool);

  absl::Status Add(const v1::IngestRequest& request);

  // Takes the request that has the watermark, and ends this object's use.
  absl::StatusOr<v1::IngestResponse> Commit(const v1::IngestRequest& last,
                                            const std::stop_token& stop);

 private:
  absl::Status Add(const v1::RowChange& change);
  // Names the change that was received last.
  absl::Status Blame(const v1::RowChange& change, const absl::Status& failure) const;

  PushedDataset& dataset_;
  JsonRowReader reader_;
  uint64_t received_ = 0;

  // Of a batch.
  std::vector<EntryChange> changes_;
  std::vector<UnreadKey> unread_keys_;
  size_t key_bytes_ = 0;

  // Of a snapshot.
  std::optional<BucketSorter> snapshot_;
  ByteWriter records_;
  Digest digest_;
};

}  // namespace reckon
