#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/store/store.h"

namespace rocksdb {
class Snapshot;
}

namespace reckon {

// Why a volume cannot be trusted.
struct Damage {
  absl::Status cause;
  // Empty if all of it is in doubt.
  std::set<uint32_t> buckets;
};

// What its store's SharedMark says of a volume.
struct Standing {
  std::string position;
  uint64_t accesses = 0;
};

// The records of one table within a store. A table may have several, since new state is built
// beside the old. Thread-safe, but only one thread at a time may write.
class Volume {
 public:
  // The time between two writes. A snapshot keeps old records of the whole store on disk, so an
  // idle volume must hold none. One is taken for good only as the next write ends the moment.
  class Moment {
   public:
    // Shows the volume as it is in this moment.
    std::shared_ptr<const rocksdb::Snapshot> Snapshot(rocksdb::DB& db) const;
    void End(rocksdb::DB& db);

   private:
    mutable absl::Mutex mutex_;
    std::shared_ptr<const rocksdb::Snapshot> ended_ ABSL_GUARDED_BY(mutex_);
  };

  // Opens one that the store has, and reads its note of damage.
  static absl::StatusOr<std::shared_ptr<Volume>> Open(std::shared_ptr<Store> store, VolumeId id,
                                                      Standing standing);

  // A new one, which is not lasting yet.
  Volume(std::shared_ptr<Store> store, VolumeId id) : store_(std::move(store)), id_(id) {}
  ~Volume();

  const std::shared_ptr<Store>& store() const { return store_; }
  rocksdb::DB& db() const { return store_->db(); }
  VolumeId id() const { return id_; }
  StoredKey KeyOf(const RecordKey& record) const { return {id_, record}; }
  // As it was when this was opened.
  const Standing& standing() const { return standing_; }
  LookupMeter& meter() { return meter_; }

  // Call it only between writes.
  std::shared_ptr<const Moment> present() const;

  // As those of the store.
  absl::Status Write(rocksdb::WriteBatch& batch);
  absl::Status Adopt(const std::vector<std::string>& sorted_files);

  // Returns `cause`. Damage outlasts a restart, until it is cleared. That of the store counts too.
  absl::Status NoteDamage(absl::Status cause, std::optional<uint32_t> bucket = std::nullopt);
  std::optional<Damage> damage() const;
  absl::Status ClearDamage();

  // Unless it is lasting, its records go when its last user does.
  void set_lasting(bool lasting) { lasting_ = lasting; }

 private:
  void EndMoment();

  const std::shared_ptr<Store> store_;
  const VolumeId id_;
  Standing standing_;
  LookupMeter meter_;
  std::atomic<bool> lasting_ = false;
  mutable absl::Mutex mutex_;
  std::shared_ptr<Moment> present_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Moment>();
  std::optional<Damage> damage_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
