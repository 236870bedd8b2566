#include "common/source/files/spool.h"

#include <absl/base/call_once.h>
#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <filesystem>
#include <map>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/source/pipe_policy.h"

namespace reckon::files {
namespace {

constexpr std::string_view kStandardInput = "-";
constexpr int kBufferBytes = 1 << 20;
// How soon a wait for the pipe notices that it is to stop.
constexpr int kPollMilliseconds = 100;

std::string NameOf(const std::string& path) {
  return path == kStandardInput ? "standard input" : Inert(path);
}

absl::Status CopyToEnd(const Descriptor& pipe, const Descriptor& copy,
                       const std::stop_token& stop) {
  // A larger pipe spares both ends most of their waits. It is no matter if that is refused.
  fcntl(pipe.get(), F_SETPIPE_SZ, kBufferBytes);
  std::string buffer(kBufferBytes, '\0');
  const std::string what = "its copy in " + Inert(ScratchFolder().string());
  while (!stop.stop_requested()) {
    // Until a named pipe has had a writer, read() would report its end, while poll() waits.
    pollfd readable{.fd = pipe.get(), .events = POLLIN};
    if (poll(&readable, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t got = read(pipe.get(), buffer.data(), buffer.size());
    if (got == 0) return absl::OkStatus();
    if (got < 0 && errno != EAGAIN && errno != EINTR) return FailFromErrno("read it");
    if (got > 0) RETURN_IF_ERROR(WriteAll(copy, std::string_view(buffer.data(), got), what));
  }
  return Cancelled();
}

absl::StatusOr<Descriptor> Copy(const std::string& path, const std::stop_token& stop) {
  const Descriptor pipe(path == kStandardInput
                            ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!pipe.valid()) return FailFromErrno("read it");
  if (isatty(pipe.get()) != 0)
    return Fail(Reason::kBadInput, "it is a terminal; send a file or a program's output to it");
  ASSIGN_OR_RETURN(Descriptor copy, CreateTemporaryFile(ScratchFolder()));
  RETURN_IF_ERROR(CopyToEnd(pipe, copy, stop));
  // Taken for an empty table, it would let a repair delete every row.
  if (SizeOf(copy) == 0)
    return Fail(Reason::kBadInput, "it is empty; the program that writes to it may have failed");
  return copy;
}

class Spools {
 public:
  const absl::StatusOr<Descriptor>& CopyOf(const std::string& path, const std::stop_token& stop) {
    Entry& entry = EntryFor(path);
    absl::call_once(entry.copied, [&] { entry.copy = Copy(path, stop); });
    return entry.copy;
  }

 private:
  struct Entry {
    absl::once_flag copied;
    absl::StatusOr<Descriptor> copy;
  };

  Entry& EntryFor(const std::string& path) {
    absl::MutexLock lock(&mutex_);
    return entries_[path];
  }

  absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

bool IsPipe(const std::string& path) {
  std::error_code ignored;
  return path == kStandardInput || path == "/dev/stdin" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/") || std::filesystem::is_fifo(path, ignored);
}

absl::Status CheckPipeAllowed(const std::string& path) {
  if (allows_pipes) return absl::OkStatus();
  return Fail(Reason::kBadInput,
              "{} can be read only once, so it serves `reckon diff` and `reckon repair`, but no "
              "daemon; write it to a file",
              NameOf(path));
}

absl::StatusOr<Part> Spool(const std::string& path, const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckPipeAllowed(path));
  static Spools spools;
  const absl::StatusOr<Descriptor>& copy = spools.CopyOf(path, stop);
  RETURN_IF_ERROR(Within(NameOf(path), copy.status()));
  return Part{NameOf(path), PathOf(*copy), SizeOf(*copy)};
}

}  // namespace reckon::files
