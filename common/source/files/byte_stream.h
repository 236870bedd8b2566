#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "common/base/status.h"

namespace reckon::files {

class Decompressor;

// Reads a file from start to end, and undoes gzip or zstd if its first bytes show either. Its
// memory does not grow with the file. A failure does not name the file. Not thread-safe.
class ByteStream {
 public:
  static absl::StatusOr<ByteStream> Open(const std::string& path);

  ByteStream(ByteStream&&) noexcept;
  ByteStream& operator=(ByteStream&&) noexcept;
  ~ByteStream();

  // Appends `bytes` more to `out`, or fewer if the file ends. Returns false if it had ended before.
  // An archive that is cut off or damaged fails, at the latest at its end.
  absl::StatusOr<bool> ReadMore(size_t bytes, std::string& out);

  // About how many bytes it gives in all, to judge by what has been read.
  uint64_t EstimateBytes() const;

 private:
  ByteStream();

  // These two return how many bytes they wrote, which is zero only at the end.
  absl::StatusOr<size_t> ReadStored(char* out, size_t room);
  absl::StatusOr<size_t> Decompress(char* out, size_t room);

  Descriptor file_;
  uint64_t file_bytes_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t bytes_given_ = 0;
  // Null for a plain file.
  std::unique_ptr<Decompressor> decompressor_;
  // What has been read for it, and how much of that it has taken.
  std::string input_;
  size_t input_taken_ = 0;
};

// The name without an ending such as ".gz".
std::string_view WithoutCompressionEnding(std::string_view name);

}  // namespace reckon::files
