#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/row/element.h"

namespace reckon {

// Shared by all peers and kept from everyone else: whoever knows it can craft rows that collide.
using Seed = std::array<uint8_t, 16>;

// From 32 hex digits.
std::optional<Seed> ParseSeed(std::string_view hex);

// kPmac is only for a seed that is made for one run and never leaves the process: whoever knows the
// seed finds collisions at once.
enum class HashAlgorithm { kSha256, kXxh3, kPmac };

// One of those that are fit for a shared seed.
std::optional<HashAlgorithm> HashAlgorithmNamed(std::string_view name);

// Makes tokens and fingerprints from canonical bytes. Immutable, and cheap to copy.
class Hasher {
 public:
  Hasher(const Seed& seed, HashAlgorithm algorithm);

  Token TokenOf(std::string_view key) const;
  Fingerprint FingerprintOf(std::string_view row) const;
  // The same for each of many rows, in much less time.
  std::vector<Fingerprint> FingerprintsOf(std::span<const std::string_view> rows) const;
  // For a table with no key, where `key` stands for the row.
  Fingerprint FingerprintOfCopies(std::string_view key, uint64_t copies) const;
  // Gives each entry that fingerprint.
  void SetFingerprintsOfCopies(std::span<Entry> entries) const;

  // Tells seeds apart without revealing them.
  std::string SeedId() const;
  // "sha256", "xxh3" or "pmac".
  std::string_view algorithm_name() const;

 private:
  Seed seed_;
  HashAlgorithm algorithm_;
  uint64_t token_seed_;
  uint64_t fingerprint_seed_;
};

}  // namespace reckon
