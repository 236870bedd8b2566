#include "common/base/signals.h"

#include <openssl/crypto.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "common/base/clock.h"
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

// Abseil's timed waits go by the wall clock, and the standard library's do not.
bool Sleep(absl::Duration duration, const std::stop_token& stop) {
  // A longer wait could overflow, and would overlook the time that the machine spends asleep.
  constexpr absl::Duration kLongestWait = absl::Minutes(1);
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  const absl::Time end = SteadyNow() + duration;
  for (absl::Duration left = duration; left > absl::ZeroDuration() && !stop.stop_requested();
       left = end - SteadyNow()) {
    never.wait_for(lock, stop, absl::ToChronoNanoseconds(std::min(left, kLongestWait)),
                   [] { return false; });
  }
  return !stop.stop_requested();
}

}  // namespace reckon
