#include "server/store/store.h"

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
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
constexpr const char* kIncomingFolder = "incoming";

// What matters reaches the daemon's log as a failure.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::NUM_INFO_LOG_LEVELS) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// A batch is sorted, so each entry's place in the memtable is sought from that of the last one. No
// other key may share a hint: older releases of RocksDB crash if the start of a deleted range does.
class EntryHints final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "reckon.EntryHints"; }
  bool InDomain(const rocksdb::Slice& key) const override {
    return key.size() > sizeof(Token) &&
           StoredKey::RecordOf(key.ToStringView()).letter == RecordKey::Entries(0).letter;
  }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override { return {key.data(), 1}; }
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
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<EntryHints>();
  // A torn last write was never acknowledged. Any other damage to the log must not pass in silence.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // The rest keeps a small store small.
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

// A filter spares most lookups the search of the memtable, which is a third of the work of storing
// changes. It takes its memory at once, so only a store that is large when it is opened gets one.
void FilterMemtableIfLarge(const std::filesystem::path& folder, rocksdb::Options& options) {
  uint64_t bytes = 0;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
    if (const uintmax_t size = file.file_size(error); !error) bytes += size;
  }
  if (bytes < kMemtableBytes) return;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
}

// It is noexcept because an opening that was abandoned would keep RocksDB's lock on the folder.
absl::StatusOr<std::shared_ptr<Store>> OpenFolder(const Storage& storage,
                                                  const std::filesystem::path& folder,
                                                  Store::Mode mode) noexcept {
  const bool is_read_only = mode == Store::Mode::kReadOnly;
  rocksdb::Options options = storage.options();
  options.create_if_missing = options.error_if_exists = mode == Store::Mode::kCreate;
  FilterMemtableIfLarge(folder, options);
  const auto high_water = std::make_shared<HighWaterMark>(folder);
  options.listeners.push_back(high_water);
  RETURN_IF_ERROR(high_water->CheckManifest());
  rocksdb::DB* opened = nullptr;
  RETURN_IF_ERROR(Convert(is_read_only ? rocksdb::DB::OpenForReadOnly(options, folder, &opened)
                                       : rocksdb::DB::Open(options, folder, &opened)));
  std::unique_ptr<rocksdb::DB> db(opened);
  RETURN_IF_ERROR(high_water->CheckLog(*db));
  if (!is_read_only) {
    RETURN_IF_ERROR(high_water->StartNoting(*db));
    RemoveAll(folder / kIncomingFolder);
  }
  return std::make_shared<Store>(storage, folder, std::move(db), high_water);
}

}  // namespace

Storage::Storage(const FilterConfig& filters)
    : filters_(filters), options_(std::make_shared<rocksdb::Options>(MakeOptions(filters))) {}

absl::StatusOr<std::shared_ptr<Store>> Store::Open(const Storage& storage,
                                                   const std::filesystem::path& folder, Mode mode) {
  if (mode != Mode::kCreate) return OpenFolder(storage, folder, mode);
  RETURN_IF_ERROR(MakePrivateFolder(folder));
  absl::StatusOr<std::shared_ptr<Store>> store = OpenFolder(storage, folder, mode);
  store.ok() ? (*store)->set_lasting(false) : RemoveAll(folder);
  return store;
}

Store::Store(Storage storage, std::filesystem::path folder, std::unique_ptr<rocksdb::DB> db,
             std::shared_ptr<HighWaterMark> high_water)
    : storage_(std::move(storage)),
      folder_(std::move(folder)),
      db_(std::move(db)),
      high_water_(std::move(high_water)) {
  if (const absl::StatusOr<std::string> noted = ReadSmallFile(folder_ / kDamageFile); noted.ok())
    damage_ = MakeFailure(Reason::kInconsistentState, *noted);
}

Store::~Store() {
  db_.reset();
  if (!lasting_) RemoveAll(folder_);
}

absl::StatusOr<std::string> Store::Get(std::string_view key) {
  std::string value;
  // As in View::Get().
  const rocksdb::Status found = [&]() noexcept { return db_->Get({}, key, &value); }();
  if (!found.IsNotFound()) RETURN_IF_ERROR(Check(found));
  return value;
}

absl::Status Store::ForEachRecord(std::string_view key_start, RecordVisitor visit) {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
  for (cursor->Seek(key_start); cursor->Valid() && cursor->key().starts_with(key_start);
       cursor->Next())
    RETURN_IF_ERROR(visit(cursor->key().ToStringView(), cursor->value().ToStringView()));
  return Check(cursor->status());
}

absl::StatusOr<std::vector<VolumeId>> Store::ListVolumes() {
  std::vector<VolumeId> volumes;
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator({}));
  for (cursor->Seek(StoredKey(kUnprefixedVolume, RecordKey::Begin()).view()); cursor->Valid();
       cursor->Seek(StoredKey(volumes.back() + 1, RecordKey::Begin()).view()))
    volumes.push_back(StoredKey::VolumeOf(cursor->key().ToStringView()));
  RETURN_IF_ERROR(Check(cursor->status()));
  return volumes;
}

absl::Status Store::Write(rocksdb::WriteBatch& batch) noexcept {
  return Check(db_->Write({}, &batch));
}

absl::Status Store::Set(std::string_view key, std::string_view value) {
  rocksdb::WriteBatch batch;
  SetRecord(key, value, batch);
  return Write(batch);
}

absl::Status Store::Sync() noexcept {
  const uint64_t written = db_->GetLatestSequenceNumber();
  if (written == synced_) return absl::OkStatus();
  RETURN_IF_ERROR(Check(db_->SyncWAL()));
  synced_ = written;
  high_water_->Note(*db_, written);
  return absl::OkStatus();
}

absl::Status Store::Adopt(const std::vector<std::string>& sorted_files) noexcept {
  // The files must not outlast an earlier write that they build on.
  RETURN_IF_ERROR(Sync());
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  RETURN_IF_ERROR(Check(db_->IngestExternalFile(sorted_files, options)));
  high_water_->Note(*db_, synced_);
  return absl::OkStatus();
}

absl::Status Store::Erase(VolumeId volume) noexcept {
  // A smaller volume is left for compactions to remove.
  constexpr uint64_t kMinBytesToFreeNow = 256 << 10;
  const StoredKey begin(volume, RecordKey::Begin());
  const StoredKey end(volume, RecordKey::End());
  const rocksdb::Range range(begin.view(), end.view());
  rocksdb::ColumnFamilyHandle* const family = db_->DefaultColumnFamily();
  uint64_t file_bytes = 0;
  RETURN_IF_ERROR(Check(db_->GetApproximateSizes(family, &range, 1, &file_bytes)));
  if (file_bytes >= kMinBytesToFreeNow) {
    // The write that ended the volume's use must be on disk before its files are gone.
    RETURN_IF_ERROR(Sync());
    RETURN_IF_ERROR(
        Check(rocksdb::DeleteFilesInRange(db_.get(), family, &range.start, &range.limit)));
  }
  return Check(db_->DeleteRange({}, family, range.start, range.limit));
}

std::filesystem::path Store::IncomingFolder(VolumeId volume) const {
  return folder_ / kIncomingFolder / std::to_string(volume);
}

size_t Store::CountFiles() const {
  std::vector<rocksdb::LiveFileMetaData> files;
  db_->GetLiveFilesMetaData(&files);
  return files.size();
}

absl::Status Store::Check(const rocksdb::Status& status) {
  absl::Status converted = Convert(status);
  if (converted.ok()) return converted;
  absl::MutexLock lock(&mutex_);
  if (damage_.ok()) {
    damage_ = converted;
    WritePrivateFile(folder_ / kDamageFile, MessageOf(converted)).IgnoreError();
  }
  return converted;
}

absl::Status Store::damage() const {
  absl::MutexLock lock(&mutex_);
  return damage_;
}

void Store::ClearDamage() {
  absl::MutexLock lock(&mutex_);
  if (!damage_.ok()) RemoveAll(folder_ / kDamageFile);
  damage_ = absl::OkStatus();
}

void SetRecord(std::string_view key, std::string_view value, rocksdb::WriteBatch& batch) {
  (value.empty() ? batch.Delete(key) : batch.Put(key, value)).PermitUncheckedError();
}

}  // namespace reckon
