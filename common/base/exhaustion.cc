#include "common/base/exhaustion.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "common/base/status.h"

namespace reckon {
namespace {

// What has run out, and the way out.
struct Shortage {
  std::string_view cause;
  std::string_view way_out;
};

constexpr Shortage kMemory{"out of memory",
                           "; allow the process more memory (ulimit -v), or lower --memory and "
                           "--jobs (in a daemon, memory and jobs.max_running)"};
constexpr Shortage kThreads{"a thread cannot be started",
                            "; allow the process more threads (ulimit -u) and memory (ulimit -v), "
                            "or lower --jobs (in a daemon, jobs.max_running)"};
constexpr Shortage kDescriptors{"too many open files",
                                "; allow the process more of them (ulimit -n), or lower --jobs (in "
                                "a daemon, max_connections and jobs.max_running)"};

const char* program_name = "";

// Null if the exception being handled is about something else.
const Shortage* ShortageThrown() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return &kMemory;
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again) return &kThreads;
    if (error.code() == std::errc::too_many_files_open) return &kDescriptors;
    return error.code() == std::errc::not_enough_memory ? &kMemory : nullptr;
  } catch (...) {
    return nullptr;
  }
}

// A library that aborts does not say why, so this tries whether a little more of each could be had.
const Shortage* ShortageNow() {
  // More than a thread's stack, and than the libraries allocate at a time.
  constexpr size_t kProbeBytes = 32 << 20;
  if (mmap(nullptr, kProbeBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
      MAP_FAILED)
    return &kMemory;
  if (open("/", O_PATH | O_CLOEXEC) < 0 && (errno == EMFILE || errno == ENFILE))
    return &kDescriptors;
  pthread_t thread{};
  const auto idle = [](void*) -> void* { return nullptr; };
  return pthread_create(&thread, nullptr, idle, nullptr) == EAGAIN ? &kThreads : nullptr;
}

// It allocates nothing.
void ExitIfShortOf(const Shortage* shortage) {
  if (shortage == nullptr) return;
  const std::string_view program = program_name;
  for (const std::string_view part : {program, std::string_view(": "), shortage->cause,
                                      shortage->way_out, std::string_view("\n")}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  std::_Exit(2);
}

}  // namespace

absl::Status UnlessExhausted(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::exception&) {
    const Shortage* const shortage = ShortageThrown();
    if (shortage == nullptr) throw;
    return Fail(Reason::kLimitExceeded, "{}{}", shortage->cause, shortage->way_out);
  }
}

std::string WithWayOut(std::string message) {
  // As the C library and the databases' client libraries put it. MySQL's gives only errno's number.
  constexpr auto kSigns =
      std::to_array<std::pair<std::string_view, Shortage>>({{"too many open files", kDescriptors},
                                                            {"socket (24)", kDescriptors},
                                                            {"cannot allocate memory", kMemory},
                                                            {"out of memory", kMemory}});
  const std::string folded = absl::AsciiStrToLower(message);
  for (const auto& [sign, shortage] : kSigns) {
    if (folded.find(sign) != std::string::npos &&
        message.find(shortage.way_out) == std::string::npos)
      message += shortage.way_out;
  }
  return message;
}

void ExitOnExhaustion(const char* program) {
  program_name = program;
  static const std::terminate_handler usual = std::set_terminate([] {
    if (std::current_exception() != nullptr) ExitIfShortOf(ShortageThrown());
    usual();
  });
  // For any other cause the handler returns, and abort() goes on to end the process.
  struct sigaction on_abort {};
  on_abort.sa_handler = [](int number) {
    ExitIfShortOf(ShortageNow());
    static_cast<void>(raise(number));
  };
  on_abort.sa_flags = SA_RESETHAND;
  sigaction(SIGABRT, &on_abort, nullptr);
}

}  // namespace reckon
