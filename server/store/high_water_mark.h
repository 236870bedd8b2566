#pragma once

#include <absl/synchronization/mutex.h>
#include <rocksdb/listener.h>

#include <filesystem>

#include "common/base/file.h"
#include "reckon/v1/stored.pb.h"

namespace reckon {

// Notes how far a store has come, in a file of its own. RocksDB takes a log or manifest that has
// lost its end for one that a crash cut short, and opens an earlier state without a word.
//
// The note follows what it describes to disk and is never synced. So it may lag after a power cut,
// but is never ahead. One that is missing or damaged objects to nothing. Thread-safe.
class HighWaterMark final : public rocksdb::EventListener {
 public:
  explicit HighWaterMark(std::filesystem::path folder);

  // Call it before opening, which deletes the files that the manifest does not name.
  absl::Status CheckManifest() const;
  // Call these two after opening. No note is taken before the second.
  absl::Status CheckLog(const rocksdb::DB& db) const;
  absl::Status StartNoting(rocksdb::DB& db);

  // `synced` is RocksDB's number for a write that is on disk.
  void Note(rocksdb::DB& db, uint64_t synced);

 private:
  void OnFlushCompleted(rocksdb::DB* db, const rocksdb::FlushJobInfo& /*flush*/) override {
    Note(*db, /*synced=*/0);
  }

  const std::filesystem::path folder_;
  mutable absl::Mutex mutex_;
  v1::Reached reached_ ABSL_GUARDED_BY(mutex_);
  Descriptor file_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
