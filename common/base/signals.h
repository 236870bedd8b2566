#pragma once

#include <absl/time/time.h>

#include <stop_token>

namespace reckon {

// Returns a token that fires on the first SIGINT or SIGTERM. A second signal ends the process with
// status 2. On SIGTSTP, the process gives up every Hold before it stops. Call it once, before any
// thread starts.
std::stop_token StopOnSignals();

// Sleeps on the steady clock. Returns false, at once, if `stop` fires first.
bool Sleep(absl::Duration duration, const std::stop_token& stop);

}  // namespace reckon
