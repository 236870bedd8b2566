#pragma once

#include <span>
#include <stop_token>

#include "common/source/database.h"
#include "common/source/files/part.h"

namespace reckon::jsonl {

// Any line may bring a new column, so this reads all the parts through. It remembers the result for
// as long as they do not change. Thread-safe.
absl::StatusOr<TableInfo> Survey(std::span<const files::Part> parts, const ReadOptions& reading,
                                 const std::stop_token& stop);

}  // namespace reckon::jsonl
