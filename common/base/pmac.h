#pragma once

#include <openssl/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace reckon {

// PMAC over OpenSSL's AES-128: a keyed hash of 128 bits, by Black and Rogaway ("A Block-Cipher Mode
// of Operation for Parallelizable Message Authentication", 2002). They prove that, without the key,
// the tags of messages of n blocks in all cannot be told from random ones with an advantage above
// (n + 1)^2 / 2^127, plus that of breaking AES.
//
// No block's encryption waits for another's, so those of many short messages share one call of the
// cipher and keep the CPU's AES units full. Not thread-safe.
class Pmac {
 public:
  using Key = std::array<uint8_t, 16>;
  // Sixteen bytes, in their order in memory.
  using Block = uint64_t __attribute__((vector_size(16)));

  explicit Pmac(const Key& key);

  // A tag for each message. Valid until the next call.
  std::span<const Block> TagsOf(std::span<const std::string_view> messages);

 private:
  // Consecutive blocks of the queue that are all of one message.
  struct Run {
    size_t message;
    size_t end;
  };

  Block LastBlockOf(std::string_view message) const;
  void Enqueue(size_t message, std::string_view whole_blocks);
  // Encrypts the queued blocks, and adds each to the sum of its message.
  void Flush();
  void Encrypt(std::span<Block> blocks);

  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> cipher_;
  // The paper's L(i) and L(-1): the encryption of zero, times powers of x in GF(2^128).
  std::array<Block, 64> doublings_{};
  Block half_{};

  // 8 KB, which stay in the first-level cache.
  std::array<Block, 512> queue_{};
  size_t queued_ = 0;
  std::vector<Run> runs_;
  std::vector<Block> sums_;
};

}  // namespace reckon
