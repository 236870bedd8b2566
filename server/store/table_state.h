#pragma once

#include <filesystem>
#include <stop_token>

#include "server/store/await.h"
#include "server/store/dataset_state.h"
#include "server/store/rebuild.h"

namespace reckon {

// The durable state of one table: which epoch is current, and whether it may be compared. It is
// read from disk when first used. Thread-safe.
class TableState {
 public:
  // The right to write, which one caller has at a time. It passes on when this is dropped.
  using Turn = std::shared_ptr<void>;

  // State with another `settings_id` is stale.
  TableState(std::shared_ptr<DatasetState> dataset, std::string table, std::string settings_id);

  // The current epoch if it is READY. Otherwise, why not.
  absl::StatusOr<EpochPtr> Ready();
  bool IsStale();
  // That of the current epoch, stale or not.
  std::optional<uint64_t> watermark();

  // Waits until the state has reached the watermark or is stale, or until the steady `deadline`.
  absl::Status AwaitWatermark(uint64_t watermark, absl::Time deadline, OnHeartbeat heartbeat,
                              const std::stop_token& stop);

  absl::StatusOr<Turn> TakeTurn(OnHeartbeat heartbeat, const std::stop_token& stop);

  // Makes these entries the table's next generation: in place if the current one can be built on,
  // and otherwise beside it. `head` has its schema id and mark. Takes a turn.
  absl::StatusOr<EpochPtr> Replace(BucketSorter& entries, v1::Head head, bool keep_cells,
                                   const std::stop_token& stop);

  // The same, but always beside the current one, and for the caller to publish.
  absl::StatusOr<EpochPtr> BuildBeside(BucketSorter& entries, v1::Head head, bool keep_cells,
                                       const std::stop_token& stop);

  // Makes a committed epoch the current one. If it has a new volume, the old one goes. It is on
  // disk when this returns, unless a power cut would do no harm: followed state is synced along
  // with its store's shared mark, and a scan that found no change is only a later date.
  absl::Status Publish(EpochPtr epoch);

  // Restores damaged state from its own index, if that is whole. Takes a turn, and is only for a
  // table that has its dataset to itself.
  absl::Status Salvage();

  // For status: whether a build is under way, or else how the last one ended.
  void NoteBuilding();
  void NoteBuilt(absl::Status outcome);

  void Describe(v1::TableStatus& status);

  std::filesystem::path local_writes_file() const { return dataset_->LocalWritesFile(table_); }

  // Removes it from disk, as soon as no comparison holds it. Ends this object's use.
  void Discard();

 private:
  // Holds the mutex, and loads the state if that has not been done.
  class LoadedLock;

  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Loads damaged state again, and returns it. Null if there is none.
  absl::StatusOr<EpochPtr> Reopen();
  // Why stored state may not be compared. OK if it may, or if there is none.
  absl::Status Staleness() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<DatasetState> dataset_;
  const std::string table_;
  const std::string settings_id_;

  absl::Mutex mutex_;
  Condition changed_;
  bool loaded_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status load_failure_ ABSL_GUARDED_BY(mutex_);
  EpochPtr epoch_ ABSL_GUARDED_BY(mutex_);
  bool turn_taken_ ABSL_GUARDED_BY(mutex_) = false;
  bool building_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status last_build_ ABSL_GUARDED_BY(mutex_);
  // How often the current volume has been repaired in place.
  int repairs_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon
