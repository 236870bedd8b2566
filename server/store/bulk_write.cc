#include "server/store/bulk_write.h"

#include <rocksdb/db.h>

#include "common/base/file.h"
#include "common/base/status.h"

namespace reckon {
namespace {

constexpr size_t kMaxLoggedBytes = 1 << 20;
// A file of one table alone may never be merged with others, and keeps a descriptor open. So once a
// store has this many, more goes through the log.
constexpr size_t kManyFiles = 32;
constexpr size_t kMaxLoggedBytesWithManyFiles = 16 << 20;
// About 64 MB, as RocksDB's own files.
constexpr uint64_t kMaxFileKeys = 1'500'000;

// A file that is not yet part of the volume cannot damage it.
absl::Status CheckFile(const rocksdb::Status& status) {
  return status.ok() ? absl::OkStatus()
                     : Fail(Reason::kDiskError, "cannot write state: {}", status.ToString());
}

}  // namespace

BulkWrite::BulkWrite(Volume& volume)
    : volume_(volume),
      folder_(volume.store()->IncomingFolder(volume.id())),
      max_logged_bytes_(kMaxLoggedBytes) {}

BulkWrite::~BulkWrite() {
  if (!files_.empty()) RemoveAll(folder_);
}

absl::Status BulkWrite::Set(const RecordKey& key, std::string_view value) {
  const StoredKey stored = volume_.KeyOf(key);
  if (!files_.empty()) return SetInFile(stored.view(), value);
  pending_.Sized(stored.view());
  pending_.Sized(value);
  if (pending_.size() >= max_logged_bytes_ && volume_.store()->CountFiles() >= kManyFiles)
    max_logged_bytes_ = kMaxLoggedBytesWithManyFiles;
  return pending_.size() < max_logged_bytes_ ? absl::OkStatus() : MoveToFiles();
}

absl::Status BulkWrite::Commit() {
  if (files_.empty()) {
    rocksdb::WriteBatch batch;
    for (ByteReader in(pending_.view()); !in.empty();) {
      const std::string_view key = in.Sized();
      SetRecord(key, in.Sized(), batch);
    }
    return volume_.Write(batch);
  }
  RETURN_IF_ERROR(EndFile());
  return volume_.Adopt(files_);
}

absl::Status BulkWrite::MoveToFiles() {
  RETURN_IF_ERROR(MakePrivateFolder(folder_));
  for (ByteReader in(pending_.view()); !in.empty();) {
    const std::string_view key = in.Sized();
    RETURN_IF_ERROR(SetInFile(key, in.Sized()));
  }
  return absl::OkStatus();
}

absl::Status BulkWrite::SetInFile(std::string_view key, std::string_view value) {
  if (keys_left_in_file_ == 0) {
    RETURN_IF_ERROR(EndFile());
    const Storage& storage = volume_.store()->storage();
    file_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(), storage.options(),
                                                     nullptr, /*invalidate_page_cache=*/false);
    RETURN_IF_ERROR(CheckFile(
        file_->Open(files_.emplace_back(folder_ / fmt::format("{}.sst", files_.size())))));
    keys_left_in_file_ = std::min(kMaxFileKeys, MaxKeysPerFile(storage.filters(), kIngestedLevel));
  }
  --keys_left_in_file_;
  return CheckFile(value.empty() ? file_->Delete(key) : file_->Put(key, value));
}

absl::Status BulkWrite::EndFile() {
  return file_ == nullptr ? absl::OkStatus() : CheckFile(file_->Finish());
}

}  // namespace reckon
