#pragma once

#include <stop_token>

#include "common/base/status.h"
#include "server/config_file.h"

namespace reckon {

// Serves until `stop` fires, then cancels the calls in progress and waits for them to end. It fails
// only at the start, and never because a database or a peer is away.
// It reloads the config whenever the file says so.
absl::Status RunDaemon(ConfigFile& file, const std::stop_token& stop);

}  // namespace reckon
