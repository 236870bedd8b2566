// Going through all buckets on several threads.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <cstdint>

namespace reckon {

// How many threads are worth it for so many rows in all. Each holds one bucket outside of the pool,
// in `bytes_per_row`.
size_t ThreadsForBuckets(uint64_t rows, uint64_t bytes_per_row);

// Visits each bucket once, until a visit fails. `thread` is below `threads`, and no two visits with
// the same one run at once. A single thread takes the buckets in order.
absl::Status ForEachBucket(size_t threads,
                           absl::FunctionRef<absl::Status(size_t thread, uint32_t bucket)> visit);

}  // namespace reckon
