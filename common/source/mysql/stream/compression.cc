#include "common/source/mysql/stream/compression.h"

#include <zlib.h>
#include <zstd.h>

#include "common/source/mysql/stored_values.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

// No zlib stream expands by more.
constexpr size_t kMaxZlibRatio = 1032;
// Memory grows by this much at a time, so that a false size takes none.
constexpr size_t kStepBytes = 1 << 20;

}  // namespace

absl::StatusOr<std::string> Inflate(std::string_view compressed) {
  // The first byte names the algorithm in its upper half, and the bytes of the size in its lower.
  constexpr uint8_t kZlib = 0x80;
  ByteReader in(compressed);
  const auto first = in.Fixed<uint8_t>();
  const uint64_t size = BigEndianNumber(in.Raw(first & 0x07));
  if (!in.ok() || (first & 0xF0) != kZlib ||
      size > std::min(kMaxEventBytes, in.rest().size() * kMaxZlibRatio))
    return Malformed("compressed event");
  std::string plain(size, '\0');
  uLongf written = size;
  if (uncompress(reinterpret_cast<Bytef*>(plain.data()), &written,
                 reinterpret_cast<const Bytef*>(in.rest().data()), in.rest().size()) != Z_OK ||
      written != size)
    return Malformed("compressed event");
  return plain;
}

PayloadReader::PayloadReader() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

void PayloadReader::Start(std::string_view compressed) {
  ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
  rest_ = compressed;
}

absl::Status PayloadReader::Append(size_t bytes, std::string& out) {
  for (const size_t goal = out.size() + bytes; out.size() < goal;) {
    const size_t before = out.size();
    out.resize(std::min(goal, before + kStepBytes));
    ZSTD_inBuffer input{rest_.data(), rest_.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), before};
    const bool failed = ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)) != 0;
    if (failed) return Malformed("compressed transaction");
    rest_.remove_prefix(input.pos);
    out.resize(output.pos);
    if (input.pos == 0 && output.pos == before) break;
  }
  return absl::OkStatus();
}

}  // namespace reckon::mysql
