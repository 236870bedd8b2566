#pragma once

#include <iconv.h>

#include <memory>
#include <string>

#include "common/source/files/byte_stream.h"

namespace reckon::csv {

// Reads a file as UTF-8, from the encoding of its byte-order mark or else from the one given. UTF-8
// itself is passed on unchecked. Not thread-safe.
class TextFile {
 public:
  static absl::StatusOr<TextFile> Open(const std::string& path, const std::string& encoding);

  // Appends the next part. Returns false if that was the last.
  absl::StatusOr<bool> ReadMore(std::string& text);

  uint64_t EstimateBytes() const { return bytes_.EstimateBytes(); }

 private:
  explicit TextFile(files::ByteStream bytes) : bytes_(std::move(bytes)) {}

  files::ByteStream bytes_;
  bool has_read_ = false;
  std::string encoding_;
  // Null for UTF-8.
  std::shared_ptr<void> converter_;
  // Read and not yet given: the first bytes, or the start of a character whose end is to come.
  std::string unconverted_;
};

}  // namespace reckon::csv
