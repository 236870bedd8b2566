#pragma once

#include <memory>
#include <string>

#include "common/source/writer.h"

namespace reckon::repair {

// Connects to `repair_url`. Fails unless that reaches the very database that `url` does, since rows
// that are compared in one must never be written to another, not even to a copy of it.
absl::StatusOr<std::unique_ptr<Writer>> OpenRepairUrl(const std::string& url,
                                                      const std::string& repair_url,
                                                      const WriterOptions& options);

}  // namespace reckon::repair
