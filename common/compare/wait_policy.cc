#include "common/compare/wait_policy.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "common/base/clock.h"
#include "common/base/environment.h"
#include "common/base/signals.h"
#include "common/base/status.h"

namespace reckon {
namespace {

// As exec() takes them. They point into `words`.
std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// In a process group of its own, with default signals.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> arguments) {
  std::vector<std::string> environment = UsersEnvironment();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  errno = posix_spawn(&child, arguments[0].c_str(), &files, &attributes,
                      PointersTo(arguments).data(), PointersTo(environment).data());
  const absl::Status status =
      errno == 0 ? absl::OkStatus() : FailFromErrno("start the wait command");
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  RETURN_IF_ERROR(status);
  return child;
}

}  // namespace

Clock Clock::Real(const std::stop_token& stop) {
  return {SteadyNow, [stop](absl::Duration duration) {
            return Sleep(duration, stop) ? absl::OkStatus() : Cancelled();
          }};
}

absl::Status RunWaitCommand(const std::string& command, const std::string& table,
                            const std::string& target, const Clock& clock, absl::Time deadline,
                            Meanwhile meanwhile) {
  ASSIGN_OR_RETURN(const pid_t child, Spawn({"/usr/bin/env", "RECKON_TABLE=" + table,
                                             "RECKON_TARGET=" + target, "/bin/sh", "-c", command}));
  int ending = -1;
  while (waitpid(child, &ending, WNOHANG) == 0) {
    absl::Status status =
        clock.now() < deadline
            ? meanwhile()
            : Fail(Reason::kReplicaBehind, "the wait command had not ended by the timeout");
    if (status.ok()) continue;
    kill(-child, SIGKILL);
    waitpid(child, nullptr, 0);
    return status;
  }
  if (ending == 0) return absl::OkStatus();
  return Fail(Reason::kReplicaBehind, "the wait command failed with {} {}",
              WIFEXITED(ending) ? "status" : "signal",
              WIFEXITED(ending) ? WEXITSTATUS(ending) : WTERMSIG(ending));
}

}  // namespace reckon
