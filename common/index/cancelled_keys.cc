#include "common/index/cancelled_keys.h"

#include <atomic>
#include <bit>
#include <optional>
#include <utility>

#include "common/index/bucket_threads.h"
#include "common/row/integer.h"

namespace reckon {
namespace {

// Nothing unless the key is one whole number.
[[gnu::always_inline]] inline std::optional<uint64_t> NumberOf(std::string_view key) {
  ByteReader in(key);
  const Value value = ReadValue(in);
  if (!in.empty()) return std::nullopt;
  return IntegerOf(value);
}

// The tokens of one bucket at a time, in memory that is reused.
class TokenSet {
 public:
  // At most.
  static constexpr uint64_t kBytesPerToken = 56;

  // Returns false if a token repeats.
  absl::StatusOr<bool> Load(const Tape& tokens) {
    bytes_.Clear();
    RETURN_IF_ERROR(tokens.Read(0, tokens.size(), bytes_));
    slots_.assign(std::bit_ceil(3 * bytes_.size() / sizeof(Token) + 1), 0);
    for (ByteReader in(bytes_.view()); !in.empty();) {
      const auto token = in.Fixed<Token>();
      if (std::exchange(SlotOf(token), token | kTaken) != 0) return false;
    }
    return true;
  }

  bool Has(Token token) { return SlotOf(token) != 0; }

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

}  // namespace

CancelledKeys::Batch::Batch(std::string_view records, const Hasher& hasher) {
  Entry entry;
  for (ByteReader in(records); !in.empty();) {
    ReadEntryBody(in, entry);
    if (const std::optional<uint64_t> number = NumberOf(entry.key)) {
      numbers_.push_back({*number, entry.key});
    } else {
      tokens_.push_back(hasher.TokenOf(entry.key));
    }
  }
}

absl::Status CancelledKeys::Add(Batch batch) {
  for (const auto& [number, key] : batch.numbers_) {
    const NumberSet::Insertion insertion = numbers_.Insert(number);
    if (insertion == NumberSet::Insertion::kRepeated) has_repeated_number_ = true;
    if (insertion == NumberSet::Insertion::kNoRoom) batch.tokens_.push_back(hasher_.TokenOf(key));
  }
  while (tokens_.size() < kBucketCount) tokens_.emplace_back(pool_);
  token_count_ += batch.tokens_.size();
  for (const Token token : batch.tokens_)
    RETURN_IF_ERROR(tokens_[BucketOf(token)].Append(BytesOf(token)));
  return absl::OkStatus();
}

absl::StatusOr<bool> CancelledKeys::AreDistinct(
    std::span<const std::shared_ptr<const Snapshot>> snapshots, const std::stop_token& stop) {
  const NumberSet numbers = std::move(numbers_);
  const std::vector<Tape> buckets = std::move(tokens_);
  if (buckets.empty()) return true;
  std::atomic<bool> may_repeat = has_repeated_number_;
  std::vector<TokenSet> sets(ThreadsForBuckets(token_count_, TokenSet::kBytesPerToken));
  RETURN_IF_ERROR(ForEachBucket(sets.size(), [&](size_t thread, uint32_t bucket) -> absl::Status {
    if (stop.stop_requested()) return Cancelled();
    if (may_repeat) return absl::OkStatus();
    TokenSet& tokens = sets[thread];
    ASSIGN_OR_RETURN(const bool are_distinct, tokens.Load(buckets[bucket]));
    if (!are_distinct) may_repeat = true;
    const auto look_up = [&](std::span<const Entry> entries) {
      for (const Entry& entry : entries) {
        const std::optional<uint64_t> number = NumberOf(entry.key);
        if ((number && numbers.Has(*number)) || tokens.Has(entry.element.token)) may_repeat = true;
      }
      return absl::OkStatus();
    };
    for (const auto& snapshot : snapshots)
      RETURN_IF_ERROR(snapshot->Read(BucketPrefix(bucket).range(), look_up));
    return absl::OkStatus();
  }));
  return !may_repeat;
}

}  // namespace reckon
