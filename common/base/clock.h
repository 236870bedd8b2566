#pragma once

#include <absl/time/time.h>

namespace reckon {

// The time on a clock that nobody can set, and that goes on while the machine sleeps. Every age,
// deadline and duration is measured on it. Its readings mean nothing to another process or to a
// person: for a moment that is shown or stored, use absl::Now().
absl::Time SteadyNow();

}  // namespace reckon
