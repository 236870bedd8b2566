#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "server/store/volume.h"

namespace reckon {

// The durable state of one dataset: its store, and which volume of that is each table's. A damaged
// store is replaced by a new one beside it, to which the tables move as they are built again.
// Thread-safe.
class DatasetState {
 public:
  // Opens the store, if the folder has one.
  DatasetState(Storage storage, std::filesystem::path folder);

  // Those that have a volume.
  std::vector<std::string> tables() const;
  // Why the store could not be opened. Nothing then says which tables it had.
  absl::Status load_failure() const;

  // Null if the table has none. Call it once for each table, and again only after Reopen().
  absl::StatusOr<std::shared_ptr<Volume>> OpenVolume(const std::string& table);
  absl::StatusOr<std::shared_ptr<Volume>> CreateVolume();
  // Makes a created volume the table's, and lasting. That is not yet synced.
  absl::Status Assign(const std::string& table, Volume& volume);
  // The table's volume, if anyone holds it, is for the caller to end.
  void Forget(const std::string& table);

  // Closes the store and opens it again, since after a failed write RocksDB takes no other. Fails
  // for as long as one of its volumes is held. No volume may be being built.
  absl::Status Reopen();
  // As Store::ClearDamage().
  void ClearDamage();

  // A file that holds records of several tables counts for one of them.
  v1::StoreStatus Describe(Volume& volume) const;

  // A file for the table that outlasts every store.
  std::filesystem::path LocalWritesFile(const std::string& table) const;

 private:
  // What a store says of its volumes.
  struct Contents {
    std::map<std::string, VolumeId> volume_of_table;
    std::set<VolumeId> volumes;
    std::map<VolumeId, Standing> standings;
    VolumeId last_id = 0;
  };

  static absl::StatusOr<Contents> ReadContents(Store& store);
  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status SwitchToNextStore() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status PointTo(const std::string& store) const;
  void RemoveStoresOtherThan(const std::string& store) const;

  const Storage storage_;
  const std::filesystem::path folder_;

  mutable absl::Mutex mutex_;
  absl::Status load_failure_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Store> store_ ABSL_GUARDED_BY(mutex_);
  Contents contents_ ABSL_GUARDED_BY(mutex_);
  // It takes the place of a missing or damaged store along with its first table.
  std::shared_ptr<Store> next_store_ ABSL_GUARDED_BY(mutex_);
  // The store that Reopen() is waiting to open again.
  std::weak_ptr<Store> closing_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
