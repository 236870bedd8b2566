// `reckon check`. Both forms fail if anything stands in the way.
#pragma once

#include <filesystem>
#include <stop_token>

#include "client/diff/options.h"
#include "client/output/findings.h"

namespace reckon {

absl::Status CheckDatabases(const DiffOptions& options, CheckOutput output,
                            const std::stop_token& stop);
absl::Status CheckConfig(const std::filesystem::path& file, CheckOutput output,
                         const std::stop_token& stop);

}  // namespace reckon
