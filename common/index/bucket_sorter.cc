#include "common/index/bucket_sorter.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "common/index/bucket_threads.h"
#include "common/row/format.h"
#include "common/sketch/prefix.h"

namespace reckon {
namespace {

constexpr size_t kRepeatedKeysNamed = 5;
// A bucket is loaded in steps of at least this, and its repeats are merged after each. So a
// billion copies of one row take no more memory than that.
constexpr size_t kLoadStepBytes = 8 << 20;
// About what a row of a loaded bucket takes.
constexpr uint64_t kLoadedBytesPerRow = 170;

// Stands for an entry, at a quarter of its size.
struct Handle {
  Token token;
  const char* body;
};

// Returns the start of a record whose end is not among the bytes.
std::string_view FindRecords(std::string_view bytes, const Tokenizer& token_of,
                             std::vector<Handle>& handles) {
  handles.clear();
  handles.reserve(bytes.size() / sizeof(Fingerprint));
  Entry entry;
  for (ByteReader in(bytes);;) {
    const std::string_view rest = in.rest();
    ReadEntryBody(in, entry);
    if (!in.ok()) return rest;
    Handle& handle = handles.emplace_back();
    handle.token = token_of(entry.key);
    handle.body = rest.data();
  }
}

// Sorts one bucket after another, reusing its buffers. No two threads' loaders share a cache line.
class alignas(64) BucketLoader {
 public:
  explicit BucketLoader(const Tokenizer& token_of) : token_of_(token_of) {}

  // The result is in order of token and key, one entry a key, and valid until the next call.
  absl::StatusOr<std::span<Entry>> Load(const Tape& tape) {
    if (tape.size() == 0) return std::span<Entry>();
    records_.Clear();
    for (uint64_t offset = 0;;) {
      const size_t step =
          std::min<uint64_t>(std::max(kLoadStepBytes, records_.size()), tape.size() - offset);
      RETURN_IF_ERROR(tape.Read(offset, step, records_));
      offset += step;
      const std::string_view cut_record = FindRecords(records_.view(), token_of_, handles_);
      Sort();
      ParseAndMergeRepeats();
      if (offset == tape.size()) return std::span(entries_);
      ByteWriter merged;
      for (const Entry& entry : entries_) WriteEntryBody(entry, merged);
      merged.Raw(cut_record);
      records_ = std::move(merged);
    }
  }

 private:
  const Entry& Parse(Handle handle, Entry& entry) const {
    ByteReader in({handle.body, records_.view().end()});
    entry.element.token = handle.token;
    ReadEntryBody(in, entry);
    return entry;
  }

  // Two passes of a radix sort order the handles by so many of the token's next bits that few tie.
  // Only those are sorted by comparison.
  void Sort() {
    const int digit_bits = static_cast<int>(std::bit_width(handles_.size())) / 2 + 3;
    const int low_shift = 64 - kBucketBits - 2 * digit_bits;
    DealByDigit(low_shift, digit_bits);
    DealByDigit(low_shift + digit_bits, digit_bits);
    const auto tie = [low_shift](Handle left, Handle right) {
      return (left.token ^ right.token) >> low_shift == 0;
    };
    const auto before = [this](Handle left, Handle right) {
      if (left.token != right.token) return left.token < right.token;
      std::array<Entry, 2> entries;
      return Parse(left, entries[0]).key < Parse(right, entries[1]).key;
    };
    for (auto first = handles_.begin();
         (first = std::adjacent_find(first, handles_.end(), tie)) != handles_.end();) {
      const auto end = std::find_if_not(first, handles_.end(), std::bind_front(tie, *first));
      // Copies of one row make a long run that is in order already.
      if (!std::is_sorted(first, end, before)) std::sort(first, end, before);
      first = end;
    }
  }

  void DealByDigit(int shift, int bits) {
    const auto digit_of = [=](Handle handle) { return handle.token >> shift & ~(~0ULL << bits); };
    starts_.assign(size_t{1} << bits, 0);
    for (const Handle handle : handles_) ++starts_[digit_of(handle)];
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), uint32_t{0});
    dealt_.resize(handles_.size());
    for (const Handle handle : handles_) dealt_[starts_[digit_of(handle)]++] = handle;
    handles_.swap(dealt_);
  }

  void ParseAndMergeRepeats() {
    entries_.resize(handles_.size());
    size_t kept = 0;
    for (const Handle handle : handles_) {
      const Entry& entry = Parse(handle, entries_[kept]);
      if (kept > 0 && entries_[kept - 1].element.token == handle.token &&
          entries_[kept - 1].key == entry.key) {
        entries_[kept - 1].copies += entry.copies;
      } else {
        ++kept;
      }
    }
    entries_.resize(kept);
  }

  const Tokenizer& token_of_;
  ByteWriter records_;
  std::vector<Handle> handles_;
  std::vector<Handle> dealt_;
  std::vector<uint32_t> starts_;
  std::vector<Entry> entries_;
};

// The keys that several rows have. Thread-safe.
class RepeatedKeys {
 public:
  void Note(std::span<const Entry> entries) {
    for (const Entry& entry : entries) {
      if (entry.copies == 1) continue;
      ++count_;
      absl::MutexLock lock(&mutex_);
      first_.emplace(entry.key);
      if (first_.size() > kRepeatedKeysNamed) first_.erase(std::prev(first_.end()));
    }
  }

  bool empty() const { return count_ == 0; }

  absl::Status Check(const Schema& schema) const {
    if (empty()) return absl::OkStatus();
    absl::MutexLock lock(&mutex_);
    std::vector<std::string> named;
    for (const std::string& key : first_) named.push_back(DescribeKey(schema, key));
    std::ranges::sort(named);
    if (count_ > named.size()) named.push_back(fmt::format("and {} more", count_ - named.size()));
    return Fail(Reason::kDuplicateKey, "the key is not unique: several rows have {}",
                fmt::join(named, ", "));
  }

 private:
  std::atomic<uint64_t> count_ = 0;
  mutable absl::Mutex mutex_;
  std::set<std::string> first_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

BucketSorter::BucketSorter(PagePool& pool, Schema schema, const Hasher& hasher)
    : BucketSorter(pool, std::move(schema), hasher,
                   [hasher](std::string_view key) { return hasher.TokenOf(key); }) {}

BucketSorter::BucketSorter(PagePool& pool, Schema schema, const Hasher& hasher, Tokenizer token_of)
    : schema_(std::move(schema)), hasher_(hasher), token_of_(std::move(token_of)) {
  buckets_.reserve(kBucketCount);
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) buckets_.emplace_back(pool);
}

absl::Status BucketSorter::Add(std::string_view records) {
  std::vector<Handle> handles;
  FindRecords(records, token_of_, handles);
  absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < handles.size(); ++i, ++rows_) {
    const char* const end = i + 1 < handles.size() ? handles[i + 1].body : records.end();
    RETURN_IF_ERROR(buckets_[BucketOf(handles[i].token)].Append({handles[i].body, end}));
  }
  return absl::OkStatus();
}

absl::Status BucketSorter::Drain(BucketVisitor visit) { return DrainOn(1, visit); }

absl::Status BucketSorter::DrainInParallel(BucketVisitor visit) {
  return DrainOn(ThreadsForBuckets(rows(), kLoadedBytesPerRow), visit);
}

absl::Status BucketSorter::DrainOn(size_t threads, BucketVisitor visit) {
  absl::MutexLock lock(&mutex_);
  const std::span<Tape> buckets = buckets_;
  RepeatedKeys repeated;
  std::vector<BucketLoader> loaders(threads, BucketLoader(token_of_));
  RETURN_IF_ERROR(ForEachBucket(threads, [&](size_t thread, uint32_t bucket) -> absl::Status {
    ASSIGN_OR_RETURN(const std::span<Entry> entries, loaders[thread].Load(buckets[bucket]));
    buckets[bucket].Clear();
    schema_.key.empty() ? hasher_.SetFingerprintsOfCopies(entries) : repeated.Note(entries);
    // Only keys that share a token can be out of order.
    if (!std::ranges::is_sorted(entries, {}, &Entry::element))
      std::ranges::sort(entries, {}, &Entry::element);
    return repeated.empty() ? visit(bucket, entries) : absl::OkStatus();
  }));
  return repeated.Check(schema_);
}

uint64_t BucketSorter::rows() const {
  absl::MutexLock lock(&mutex_);
  return rows_;
}

}  // namespace reckon
