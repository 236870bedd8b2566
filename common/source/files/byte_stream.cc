#include "common/source/files/byte_stream.h"

#include <absl/strings/match.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <span>

namespace reckon::files {

// An archive is a series of members, each of which ends with a checksum.
class Decompressor {
 public:
  virtual ~Decompressor() = default;

  // Takes from the start of `in`, and writes to the start of `out`. Both shrink by as much.
  virtual absl::Status Step(std::span<char>& in, std::span<char>& out) = 0;
  virtual bool is_between_members() const = 0;
};

namespace {

using namespace std::string_view_literals;

constexpr size_t kInputBytes = 128 << 10;

// ISA-L streams, as libdeflate does not, and checks the CRC, as libarchive does not. It is also
// much faster than zlib.
class Gunzip final : public Decompressor {
 public:
  absl::Status Step(std::span<char>& in, std::span<char>& out) override {
    if (stage_ == Stage::kBetween) {
      // Tapes and block devices pad with zeros, which gzip passes over too.
      while (!in.empty() && in.front() == '\0') in = in.subspan(1);
      if (in.empty()) return absl::OkStatus();
      isal_inflate_init(&state_);
      isal_gzip_header_init(&header_);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      stage_ = Stage::kHeader;
    }
    state_.next_in = reinterpret_cast<uint8_t*>(in.data());
    state_.avail_in = static_cast<uint32_t>(in.size());
    state_.next_out = reinterpret_cast<uint8_t*>(out.data());
    state_.avail_out = static_cast<uint32_t>(std::min<size_t>(out.size(), UINT32_MAX));
    // isal_inflate() could read the header itself, but loses its place if that comes in two pieces.
    const int result =
        stage_ == Stage::kHeader ? isal_read_gzip_header(&state_, &header_) : isal_inflate(&state_);
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
      return Fail(Reason::kBadInput, "its gzip data is damaged");
    in = in.last(state_.avail_in);
    out = out.subspan(reinterpret_cast<char*>(state_.next_out) - out.data());
    if (result == ISAL_DECOMP_OK)
      stage_ = state_.block_state == ISAL_BLOCK_FINISH ? Stage::kBetween : Stage::kBody;
    return absl::OkStatus();
  }

  bool is_between_members() const override { return stage_ == Stage::kBetween; }

 private:
  enum class Stage { kBetween, kHeader, kBody };

  Stage stage_ = Stage::kBetween;
  inflate_state state_{};
  isal_gzip_header header_{};
};

// The library's own limit on the window, 128 MiB, bounds the memory.
class Unzstd final : public Decompressor {
 public:
  absl::Status Step(std::span<char>& in, std::span<char>& out) override {
    if (is_between_members_ && in.empty()) return absl::OkStatus();
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(result) != 0)
      return Fail(Reason::kBadInput, "its zstd data cannot be read: {}", ZSTD_getErrorName(result));
    in = in.subspan(input.pos);
    out = out.subspan(output.pos);
    is_between_members_ = result == 0;
    return absl::OkStatus();
  }

  bool is_between_members() const override { return is_between_members_; }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool is_between_members_ = true;
};

// The first bytes of what is not read here, and what to do about it.
constexpr auto kOtherContainers = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xFD\x37zXZ\0"sv, "compressed with xz; pipe it through xzcat"},
    {"\x04\x22\x4D\x18", "compressed with LZ4; pipe it through lz4cat"},
    {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
    {"SQLite format 3\0"sv, "an SQLite database; give the path of its own file"},
});

// Null for a plain file.
absl::StatusOr<std::unique_ptr<Decompressor>> DecompressorFor(std::string_view path,
                                                              std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return std::make_unique<Gunzip>();
  // The second is a frame to be skipped, with which pzstd begins.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18"))
    return std::make_unique<Unzstd>();
  for (const auto& [magic, advice] : kOtherContainers) {
    if (start.starts_with(magic)) return Fail(Reason::kBadInput, "it is {}", advice);
  }
  if (WithoutCompressionEnding(path) == path) return nullptr;
  return Fail(Reason::kBadInput, "it is cut off, or not compressed as its name says");
}

}  // namespace

ByteStream::ByteStream() = default;
ByteStream::ByteStream(ByteStream&&) noexcept = default;
ByteStream& ByteStream::operator=(ByteStream&&) noexcept = default;
ByteStream::~ByteStream() = default;

absl::StatusOr<ByteStream> ByteStream::Open(const std::string& path) {
  constexpr size_t kMagicBytes = 16;
  ByteStream stream;
  // It would block if a pipe had just taken the file's place.
  stream.file_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info {};
  if (!stream.file_.valid() || fstat(stream.file_.get(), &info) != 0)
    return MakeFailure(Reason::kDatabaseUnavailable, MessageOf(FailFromErrno("read it")));
  stream.file_bytes_ = info.st_size;
  ASSIGN_OR_RETURN(stream.decompressor_,
                   DecompressorFor(path, ReadAt(stream.file_, 0, kMagicBytes)));
  return stream;
}

absl::StatusOr<size_t> ByteStream::ReadStored(char* out, size_t room) {
  const ssize_t got = pread(file_.get(), out, room, static_cast<off_t>(bytes_read_));
  if (got < 0) return FailFromErrno("read it");
  bytes_read_ += got;
  return got;
}

absl::StatusOr<size_t> ByteStream::Decompress(char* out, size_t room) {
  std::span<char> unwritten(out, room);
  while (unwritten.size() == room) {
    if (input_taken_ == input_.size()) {
      input_.resize(kInputBytes);
      ASSIGN_OR_RETURN(const size_t got, ReadStored(input_.data(), input_.size()));
      input_.resize(got);
      input_taken_ = 0;
    }
    std::span<char> untaken = std::span(input_).subspan(input_taken_);
    RETURN_IF_ERROR(decompressor_->Step(untaken, unwritten));
    input_taken_ = input_.size() - untaken.size();
    if (input_.empty() && unwritten.size() == room) {
      if (decompressor_->is_between_members()) return 0;
      return Fail(Reason::kBadInput, "its compressed data is cut off");
    }
  }
  return room - unwritten.size();
}

absl::StatusOr<bool> ByteStream::ReadMore(size_t bytes, std::string& out) {
  const size_t known = out.size();
  out.resize(known + bytes);
  size_t added = 0;
  absl::StatusOr<size_t> got = 0;
  do {
    char* const place = &out[known + added];
    got = decompressor_ ? Decompress(place, bytes - added) : ReadStored(place, bytes - added);
    added += got.value_or(0);
  } while (got.value_or(0) > 0 && added < bytes);
  out.resize(known + added);
  bytes_given_ += added;
  RETURN_IF_ERROR(got.status());
  return added > 0;
}

uint64_t ByteStream::EstimateBytes() const {
  const uint64_t taken = bytes_read_ - (input_.size() - input_taken_);
  if (taken == 0) return file_bytes_;
  const double growth = static_cast<double>(bytes_given_) / static_cast<double>(taken);
  return static_cast<uint64_t>(growth * static_cast<double>(file_bytes_));
}

std::string_view WithoutCompressionEnding(std::string_view name) {
  for (const char* ending : {".gz", ".gzip", ".zst", ".zstd"}) {
    if (absl::EndsWithIgnoreCase({name.data(), name.size()}, ending))
      return name.substr(0, name.rfind('.'));
  }
  return name;
}

}  // namespace reckon::files
