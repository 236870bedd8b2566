#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "common/index/number_set.h"
#include "common/index/tape.h"
#include "common/protocol/snapshot.h"
#include "common/row/hasher.h"

namespace reckon {

// Enough of the keys of cancelled entries to prove that none of them repeats: a bit for a serial
// number, and for any other key its token, in a pool's pages. Not thread-safe.
class CancelledKeys {
 public:
  // The keys of what WriteEntryBody() wrote, which must outlive it. Making one needs no lock.
  class Batch {
   public:
    Batch(std::string_view records, const Hasher& hasher);

   private:
    friend class CancelledKeys;

    struct NumberKey {
      uint64_t number;
      std::string_view key;
    };

    std::vector<NumberKey> numbers_;
    std::vector<Token> tokens_;
  };

  // The bits take up to `own_bytes` outside of the pool.
  CancelledKeys(PagePool& pool, const Hasher& hasher, size_t own_bytes)
      : pool_(pool), hasher_(hasher), numbers_(own_bytes) {}

  absl::Status Add(Batch batch);

  // Whether the keys certainly differ from each other, and from those of the snapshots. It ends
  // this object's use.
  absl::StatusOr<bool> AreDistinct(std::span<const std::shared_ptr<const Snapshot>> snapshots,
                                   const std::stop_token& stop);

 private:
  PagePool& pool_;
  const Hasher hasher_;
  NumberSet numbers_;
  bool has_repeated_number_ = false;
  // By bucket. Empty until there is a key.
  std::vector<Tape> tokens_;
  uint64_t token_count_ = 0;
};

}  // namespace reckon
