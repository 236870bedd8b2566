// What a running daemon can take from a config that has been edited.
#pragma once

#include <string>

#include "common/config/config.h"

namespace reckon {

// Fails, naming the keys, if `next` changes a setting that only a restart applies.
absl::Status CheckReloadable(const Config& running, const Config& next);

// Lists the datasets that `next` adds, reopens and removes, as `key=value` pairs for the log.
std::string DescribeChanges(const Config& running, const Config& next);

}  // namespace reckon
