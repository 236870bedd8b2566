#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/index/tape.h"
#include "common/row/element.h"
#include "common/row/hasher.h"
#include "common/row/schema.h"

namespace reckon {

// Gives a key's token. A token would be a quarter of a usual entry, so a scan stores none.
using Tokenizer = std::function<Token(std::string_view key)>;

// Sorts the entries of a scan. Tokens are uniform, so there is no merging: entries are dealt to
// their buckets' tapes, and each bucket is then small enough to sort on its own. Beyond the pool's
// budget, that takes memory for the distinct keys of one bucket.
class BucketSorter {
 public:
  using BucketVisitor = absl::FunctionRef<absl::Status(uint32_t bucket, std::span<const Entry>)>;

  BucketSorter(PagePool& pool, Schema schema, const Hasher& hasher);
  // For keys whose tokens are not simply their hashes.
  BucketSorter(PagePool& pool, Schema schema, const Hasher& hasher, Tokenizer token_of);

  // Takes what WriteEntryBody() wrote, an entry for each row. Thread-safe.
  absl::Status Add(std::string_view records);

  // Visits every bucket in turn, with its entries in order, and ends this object's use. In a table
  // with no key, copies of a row become one entry. In any other, a repeated key is a failure.
  absl::Status Drain(BucketVisitor visit);
  // The same on several threads, if there are enough rows: visits run at once and in no order.
  absl::Status DrainInParallel(BucketVisitor visit);

  // How many rows were added.
  uint64_t rows() const;
  const Tokenizer& tokenizer() const { return token_of_; }

 private:
  absl::Status DrainOn(size_t threads, BucketVisitor visit);

  const Schema schema_;
  const Hasher hasher_;
  const Tokenizer token_of_;
  mutable absl::Mutex mutex_;
  std::vector<Tape> buckets_ ABSL_GUARDED_BY(mutex_);
  uint64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace reckon
