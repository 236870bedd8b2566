#include "common/row/hasher.h"

#include <xxhash.h>

#include <algorithm>
#include <memory>

#include "common/base/pmac.h"
#include "common/base/sha256.h"
#include "common/base/text.h"

namespace reckon {
namespace {

// For a longer row, the copy costs more than a batch saves.
constexpr size_t kMaxBatchedBytes = 1024;

template <typename T = uint64_t>
T Derive(std::string_view label, const Seed& seed) {
  return Load<T>(Sha256().Add(label).Add(BytesOf(seed)).Finish().data());
}

// A Hasher is shared among threads and a Pmac is not, so each thread keeps the last that it used.
Pmac& PmacFor(const Seed& seed) {
  thread_local Seed known_seed;
  thread_local std::unique_ptr<Pmac> pmac;
  if (pmac == nullptr || known_seed != seed) {
    pmac = std::make_unique<Pmac>(Derive<Pmac::Key>("reckon pmac", seed));
    known_seed = seed;
  }
  return *pmac;
}

Fingerprint FingerprintFrom(Pmac::Block tag) { return {tag[0], tag[1]}; }

void WriteCopies(std::string_view key, uint64_t copies, ByteWriter& out) {
  out.Raw(key);
  out.Fixed(copies);
}

}  // namespace

std::optional<Seed> ParseSeed(std::string_view hex) {
  const std::optional<std::string> bytes = FromHex(hex);
  if (!bytes || bytes->size() != sizeof(Seed)) return std::nullopt;
  return Load<Seed>(bytes->data());
}

std::optional<HashAlgorithm> HashAlgorithmNamed(std::string_view name) {
  if (name == "sha256") return HashAlgorithm::kSha256;
  if (name == "xxh3") return HashAlgorithm::kXxh3;
  return std::nullopt;
}

Hasher::Hasher(const Seed& seed, HashAlgorithm algorithm)
    : seed_(seed),
      algorithm_(algorithm),
      token_seed_(Derive("reckon token", seed)),
      fingerprint_seed_(Derive("reckon fingerprint", seed)) {}

Token Hasher::TokenOf(std::string_view key) const {
  return XXH3_64bits_withSeed(key.data(), key.size(), token_seed_);
}

Fingerprint Hasher::FingerprintOf(std::string_view row) const {
  if (algorithm_ == HashAlgorithm::kSha256) {
    return Load<Fingerprint>(Sha256().Add(BytesOf(seed_)).Add(row).Finish().data());
  }
  if (algorithm_ == HashAlgorithm::kPmac)
    return FingerprintFrom(PmacFor(seed_).TagsOf({&row, 1}).front());
  const XXH128_hash_t hash = XXH3_128bits_withSeed(row.data(), row.size(), fingerprint_seed_);
  return {hash.low64, hash.high64};
}

std::vector<Fingerprint> Hasher::FingerprintsOf(std::span<const std::string_view> rows) const {
  std::vector<Fingerprint> fingerprints(rows.size());
  const auto is_short = [](std::string_view row) { return row.size() <= kMaxBatchedBytes; };
  if (algorithm_ == HashAlgorithm::kPmac) {
    std::ranges::transform(PmacFor(seed_).TagsOf(rows), fingerprints.begin(), FingerprintFrom);
  } else if (algorithm_ == HashAlgorithm::kSha256 && std::ranges::all_of(rows, is_short)) {
    auto next = fingerprints.begin();
    Sha256OfEach(BytesOf(seed_), rows,
                 [&](const Hash256& hash) { *next++ = Load<Fingerprint>(hash.data()); });
  } else {
    std::ranges::transform(rows, fingerprints.begin(),
                           [this](std::string_view row) { return FingerprintOf(row); });
  }
  return fingerprints;
}

Fingerprint Hasher::FingerprintOfCopies(std::string_view key, uint64_t copies) const {
  ByteWriter message;
  WriteCopies(key, copies, message);
  return FingerprintOf(message.view());
}

void Hasher::SetFingerprintsOfCopies(std::span<Entry> entries) const {
  ByteWriter all;
  for (const Entry& entry : entries) WriteCopies(entry.key, entry.copies, all);
  std::vector<std::string_view> messages(entries.size());
  ByteReader in(all.view());
  for (size_t i = 0; i < entries.size(); ++i)
    messages[i] = in.Raw(entries[i].key.size() + sizeof entries[i].copies);
  const std::vector<Fingerprint> fingerprints = FingerprintsOf(messages);
  for (size_t i = 0; i < entries.size(); ++i) entries[i].element.fingerprint = fingerprints[i];
}

std::string Hasher::SeedId() const { return Hex(BytesOf(Derive("reckon seed id", seed_))); }

std::string_view Hasher::algorithm_name() const {
  if (algorithm_ == HashAlgorithm::kPmac) return "pmac";
  return algorithm_ == HashAlgorithm::kSha256 ? "sha256" : "xxh3";
}

}  // namespace reckon
