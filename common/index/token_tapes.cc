#include "common/index/token_tapes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "common/base/workers.h"

namespace reckon {
namespace {

// Each thread holds one bucket outside of the pool, in up to this much memory for each token.
constexpr uint64_t kLoadedBytesPerToken = 30;
constexpr uint64_t kMaxLoadedBytes = 48 << 20;
constexpr uint64_t kMaxThreads = 8;

// Tokens are hashes already, and only their top bits are alike within a bucket.
struct OwnHash {
  size_t operator()(Token token) const { return token; }
};

// Checks one bucket after another, reusing its memory.
class BucketChecker {
 public:
  absl::StatusOr<bool> AreDistinct(const Tape& tape, uint32_t bucket,
                                   std::span<const std::shared_ptr<const Snapshot>> snapshots) {
    bytes_.Clear();
    RETURN_IF_ERROR(tape.Read(0, tape.size(), bytes_));
    seen_.clear();
    seen_.reserve(bytes_.size() / sizeof(Token));
    for (ByteReader in(bytes_.view()); !in.empty();) {
      if (!seen_.insert(in.Fixed<Token>()).second) return false;
    }
    bool is_shared = false;
    const auto look_up = [&](std::span<const Entry> entries) {
      for (const Entry& entry : entries)
        is_shared = is_shared || seen_.contains(entry.element.token);
      return absl::OkStatus();
    };
    for (const auto& snapshot : snapshots)
      RETURN_IF_ERROR(snapshot->Read(BucketPrefix(bucket).range(), look_up));
    return !is_shared;
  }

 private:
  ByteWriter bytes_;
  absl::flat_hash_set<Token, OwnHash> seen_;
};

}  // namespace

absl::Status TokenTapes::Add(std::span<const Token> tokens) {
  const absl::MutexLock lock(&mutex_);
  while (!tokens.empty() && buckets_.size() < kBucketCount) buckets_.emplace_back(pool_);
  for (const Token token : tokens)
    RETURN_IF_ERROR(buckets_[BucketOf(token)].Append(BytesOf(token)));
  return absl::OkStatus();
}

absl::StatusOr<bool> TokenTapes::AreDistinct(
    std::span<const std::shared_ptr<const Snapshot>> snapshots, const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  std::vector<Tape> buckets = std::move(buckets_);
  if (buckets.empty()) return true;
  const uint64_t loaded_bytes = (buckets[0].size() / sizeof(Token) + 1) * kLoadedBytesPerToken;
  const size_t threads = std::clamp<uint64_t>(
      std::min<uint64_t>(kMaxLoadedBytes / loaded_bytes, std::thread::hardware_concurrency()), 1,
      kMaxThreads);
  std::atomic<uint32_t> next_bucket = 0;
  const auto take_buckets = [&]() -> absl::StatusOr<bool> {
    BucketChecker checker;
    for (uint32_t bucket = next_bucket++; bucket < kBucketCount; bucket = next_bucket++) {
      if (stop.stop_requested()) return Cancelled();
      absl::StatusOr<bool> are_distinct = checker.AreDistinct(buckets[bucket], bucket, snapshots);
      if (!are_distinct.value_or(false)) return are_distinct;
    }
    return true;
  };
  std::vector<absl::StatusOr<bool>> outcomes(threads);
  InParallel(threads, threads, [&](size_t thread) { outcomes[thread] = take_buckets(); });
  for (const absl::StatusOr<bool>& outcome : outcomes) {
    if (!outcome.value_or(false)) return outcome;
  }
  return true;
}

}  // namespace reckon
