#pragma once

#include <atomic>

namespace reckon {

// Whether this process takes a pipe as a source. Only a command that compares once and ends sets
// it, since in any other process the pipe's copy would grow stale.
inline std::atomic<bool> allows_pipes = false;

}  // namespace reckon
