#include "common/base/tuning.h"

#include <absl/base/config.h>
#include <absl/synchronization/mutex.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

namespace reckon {
namespace {

// An arena of the allocator keeps what its threads have freed, and threads come and go with each
// read. With the default of eight arenas a core, that came to 100 MB.
int ArenaLimit() {
  // Each also takes 64 MB of a limited address space, however little it holds.
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
    return 1;
  return std::max(2, static_cast<int>(std::thread::hardware_concurrency()) / 2);
}

// When a thread first has to wait, Abseil maps room for the records of many, and aborts if it
// cannot. So the first wait is made while there is memory.
void WaitOnce() {
  absl::Mutex mutex;
  const absl::MutexLock lock(&mutex);
  absl::CondVar().WaitWithTimeout(&mutex, absl::ZeroDuration());
}

}  // namespace

void TuneLibraries() {
  mallopt(M_ARENA_MAX, ArenaLimit());  // NOLINT(concurrency-mt-unsafe): there is one thread.
#ifndef ABSL_HAVE_ADDRESS_SANITIZER
  // Debian's build has this check on, and it takes a global lock whenever any mutex is taken.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#endif
  WaitOnce();
}

}  // namespace reckon
