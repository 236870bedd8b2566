#include "common/index/cancelled_entries.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>

#include "common/base/workers.h"

namespace reckon {
namespace {

// Each thread holds one bucket outside of the pool, in up to this much memory for each token.
constexpr uint64_t kLoadedBytesPerToken = 56;
constexpr uint64_t kMaxLoadedBytes = 48 << 20;
constexpr uint64_t kMaxThreads = 8;

// Checks one bucket after another, reusing its memory.
class BucketChecker {
 public:
  absl::StatusOr<bool> AreDistinct(const Tape& tokens, uint32_t bucket,
                                   std::span<const std::shared_ptr<const Snapshot>> snapshots) {
    bytes_.Clear();
    RETURN_IF_ERROR(tokens.Read(0, tokens.size(), bytes_));
    slots_.assign(std::bit_ceil(3 * bytes_.size() / sizeof(Token) + 1), 0);
    for (ByteReader in(bytes_.view()); !in.empty();) {
      const auto token = in.Fixed<Token>();
      if (std::exchange(SlotOf(token), token | kTaken) != 0) return false;
    }
    bool is_shared = false;
    const auto look_up = [&](std::span<const Entry> entries) {
      for (const Entry& entry : entries) is_shared = is_shared || SlotOf(entry.element.token) != 0;
      return absl::OkStatus();
    };
    for (const auto& snapshot : snapshots)
      RETURN_IF_ERROR(snapshot->Read(BucketPrefix(bucket).range(), look_up));
    return !is_shared;
  }

 private:
  // The tokens of a bucket agree in this bit, so it is free to tell any of them from zero.
  static constexpr Token kTaken = Token{1} << 63;

  // The slot that holds the token, or else a free one. Tokens are hashes already.
  Token& SlotOf(Token token) {
    for (size_t place = token;; ++place) {
      Token& slot = slots_[place & (slots_.size() - 1)];
      if (slot == 0 || slot == (token | kTaken)) return slot;
    }
  }

  ByteWriter bytes_;
  std::vector<Token> slots_;
};

size_t ThreadsFor(const Tape& bucket) {
  const uint64_t loaded_bytes = (bucket.size() / sizeof(Token) + 1) * kLoadedBytesPerToken;
  const uint64_t cores = std::thread::hardware_concurrency();
  return std::max<uint64_t>(1, std::min({kMaxLoadedBytes / loaded_bytes, cores, kMaxThreads}));
}

}  // namespace

absl::Status CancelledEntries::Add(std::string_view records) {
  if (records.empty()) return absl::OkStatus();
  std::vector<Token> tokens;
  tokens.reserve(records.size() / sizeof(Fingerprint));
  Entry entry;
  for (ByteReader in(records); !in.empty();) {
    ReadEntryBody(in, entry);
    tokens.push_back(hasher_.TokenOf(entry.key));
  }
  ByteWriter size;
  size.Varint(records.size());
  const absl::MutexLock lock(&mutex_);
  if (keeps_records_) {
    RETURN_IF_ERROR(records_.Append(size.view()));
    RETURN_IF_ERROR(records_.Append(records));
  }
  while (tokens_.size() < kBucketCount) tokens_.emplace_back(pool_);
  for (const Token token : tokens) RETURN_IF_ERROR(tokens_[BucketOf(token)].Append(BytesOf(token)));
  return absl::OkStatus();
}

absl::StatusOr<bool> CancelledEntries::ForgetIfDistinct(
    std::span<const std::shared_ptr<const Snapshot>> snapshots, const std::stop_token& stop) {
  const absl::MutexLock lock(&mutex_);
  const std::vector<Tape> buckets = std::move(tokens_);
  if (buckets.empty()) return true;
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
  std::vector<absl::StatusOr<bool>> outcomes(ThreadsFor(buckets.front()));
  InParallel(outcomes.size(), outcomes.size(), [&](size_t i) { outcomes[i] = take_buckets(); });
  for (const absl::StatusOr<bool>& outcome : outcomes) {
    if (!outcome.value_or(false)) return outcome;
  }
  records_.Clear();
  return true;
}

absl::StatusOr<bool> CancelledEntries::Visit(Visitor visit) const {
  const absl::ReaderMutexLock lock(&mutex_);
  for (TapeReader reader(records_); !reader.done();) {
    ASSIGN_OR_RETURN(const std::string_view records, reader.Next());
    RETURN_IF_ERROR(visit(records));
  }
  return keeps_records_;
}

}  // namespace reckon
