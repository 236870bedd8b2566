#include "common/base/clock.h"

#include <ctime>

namespace reckon {

absl::Time SteadyNow() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return absl::TimeFromTimespec(now);
}

}  // namespace reckon
