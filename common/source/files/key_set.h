#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>
#include <string_view>

#include "common/base/bytes_hash.h"
#include "common/row/value.h"

namespace reckon::files {

// Stored keys, as Database::Lookup() takes them. They must outlive it. Immutable.
class KeySet {
 public:
  explicit KeySet(std::span<const std::string_view> keys)
      // With room for all, since a hash table that runs out of memory as it grows is left broken.
      : keys_(keys.begin(), keys.end()), first_payloads_(keys_.capacity()) {
    for (const std::string_view key : keys) first_payloads_.insert(FirstValue(key).payload);
  }

  bool contains(std::string_view key) const { return keys_.contains(key); }
  // Whether the first value of some key has this payload. That rules out most rows before their key
  // is encoded.
  bool HasKeyStartingWith(std::string_view payload) const {
    return first_payloads_.contains(payload);
  }

  size_t size() const { return keys_.size(); }
  bool empty() const { return keys_.empty(); }
  auto begin() const { return keys_.begin(); }
  auto end() const { return keys_.end(); }

 private:
  absl::flat_hash_set<std::string_view, BytesHash> keys_;
  absl::flat_hash_set<std::string_view, BytesHash> first_payloads_;
};

}  // namespace reckon::files
