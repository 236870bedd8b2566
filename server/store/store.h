#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "server/store/filters.h"
#include "server/store/records.h"

namespace rocksdb {
struct Options;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace reckon {

class HighWaterMark;

// What all stores of a daemon share: their settings, a block cache, and a budget for memtables.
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

// The RocksDB database that holds the volumes of a dataset's tables. If RocksDB fails, all of it
// counts as damaged. Thread-safe.
class Store {
 public:
  enum class Mode { kCreate, kWrite, kReadOnly };
  using RecordVisitor =
      absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

  // Fails if it has lost any write that was synced.
  static absl::StatusOr<std::shared_ptr<Store>> Open(const Storage& storage,
                                                     const std::filesystem::path& folder,
                                                     Mode mode);

  Store(Storage storage, std::filesystem::path folder, std::unique_ptr<rocksdb::DB> db,
        std::shared_ptr<HighWaterMark> high_water);
  ~Store();

  rocksdb::DB& db() const { return *db_; }
  const Storage& storage() const { return storage_; }
  const std::filesystem::path& folder() const { return folder_; }

  // Empty if there is no such record.
  absl::StatusOr<std::string> Get(std::string_view key);
  absl::Status ForEachRecord(std::string_view key_start, RecordVisitor visit);
  // Those that have any record, in ascending order.
  absl::StatusOr<std::vector<VolumeId>> ListVolumes();

  // Writes are atomic, and outlast a kill. A power cut may take the latest ones, back to the last
  // Sync(). They are noexcept because RocksDB cannot be used again once it has been unwound.
  absl::Status Write(rocksdb::WriteBatch& batch) noexcept;
  // An empty value deletes the record.
  absl::Status Set(std::string_view key, std::string_view value);
  absl::Status Sync() noexcept;
  // Takes in sorted files in one step, and syncs.
  absl::Status Adopt(const std::vector<std::string>& sorted_files) noexcept;
  // Deletes a volume that nobody will read again.
  absl::Status Erase(VolumeId volume) noexcept;

  // Where a volume's sorted files are written before they are adopted.
  std::filesystem::path IncomingFolder(VolumeId volume) const;
  size_t CountFiles() const;

  // Converts RocksDB's status. A failure counts as damage.
  absl::Status Check(const rocksdb::Status& status);
  // OK if there is none. Damage outlasts a restart, until it is cleared.
  absl::Status damage() const;
  void ClearDamage();

  // Unless it is lasting, its folder goes when its last user does. A created store is not, yet.
  void set_lasting(bool lasting) { lasting_ = lasting; }

 private:
  const Storage storage_;
  const std::filesystem::path folder_;
  std::unique_ptr<rocksdb::DB> db_;
  const std::shared_ptr<HighWaterMark> high_water_;
  std::atomic<bool> lasting_ = true;
  // RocksDB's number for a write that is known to be on disk.
  std::atomic<uint64_t> synced_ = 0;
  mutable absl::Mutex mutex_;
  absl::Status damage_ ABSL_GUARDED_BY(mutex_);
};

// An empty value deletes the record.
void SetRecord(std::string_view key, std::string_view value, rocksdb::WriteBatch& batch);

}  // namespace reckon
