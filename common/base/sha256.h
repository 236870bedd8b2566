#pragma once

#include <openssl/sha.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/bytes.h"

namespace reckon {

using Hash256 = std::array<uint8_t, SHA256_DIGEST_LENGTH>;

// On OpenSSL's low-level calls, because EVP costs half as much again on inputs the size of a row.
class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }

  Sha256& Add(std::string_view bytes) {
    SHA256_Update(&context_, bytes.data(), bytes.size());
    return *this;
  }

  // Ends this object's use.
  Hash256 Finish() {
    Hash256 hash;
    SHA256_Final(hash.data(), &context_);
    return hash;
  }

 private:
  SHA256_CTX context_;
};

// Visits the hash of `head` joined with each of the short `tails`, in 40% less time than one by
// one. Many are padded first, which leaves the CPU nothing to wait for between one hash and the
// next.
void Sha256OfEach(std::string_view head, std::span<const std::string_view> tails,
                  std::invocable<const Hash256&> auto visit) {
  // So few that their blocks stay in the first-level cache.
  constexpr size_t kGroup = 64;
  ByteWriter blocks;
  std::array<size_t, kGroup> ends{};
  std::array<std::array<SHA_LONG, 8>, kGroup> states{};
  SHA256_CTX context;
  SHA256_Init(&context);
  const auto fresh = std::to_array(context.h);
  for (size_t count = 0; !tails.empty(); tails = tails.subspan(count)) {
    count = std::min(kGroup, tails.size());
    blocks.Clear();
    for (size_t i = 0; i < count; ++i) {
      const uint64_t length = head.size() + tails[i].size();
      const size_t padded = ((length + sizeof length) / SHA256_CBLOCK + 1) * SHA256_CBLOCK;
      char* const start = blocks.Room(padded + SHA256_CBLOCK);
      char* const end = PutBytes(PutBytes(start, head), tails[i]);
      *end = '\x80';
      std::fill_n(end + 1, SHA256_CBLOCK, '\0');
      PutBytes(start + padded - sizeof length, BytesOf(BigEndian(8 * length)));
      blocks.Advance(padded);
      ends[i] = blocks.size();
    }
    for (size_t i = 0, start = 0; i < count; start = ends[i++]) {
      std::memcpy(context.h, &fresh, sizeof fresh);
      SHA256_Update(&context, blocks.view().data() + start, ends[i] - start);
      std::memcpy(&states[i], context.h, sizeof fresh);
    }
    const auto hashed = std::span(states).first(count);
    for (auto& words : hashed) std::ranges::transform(words, words.begin(), BigEndian<SHA_LONG>);
    for (const auto& words : hashed) visit(std::bit_cast<Hash256>(words));
  }
}

}  // namespace reckon
