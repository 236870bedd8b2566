#include "common/index/bucket_threads.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "common/base/status.h"
#include "common/base/workers.h"
#include "common/sketch/prefix.h"

namespace reckon {
namespace {

// A thread takes about 4 ms to sort so many, and less is not worth its start.
constexpr uint64_t kRowsPerThread = 100'000;
constexpr uint64_t kMaxLoadedBytes = 48 << 20;
constexpr uint64_t kMaxThreads = 8;

}  // namespace

size_t ThreadsForBuckets(uint64_t rows, uint64_t bytes_per_row) {
  static const uint64_t cores = std::max(std::thread::hardware_concurrency(), 2U);
  const uint64_t loaded_bytes = (rows / kBucketCount + 1) * bytes_per_row;
  return std::max<uint64_t>(
      1, std::min({rows / kRowsPerThread, kMaxLoadedBytes / loaded_bytes, cores, kMaxThreads}));
}

absl::Status ForEachBucket(size_t threads,
                           absl::FunctionRef<absl::Status(size_t thread, uint32_t bucket)> visit) {
  std::atomic<uint32_t> next = 0;
  const auto take_buckets = [&](size_t thread) {
    for (uint32_t bucket = next++; bucket < kBucketCount; bucket = next++)
      RETURN_IF_ERROR(visit(thread, bucket));
    return absl::OkStatus();
  };
  std::vector<absl::Status> outcomes(threads);
  InParallel(threads, threads, [&](size_t thread) {
    outcomes[thread] = take_buckets(thread);
    // After a failure, the other threads take no more.
    next = kBucketCount;
  });
  for (const absl::Status& outcome : outcomes) RETURN_IF_ERROR(outcome);
  return absl::OkStatus();
}

}  // namespace reckon
