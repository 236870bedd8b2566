#pragma once

#include <rocksdb/sst_file_writer.h>

#include <memory>
#include <string>
#include <vector>

#include "server/store/records.h"
#include "server/store/volume.h"

namespace reckon {

// One atomic write of any size, to keys in ascending order. A small one goes through the log, and a
// large one through sorted files. Nothing shows before Commit(). Not thread-safe.
class BulkWrite {
 public:
  explicit BulkWrite(Volume& volume);
  ~BulkWrite();

  // An empty value deletes the record.
  absl::Status Set(const RecordKey& key, std::string_view value);
  absl::Status Commit();

 private:
  absl::Status MoveToFiles();
  absl::Status SetInFile(std::string_view key, std::string_view value);
  absl::Status EndFile();

  Volume& volume_;
  std::filesystem::path folder_;
  size_t max_logged_bytes_;
  // Sized keys and values, until there are too many.
  ByteWriter pending_;
  std::vector<std::string> files_;
  std::unique_ptr<rocksdb::SstFileWriter> file_;
  uint64_t keys_left_in_file_ = 0;
};

}  // namespace reckon
