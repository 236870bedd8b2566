// A table is read more than once, and a pipe can be read only once. So what comes through it is
// copied to a file in $TMPDIR. That file has no name and is its owner's alone, so it ends with the
// process however that ends.
#pragma once

#include <stop_token>
#include <string>

#include "common/base/status.h"
#include "common/source/files/part.h"

namespace reckon::files {

// Whether the path is `-` for standard input, a pipe, or such as /dev/stdin.
bool IsPipe(const std::string& path);

// Fails unless `allows_pipes` is set.
absl::Status CheckPipeAllowed(const std::string& path);

// The first call for a pipe reads it to its end. Later ones give the same result. Thread-safe.
absl::StatusOr<Part> Spool(const std::string& path, const std::stop_token& stop);

}  // namespace reckon::files
