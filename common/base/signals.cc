#include "common/base/signals.h"

#include <openssl/crypto.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/base/clock.h"
#include "common/base/condition.h"
#include "common/base/hold.h"

namespace reckon {
namespace {

sigset_t SetOf(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  return signals;
}

// Does what SIGTSTP does by default, and returns when the process is continued.
void Suspend() {
  const sigset_t signal = SetOf({SIGTSTP});
  static_cast<void>(raise(SIGTSTP));
  pthread_sigmask(SIG_UNBLOCK, &signal, nullptr);
  pthread_sigmask(SIG_BLOCK, &signal, nullptr);
}

}  // namespace

std::stop_token StopOnSignals() {
  // A run that is stopped may exit while another thread is still in a TLS handshake.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  const sigset_t signals = SetOf({SIGINT, SIGTERM, SIGTSTP});
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    for (int received = 0; sigwait(&signals, &received) == 0;) {
      if (received == SIGTSTP) {
        Hold::GiveUpAllDuring(Suspend);
      } else if (!source.request_stop()) {
        std::_Exit(2);
      }
    }
  }).detach();
  return source.get_token();
}

bool Sleep(absl::Duration duration, const std::stop_token& stop) {
  absl::Mutex mutex;
  absl::MutexLock lock(&mutex);
  Condition().Await(
      mutex, [] { return false; }, stop, SteadyNow() + duration);
  return !stop.stop_requested();
}

}  // namespace reckon
