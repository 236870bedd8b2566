#pragma once

#include "reckon/v1/ingest.pb.h"
#include "server/dataset/dataset.h"
#include "server/store/batch.h"
#include "server/store/table_state.h"

namespace reckon {

// The key of a delete, which did not read as its columns' types. Release 0.1.0 stored such keys as
// text, so the delete is refused only if there is no such row.
struct UnreadKey {
  std::string key;
  absl::Status refusal;
};

// One table that a producer feeds. It cannot be scanned, so only a new snapshot ever replaces it.
class PushedDataset final : public Dataset {
 public:
  PushedDataset(const std::string& name, const Resources& resources);

  absl::StatusOr<std::vector<std::string>> ListTables(const std::stop_token& stop) override;
  absl::StatusOr<std::unique_ptr<Replica>> Open(const std::string& table,
                                                std::stop_token stop) override;
  absl::StatusOr<v1::Position> ReadPosition(const std::string& table,
                                            const std::stop_token& stop) override;
  absl::Status Refresh(RefreshSink sink, const std::stop_token& stop) override;
  absl::Status Maintain(const std::stop_token& stop) override;
  void Describe(v1::DatasetStatus& status) override;

  // `after` is the watermark that the batch must follow, if the producer says so.
  absl::StatusOr<v1::IngestResponse> ApplyBatch(std::vector<EntryChange> changes,
                                                std::span<const UnreadKey> unread_keys,
                                                uint64_t watermark, std::optional<uint64_t> after,
                                                const std::stop_token& stop);
  // `digest` is that of the entries.
  absl::StatusOr<v1::IngestResponse> ApplySnapshot(BucketSorter& entries, const Digest& digest,
                                                   uint64_t watermark, const std::stop_token& stop);

  const DatasetConfig& config() const { return config_; }
  const Identity& identity() const { return identity_; }

 private:
  class PushedReplica;

  // Also fails if nothing has been pushed, and says what to do about stale state.
  absl::StatusOr<EpochPtr> Latest();
  std::string WriteMark();
  absl::StatusOr<EpochPtr> Replace(BucketSorter& entries, v1::Mark mark,
                                   const std::stop_token& stop);

  const DatasetConfig& config_;
  const Resources& resources_;
  const Identity identity_;
  TableState state_;
};

}  // namespace reckon
