#include "server/jobs/compression.h"

#include <zstd.h>

#include <cstdint>
#include <new>

#include "common/base/bytes.h"

namespace reckon {

std::string Compress(std::string_view bytes) {
  constexpr int kFastestLevel = 1;
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), kFastestLevel);
  // With that much room, only a lack of memory can fail it.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

bool IsCompressed(std::string_view bytes) {
  return bytes.size() >= sizeof(uint32_t) && Load<uint32_t>(bytes.data()) == ZSTD_MAGICNUMBER;
}

std::string CompressIfLarge(std::string bytes) {
  constexpr size_t kLargeBytes = 16 << 10;
  if (bytes.size() < kLargeBytes) return bytes;
  return Compress(bytes);
}

std::optional<std::string> Decompress(std::string bytes) {
  if (!IsCompressed(bytes)) return bytes;
  // Protobuf's own limit. The values that stand for an unknown or a bad size are above it too.
  const uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > INT32_MAX) return std::nullopt;
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), size, bytes.data(), bytes.size()) != size) return std::nullopt;
  return plain;
}

}  // namespace reckon
