#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace reckon {

// Owns a file descriptor; a negative one stands for none.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (valid()) close(fd_);
  }

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

 private:
  int fd_;
};

// `what` names the file in a failure.
absl::Status WriteAll(const Descriptor& file, std::string_view bytes, std::string_view what);

// Fewer bytes where the file ends sooner, or cannot be read.
std::string ReadAt(const Descriptor& file, uint64_t offset, size_t size);
uint64_t SizeOf(const Descriptor& file);

// For small files, such as configs and certificates: one past 1 MiB is refused.
absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path);

// A password or such: a small file without a byte-order mark or its last line break.
absl::StatusOr<std::string> ReadSecret(const std::filesystem::path& path);

// These two create a file that only its owner can read, and never replace one.
absl::StatusOr<Descriptor> CreatePrivateFile(const std::filesystem::path& path);
absl::Status WritePrivateFile(const std::filesystem::path& path, std::string_view content);

// $TMPDIR, or else /var/tmp, since /tmp is often in memory.
std::filesystem::path ScratchFolder();

// Creates a file that only its owner can read. It has no name, and so ends with the process.
absl::StatusOr<Descriptor> CreateTemporaryFile(const std::filesystem::path& folder);

// Takes a file or a folder.
absl::Status SyncToDisk(const std::filesystem::path& path);

// Puts a private file in place of any other, in one step that is on disk when this returns.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content);

// Empty if the folder cannot be read.
std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder);

// Removes a file or a folder as far as it can.
void RemoveAll(const std::filesystem::path& path);

// Creates a folder that only its owner can enter, and any missing parents. One that exists is left
// as it is.
absl::Status MakePrivateFolder(const std::filesystem::path& path);

// Opens the same file again, even if it has no name.
std::string PathOf(const Descriptor& file);

}  // namespace reckon
