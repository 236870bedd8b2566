// Preloaded, it moves the wall clock by as many seconds as the file CLOCK_STEP_FILE has bytes, less
// one day. The kernel keeps the true time, so a wait for a moment on the wall clock goes wrong.
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {
  const long result = syscall(SYS_clock_gettime, clock, time);
  const char* const file = getenv("CLOCK_STEP_FILE");
  struct stat step;
  if (clock == CLOCK_REALTIME && file != NULL && stat(file, &step) == 0)
    time->tv_sec += step.st_size - 86400;
  return (int)result;
}
