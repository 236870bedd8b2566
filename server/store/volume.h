#pragma once

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/store/filters.h"

namespace rocksdb {
struct Options;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace reckon {

class HighWaterMark;

// What all volumes of a daemon share: their settings, a block cache, and a budget for memtables.
// Cheap to copy.
class Storage {
 public:
  explicit Storage(const FilterConfig& filters);

  const rocksdb::Options& options() const { return *options_; }
  const FilterConfig& filters() const { return filters_; }

 private:
  FilterConfig filters_;
  std::shared_ptr<const rocksdb::Options> options_;
};

// Why a volume cannot be trusted.
struct Damage {
  absl::Status cause;
  // Empty if all of it is in doubt.
  std::set<uint32_t> buckets;
};

// The RocksDB database of one table. Each table has its own, so that damage stays with it, and so
// that new state can be built beside the old. Thread-safe.
class Volume {
 public:
  static absl::StatusOr<std::shared_ptr<Volume>> Create(const Storage& storage,
                                                        const std::filesystem::path& folder);
  // Fails if it has lost any write that was complete.
  static absl::StatusOr<std::shared_ptr<Volume>> Open(const Storage& storage,
                                                      const std::filesystem::path& folder);

  Volume(Storage storage, std::filesystem::path folder, std::unique_ptr<rocksdb::DB> db,
         std::shared_ptr<HighWaterMark> high_water);
  ~Volume();

  rocksdb::DB& db() const { return *db_; }
  const Storage& storage() const { return storage_; }
  const std::filesystem::path& folder() const { return folder_; }
  LookupMeter& meter() { return meter_; }

  // Each is atomic, and on disk when it returns.
  absl::Status Write(rocksdb::WriteBatch& batch);
  absl::Status Adopt(const std::vector<std::string>& sorted_files);

  // Converts RocksDB's status. A failure counts as damage.
  absl::Status Check(const rocksdb::Status& status);

  // Returns `cause`. Damage outlasts a restart, until it is cleared.
  absl::Status NoteDamage(absl::Status cause, std::optional<uint32_t> bucket = std::nullopt);
  std::optional<Damage> damage() const;
  void ClearDamage();

  // Unless it is lasting, its folder goes when its last user does. A created volume is not, yet.
  void set_lasting(bool lasting) { lasting_ = lasting; }

 private:
  const Storage storage_;
  const std::filesystem::path folder_;
  std::unique_ptr<rocksdb::DB> db_;
  const std::shared_ptr<HighWaterMark> high_water_;
  LookupMeter meter_;
  std::atomic<bool> lasting_ = true;
  mutable absl::Mutex mutex_;
  std::optional<Damage> damage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
