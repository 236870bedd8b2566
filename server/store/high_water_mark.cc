#include "server/store/high_water_mark.h"

#include <fcntl.h>
#include <rocksdb/db.h>
#include <xxhash.h>

#include <algorithm>

#include "common/base/sealed.h"

namespace reckon {
namespace {

constexpr const char* kMarkFile = "REACHED";

std::optional<uint64_t> HashOfStart(const std::filesystem::path& path, uint64_t size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(size, '\0');
  if (read(file.get(), bytes.data(), size) != static_cast<ssize_t>(size)) return std::nullopt;
  return XXH3_64bits(bytes.data(), size);
}

}  // namespace

HighWaterMark::HighWaterMark(std::filesystem::path folder) : folder_(std::move(folder)) {
  if (!LoadSealed(folder_ / kMarkFile, reached_).ok()) reached_.Clear();
}

absl::Status HighWaterMark::CheckManifest() const {
  absl::MutexLock lock(&mutex_);
  // Each opening starts a new manifest, which the daemon may not have lived to note.
  if (ReadSmallFile(folder_ / "CURRENT").value_or("") != reached_.manifest() + '\n' ||
      HashOfStart(folder_ / reached_.manifest(), reached_.manifest_bytes()) ==
          reached_.manifest_hash())
    return absl::OkStatus();
  return Fail(Reason::kInconsistentState, "the stored state's file {} is damaged or missing",
              (folder_ / reached_.manifest()).string());
}

absl::Status HighWaterMark::CheckLog(const rocksdb::DB& db) const {
  absl::MutexLock lock(&mutex_);
  if (db.GetLatestSequenceNumber() >= reached_.sequence()) return absl::OkStatus();
  return Fail(Reason::kInconsistentState,
              "the stored state has lost its latest writes: a log in {} is damaged or missing",
              folder_.string());
}

absl::Status HighWaterMark::StartNoting(rocksdb::DB& db) {
  {
    absl::MutexLock lock(&mutex_);
    const std::filesystem::path path = folder_ / kMarkFile;
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (!file_.valid()) return FailFromErrno("write " + path.string());
  }
  // Opening has moved the log into a sorted file.
  Note(db, db.GetLatestSequenceNumber());
  return absl::OkStatus();
}

void HighWaterMark::Note(rocksdb::DB& db, uint64_t synced) {
  absl::MutexLock lock(&mutex_);
  if (!file_.valid()) return;
  reached_.set_sequence(std::max(reached_.sequence(), synced));
  std::vector<std::string> files;
  uint64_t bytes = 0;
  db.GetLiveFiles(files, &bytes, /*flush_memtable=*/false).PermitUncheckedError();
  for (const std::string& file : files) {
    if (!file.starts_with("/MANIFEST-")) continue;
    const std::string name = file.substr(1);
    if (name == reached_.manifest() && bytes == reached_.manifest_bytes()) break;
    if (const std::optional<uint64_t> hash = HashOfStart(folder_ / name, bytes)) {
      reached_.set_manifest(name);
      reached_.set_manifest_bytes(bytes);
      reached_.set_manifest_hash(*hash);
    }
  }
  // In place, so that it needs no room on a full disk. If it fails even so, the note lags.
  const std::string note = Seal(reached_.SerializeAsString());
  std::ignore = pwrite(file_.get(), note.data(), note.size(), 0);
}

}  // namespace reckon
