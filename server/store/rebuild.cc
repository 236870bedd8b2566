#include "server/store/rebuild.h"

#include <absl/time/clock.h>

#include "common/base/status.h"
#include "server/store/bulk_write.h"
#include "server/store/cell_budget.h"

namespace reckon {
namespace {

// Makes the stored entries of one range after another equal to new ones.
class RangeWriter {
 public:
  RangeWriter(const Epoch* previous, BulkWrite& write) : previous_(previous), write_(write) {}

  // Returns whether anything differed.
  absl::StatusOr<bool> Replace(TokenRange range, std::span<const Entry> entries) {
    const auto token_of = [](const Entry& entry) { return entry.element.token; };
    rest_ = {std::ranges::lower_bound(entries, range.first, {}, token_of),
             std::ranges::upper_bound(entries, range.last, {}, token_of)};
    changed_ = false;
    if (previous_ != nullptr) {
      RETURN_IF_ERROR(previous_->view().Scan(range, [this](Token token, std::string_view stored) {
        while (!rest_.empty() && rest_.front().element.token < token) RETURN_IF_ERROR(AddNext());
        return Settle(token, stored);
      }));
    }
    while (!rest_.empty()) RETURN_IF_ERROR(AddNext());
    return changed_;
  }

 private:
  absl::Status AddNext() { return Settle(rest_.front().element.token, {}); }

  // Takes the new entries under the token, which may be none, and writes them unless stored.
  absl::Status Settle(Token token, std::string_view stored) {
    bodies_.Clear();
    for (; !rest_.empty() && rest_.front().element.token == token; rest_ = rest_.subspan(1)) {
      WriteEntryBody(rest_.front(), bodies_);
    }
    if (bodies_.view() == stored) return absl::OkStatus();
    changed_ = true;
    return write_.Set(RecordKey::Entries(token), bodies_.view());
  }

  const Epoch* previous_;
  BulkWrite& write_;
  std::span<const Entry> rest_;
  ByteWriter bodies_;
  bool changed_ = false;
};

// The parts of a bucket whose digests are not those of `before`. `leaves` are the new digests, of
// prefixes of `bits`.
std::vector<TokenRange> ChangedRanges(uint32_t bucket,
                                      std::span<const MerkleTree::LeafChange> leaves, int bits,
                                      const MerkleTree& before) {
  const int common_bits = std::min(bits, before.leaf_bits());
  const uint32_t count = 1U << (common_bits - kBucketBits);
  std::vector<Digest> digests(count);
  for (const auto& [leaf, digest] : leaves)
    digests[(leaf >> (bits - common_bits)) % count] += digest;
  std::vector<TokenRange> ranges;
  for (uint32_t i = 0; i < count; ++i) {
    const Prefix prefix{common_bits, bucket * count + i};
    if (digests[i] != before.DigestOf(prefix)) ranges.push_back(prefix.range());
  }
  return ranges;
}

absl::Status DropHistory(const v1::Head& head, BulkWrite& write) {
  for (uint64_t step = head.history_start() + 1; step <= head.generation(); ++step) {
    RETURN_IF_ERROR(write.Set(RecordKey::History(step), {}));
  }
  return absl::OkStatus();
}

// Holds a small table's entries, so that they can be summed before anything is written.
class HeldEntries {
 public:
  absl::Status Fill(BucketSorter& sorter) {
    return sorter.Drain([this](uint32_t /*bucket*/, std::span<const Entry> entries) {
      for (const Entry& entry : entries) {
        digest_ += Digest::Of(entry.element);
        bytes_.Fixed(entry.element.token);
        WriteEntryBody(entry, bytes_);
      }
      return absl::OkStatus();
    });
  }

  const Digest& digest() const { return digest_; }

  // As BucketSorter::Drain().
  absl::Status Drain(BucketSorter::BucketVisitor visit) const {
    std::vector<Entry> entries;
    for (ByteReader in(bytes_.view()); !in.empty();)
      ReadEntryBody(in, entries.emplace_back(Entry{{in.Fixed<Token>()}}));
    auto next = entries.begin();
    for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
      const auto first = next;
      while (next != entries.end() && BucketOf(next->element.token) == bucket) ++next;
      RETURN_IF_ERROR(visit(bucket, {first, next}));
    }
    return absl::OkStatus();
  }

 private:
  ByteWriter bytes_;
  Digest digest_;
};

// Makes the head that of a generation with no history, and commits the write with it. `kept` is
// what an Epoch takes after its head. It is noexcept because no write may lose its epoch.
absl::StatusOr<EpochPtr> CommitHead(const std::shared_ptr<Volume>& volume, const Epoch* previous,
                                    const Digest& digest, std::string_view summaries,
                                    v1::Head& head, BulkWrite& write, auto&& kept) noexcept {
  head.set_digest(std::string(BytesOf(digest)));
  head.set_checkpoint(head.generation());
  head.set_history_start(head.generation());
  if (previous != nullptr) RETURN_IF_ERROR(DropHistory(previous->head(), write));
  RETURN_IF_ERROR(write.Set(RecordKey::Head(), head.SerializeAsString()));
  if (!summaries.empty()) RETURN_IF_ERROR(write.Set(RecordKey::Summaries(), summaries));
  RETURN_IF_ERROR(write.Commit());
  return std::make_shared<Epoch>(volume, std::move(head), std::forward<decltype(kept)>(kept));
}

// `entries` is a BucketSorter or HeldEntries.
absl::StatusOr<EpochPtr> CommitEntries(const std::shared_ptr<Volume>& volume, const Epoch* previous,
                                       auto& entries, Rebuild rebuild,
                                       const std::stop_token& stop) {
  v1::Head& head = rebuild.head;
  const int depth = MerkleTree::DepthFor(head.rows());
  SummaryBuilder builder(depth, rebuild.keep_cells && CellBudget::HasRoomFor(head.rows()));
  ASSIGN_OR_RETURN(const Summaries before,
                   previous != nullptr ? previous->ReadSummaries() : Summaries());
  Summaries::Stamps stamps = *before.stamps;
  BulkWrite write(*volume);
  RangeWriter ranges(previous, write);

  RETURN_IF_ERROR(
      entries.Drain([&](uint32_t bucket, std::span<const Entry> sorted) -> absl::Status {
        if (stop.stop_requested()) return Cancelled();
        const auto leaves = builder.Add(sorted);
        const bool whole = previous == nullptr || rebuild.suspect_buckets.contains(bucket);
        for (const TokenRange range :
             whole ? std::vector{BucketPrefix(bucket).range()}
                   : ChangedRanges(bucket, leaves, depth * MerkleTree::kLevelBits, before.tree)) {
          ASSIGN_OR_RETURN(const bool changed, ranges.Replace(range, sorted));
          if (changed) stamps[bucket] = {head.generation(), absl::Now()};
        }
        return absl::OkStatus();
      }));

  Summaries summaries = builder.Finish(stamps);
  const Digest digest = summaries.tree.digest();
  const std::string serialized = summaries.Serialize();
  return CommitHead(volume, previous, digest, serialized, head, write, std::move(summaries));
}

}  // namespace

absl::StatusOr<EpochPtr> CommitTable(const std::shared_ptr<Volume>& volume, const Epoch* previous,
                                     BucketSorter& entries, Rebuild rebuild,
                                     const std::stop_token& stop) {
  v1::Head& head = rebuild.head;
  head.set_rows(entries.rows());
  const bool may_keep_summaries = previous != nullptr && previous->rows() == head.rows() &&
                                  head.rows() < kMinElementsForCells && previous->is_small() &&
                                  previous->head().checkpoint() == previous->head().generation() &&
                                  rebuild.suspect_buckets.empty();
  if (!may_keep_summaries)
    return CommitEntries(volume, previous, entries, std::move(rebuild), stop);

  // Most scans of a small table find nothing new, and then need no tree.
  HeldEntries held;
  RETURN_IF_ERROR(held.Fill(entries));
  if (stop.stop_requested() || BytesOf(held.digest()) != previous->head().digest())
    return CommitEntries(volume, previous, held, std::move(rebuild), stop);
  const std::optional root = previous->root();
  BulkWrite write(*volume);
  return CommitHead(volume, previous, held.digest(), /*summaries=*/{}, head, write, root);
}

}  // namespace reckon
