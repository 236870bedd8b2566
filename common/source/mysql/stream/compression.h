// The binary log's two kinds of compression. No I/O.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/base/status.h"

struct ZSTD_DCtx_s;

namespace reckon::mysql {

// Expands the text of a statement or the rows of an event, as MariaDB compresses them with zlib.
absl::StatusOr<std::string> Inflate(std::string_view compressed);

// Expands a transaction that MySQL has compressed with zstd, piece by piece, since the whole may be
// larger than memory. Not thread-safe.
class PayloadReader {
 public:
  PayloadReader();

  // The bytes must last until all has been read.
  void Start(std::string_view compressed);

  // Appends so many bytes, or fewer if the transaction ends before.
  absl::Status Append(size_t bytes, std::string& out);

 private:
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> context_;
  std::string_view rest_;
};

}  // namespace reckon::mysql
