#include "server/store/scan_time.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/random.h"

namespace reckon {
namespace {

constexpr absl::Duration kUnknownAge = absl::Hours(24 * 365 * 50);

// Two processes with the same name for their clock get the same readings from SteadyNow(). A
// container can have an offset of its own.
const std::string& ClockName() {
  static const auto* const name =
      new std::string(ReadSmallFile("/proc/sys/kernel/random/boot_id")
                          .value_or(std::to_string(Random<uint64_t>())) +
                      ReadSmallFile("/proc/self/timens_offsets").value_or(""));
  return *name;
}

}  // namespace

void SetScanTime(absl::Time began, v1::Head& head) {
  head.mutable_scan_time()->set_clock(ClockName());
  head.mutable_scan_time()->set_nanos(absl::ToUnixNanos(began));
}

absl::Time ScanTimeOf(const v1::Head& head) {
  const absl::Time began = absl::FromUnixNanos(head.scan_time().nanos());
  // A machine that is restored from a snapshot keeps its clock's name, and goes back in time.
  const bool is_known = head.scan_time().clock() == ClockName() && began <= SteadyNow();
  return is_known ? began : absl::UnixEpoch() - kUnknownAge;
}

}  // namespace reckon
