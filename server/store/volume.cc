#include "server/store/volume.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include "common/base/file.h"
#include "common/base/status.h"
#include "server/store/high_water_mark.h"

namespace reckon {
namespace {

constexpr size_t kCacheBytes = 48 << 20;
// A restart after a crash replays this much of the log, in under a second.
constexpr size_t kMemtableBytes = 32 << 20;
constexpr size_t kAllMemtablesBytes = 64 << 20;
// No key takes less of a memtable.
constexpr size_t kMinMemtableKeyBytes = 32;
constexpr const char* kDamageFile = "DAMAGED";

// What matters reaches the daemon's log as a failure.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::NUM_INFO_LOG_LEVELS) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options MakeOptions(const FilterConfig& filters) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(kCacheBytes);
  table.filter_policy = MakeFilterPolicy(filters, kMemtableBytes / kMinMemtableKeyBytes);
  table.checksum = rocksdb::kXXH3;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.sst_partitioner_factory = MakeFileCutter(filters);
  // Tokens and fingerprints are random.
  options.compression = rocksdb::kNoCompression;
  options.write_buffer_size = kMemtableBytes;
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(kAllMemtablesBytes);
  // A batch is sorted, so each key's place is sought from that of the last with the same letter.
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(1));
  // A torn last write was never acknowledged. Any other damage to the log must not pass in silence.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // The rest keeps a small table's volume small.
  options.arena_block_size = 64 << 10;
  options.allow_fallocate = false;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.db_host_id = "";
  options.info_log = std::make_shared<SilentLogger>();
  return options;
}

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  return Fail(status.IsIOError() ? Reason::kDiskError : Reason::kInconsistentState,
              "the stored state: {}", status.ToString());
}

absl::StatusOr<std::shared_ptr<Volume>> OpenVolume(const Storage& storage,
                                                   const std::filesystem::path& folder,
                                                   bool create) {
  rocksdb::Options options = storage.options();
  options.create_if_missing = options.error_if_exists = create;
  const auto high_water = std::make_shared<HighWaterMark>(folder);
  options.listeners.push_back(high_water);
  RETURN_IF_ERROR(high_water->CheckManifest());
  rocksdb::DB* opened = nullptr;
  RETURN_IF_ERROR(Convert(rocksdb::DB::Open(options, folder, &opened)));
  std::unique_ptr<rocksdb::DB> db(opened);
  RETURN_IF_ERROR(high_water->CheckLog(*db));
  return std::make_shared<Volume>(storage, folder, std::move(db), high_water);
}

}  // namespace

Storage::Storage(const FilterConfig& filters)
    : filters_(filters), options_(std::make_shared<rocksdb::Options>(MakeOptions(filters))) {}

absl::StatusOr<std::shared_ptr<Volume>> Volume::Create(const Storage& storage,
                                                       const std::filesystem::path& folder) {
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  absl::StatusOr<std::shared_ptr<Volume>> volume = OpenVolume(storage, folder, /*create=*/true);
  volume.ok() ? (*volume)->set_lasting(false) : RemoveAll(folder);
  return volume;
}

absl::StatusOr<std::shared_ptr<Volume>> Volume::Open(const Storage& storage,
                                                     const std::filesystem::path& folder) {
  return OpenVolume(storage, folder, /*create=*/false);
}

Volume::Volume(Storage storage, std::filesystem::path folder, std::unique_ptr<rocksdb::DB> db,
               std::shared_ptr<HighWaterMark> high_water)
    : storage_(std::move(storage)),
      folder_(std::move(folder)),
      db_(std::move(db)),
      high_water_(std::move(high_water)) {
  if (const absl::StatusOr<std::string> noted = ReadSmallFile(folder_ / kDamageFile); noted.ok()) {
    damage_ = {MakeFailure(Reason::kInconsistentState, *noted)};
  }
}

Volume::~Volume() {
  db_.reset();
  if (!lasting_) RemoveAll(folder_);
}

absl::Status Volume::Write(rocksdb::WriteBatch& batch) {
  rocksdb::WriteOptions options;
  options.sync = true;
  RETURN_IF_ERROR(Check(db_->Write(options, &batch)));
  high_water_->Note(*db_);
  return absl::OkStatus();
}

absl::Status Volume::Adopt(const std::vector<std::string>& sorted_files) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  RETURN_IF_ERROR(Check(db_->IngestExternalFile(sorted_files, options)));
  high_water_->Note(*db_);
  return absl::OkStatus();
}

absl::Status Volume::Check(const rocksdb::Status& status) {
  return status.ok() ? absl::OkStatus() : NoteDamage(Convert(status));
}

absl::Status Volume::NoteDamage(absl::Status cause, std::optional<uint32_t> bucket) {
  absl::MutexLock lock(&mutex_);
  const bool whole = !bucket || (damage_ && damage_->buckets.empty());
  if (!damage_) {
    damage_ = {cause};
    WritePrivateFile(folder_ / kDamageFile, MessageOf(cause)).IgnoreError();
  }
  if (whole) {
    damage_->buckets.clear();
  } else {
    damage_->buckets.insert(*bucket);
  }
  return cause;
}

std::optional<Damage> Volume::damage() const {
  absl::MutexLock lock(&mutex_);
  return damage_;
}

void Volume::ClearDamage() {
  absl::MutexLock lock(&mutex_);
  if (damage_) RemoveAll(folder_ / kDamageFile);
  damage_.reset();
}

}  // namespace reckon
