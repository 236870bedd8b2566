#include "common/base/file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace reckon {

absl::Status WriteAll(const Descriptor& file, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return FailFromErrno("write " + std::string(what));
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

std::string ReadAt(const Descriptor& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(
      std::max<ssize_t>(pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
  return bytes;
}

uint64_t SizeOf(const Descriptor& file) {
  return std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0);
}

absl::StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path) {
  constexpr size_t kMaxBytes = 1 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return FailFromErrno("read " + path.string());
  std::string content(kMaxBytes + 1, '\0');
  for (size_t size = 0; size < content.size();) {
    const ssize_t got = read(file.get(), &content[size], content.size() - size);
    if (got < 0) return FailFromErrno("read " + path.string());
    if (got == 0) return content.substr(0, size);
    size += got;
  }
  return Fail(Reason::kLimitExceeded, "{} is larger than 1 MiB", path.string());
}

absl::StatusOr<std::string> ReadSecret(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(std::string secret, ReadSmallFile(path));
  if (secret.starts_with("\xEF\xBB\xBF")) secret.erase(0, 3);
  return secret.erase(secret.find_last_not_of("\r\n") + 1);
}

absl::StatusOr<Descriptor> CreatePrivateFile(const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file.valid()) return FailFromErrno("create " + path.string());
  return file;
}

absl::Status WritePrivateFile(const std::filesystem::path& path, std::string_view content) {
  ASSIGN_OR_RETURN(const Descriptor file, CreatePrivateFile(path));
  return WriteAll(file, content, path.native());
}

std::filesystem::path ScratchFolder() {
  const char* const folder = secure_getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/var/tmp";
}

absl::StatusOr<Descriptor> CreateTemporaryFile(const std::filesystem::path& folder) {
  std::string path = folder / "reckon-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.valid() || unlink(path.c_str()) != 0)
    return FailFromErrno("create a temporary file in " + folder.string());
  return file;
}

absl::Status SyncToDisk(const std::filesystem::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.valid() && fsync(file.get()) == 0 ? absl::OkStatus()
                                                : FailFromErrno("write " + path.string());
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path draft = path.string() + ".new";
  RemoveAll(draft);
  RETURN_IF_ERROR(WritePrivateFile(draft, content));
  RETURN_IF_ERROR(SyncToDisk(draft));
  if (rename(draft.c_str(), path.c_str()) != 0) return FailFromErrno("write " + path.string());
  RETURN_IF_ERROR(SyncToDisk(path.parent_path()));
  // The folders above may be new too. One that cannot be opened is not ours, and so is not.
  for (auto folder = path.parent_path(); folder.has_relative_path();)
    SyncToDisk(folder = folder.parent_path()).IgnoreError();
  return absl::OkStatus();
}

std::vector<std::filesystem::path> ListFolder(const std::filesystem::path& folder) {
  std::error_code ignored;
  return {std::filesystem::directory_iterator(folder, ignored), {}};
}

void RemoveAll(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

absl::Status MakePrivateFolder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  }
  if (!error) return absl::OkStatus();
  return Fail(Reason::kDiskError, "cannot create {}: {}", path.string(), error.message());
}

std::string PathOf(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

}  // namespace reckon
