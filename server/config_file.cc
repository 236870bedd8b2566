#include "server/config_file.h"

#include <pthread.h>

#include <csignal>
#include <utility>

#include "common/base/file.h"

namespace reckon {
namespace {

constexpr timespec kWatchInterval = {.tv_sec = 1};

sigset_t Hangup() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

void BlockHangups() {
  const sigset_t signals = Hangup();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

absl::StatusOr<Config> ConfigFile::Read() {
  if (watch_) text_ = Text();
  return LoadConfig(path_, node_);
}

bool ConfigFile::AwaitReload(const std::stop_token& stop) const {
  const std::stop_callback wake(stop, [waiter = pthread_self()] { pthread_kill(waiter, SIGHUP); });
  const sigset_t signals = Hangup();
  std::string seen = text_;
  while (sigtimedwait(&signals, nullptr, watch_ ? &kWatchInterval : nullptr) != SIGHUP) {
    if (!watch_) continue;
    // A file that is half written may be a valid config, so an edit must stand for one interval.
    const std::string before = std::exchange(seen, Text());
    if (seen != text_ && seen == before) break;
  }
  return !stop.stop_requested();
}

std::string ConfigFile::Text() const { return ReadSmallFile(path_).value_or(""); }

}  // namespace reckon
