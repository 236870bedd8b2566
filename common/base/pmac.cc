#include "common/base/pmac.h"

#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "common/base/bytes.h"

namespace reckon {
namespace {

using Block = Pmac::Block;

constexpr size_t kBlockBytes = sizeof(Block);
// The field's polynomial is x^128 + x^7 + x^2 + x + 1.
constexpr __uint128_t kLowTerms = 0x87;
constexpr __uint128_t kTopBit = __uint128_t{1} << 127;

Block BlockAt(const char* bytes) {
  Block block;
  std::memcpy(&block, bytes, kBlockBytes);
  return block;
}

// As an element of the field, a block is a big-endian number.
__uint128_t ElementOf(Block block) {
  return __uint128_t{BigEndian<uint64_t>(block[0])} << 64 | BigEndian<uint64_t>(block[1]);
}
Block BlockOf(__uint128_t element) {
  return Block{BigEndian(static_cast<uint64_t>(element >> 64)),
               BigEndian(static_cast<uint64_t>(element))};
}

// All but the last block, which has 1 to 16 bytes unless the message is empty.
size_t BytesBeforeLastBlock(std::string_view message) {
  return message.empty() ? 0 : (message.size() - 1) / kBlockBytes * kBlockBytes;
}

// OpenSSL lacks nothing but memory to run AES. To go on without it would make rows look alike.
void Require(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

}  // namespace

Pmac::Pmac(const Key& key) : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  Require(cipher_ != nullptr &&
          EVP_EncryptInit(cipher_.get(), EVP_aes_128_ecb(), key.data(), nullptr) == 1);
  Encrypt(std::span(doublings_).first(1));
  __uint128_t element = ElementOf(doublings_[0]);
  half_ = BlockOf((element & 1) == 0 ? element >> 1 : (element ^ kLowTerms) >> 1 | kTopBit);
  for (Block& doubling : doublings_) {
    doubling = BlockOf(element);
    element = element << 1 ^ (element >= kTopBit ? kLowTerms : 0);
  }
}

inline Block Pmac::LastBlockOf(std::string_view message) const {
  const size_t bytes = message.size() - BytesBeforeLastBlock(message);
  if (bytes == kBlockBytes) return BlockAt(message.end() - kBlockBytes) ^ half_;
  __uint128_t last = 0;
  if (message.size() > kBlockBytes) {
    // One load of a fixed size is several times as fast as a copy of a varying one.
    last = Load<__uint128_t>(message.end() - kBlockBytes) >> 8 * (kBlockBytes - bytes);
  } else {
    message.copy(reinterpret_cast<char*>(&last), bytes);
  }
  last |= __uint128_t{0x80} << 8 * bytes;
  return Block{static_cast<uint64_t>(last), static_cast<uint64_t>(last >> 64)};
}

inline void Pmac::Enqueue(size_t message, std::string_view whole_blocks) {
  Block offset{};
  for (size_t done = 0, blocks = whole_blocks.size() / kBlockBytes; done < blocks;) {
    const size_t end = std::min(queue_.size(), queued_ + blocks - done);
    for (size_t i = queued_; i < end; ++i, ++done) {
      offset ^= doublings_[std::countr_zero(done + 1)];
      queue_[i] = BlockAt(whole_blocks.data() + done * kBlockBytes) ^ offset;
    }
    Run& run = runs_.emplace_back();
    run.message = message;
    run.end = queued_ = end;
    if (end == queue_.size()) Flush();
  }
}

std::span<const Block> Pmac::TagsOf(std::span<const std::string_view> messages) {
  runs_.clear();  // A call that ran out of memory may have left some.
  queued_ = 0;
  sums_.resize(messages.size());
  for (size_t i = 0; i < messages.size(); ++i) {
    sums_[i] = LastBlockOf(messages[i]);
    Enqueue(i, {messages[i].data(), BytesBeforeLastBlock(messages[i])});
  }
  Flush();
  Encrypt(sums_);
  return sums_;
}

void Pmac::Flush() {
  Encrypt(std::span(queue_).first(queued_));
  size_t next = 0;
  for (const Run run : runs_) {
    Block sum = sums_[run.message];
    for (; next < run.end; ++next) sum ^= queue_[next];
    sums_[run.message] = sum;
  }
  runs_.clear();
  queued_ = 0;
}

void Pmac::Encrypt(std::span<Block> blocks) {
  while (!blocks.empty()) {
    const std::span<Block> step = blocks.first(std::min(blocks.size(), queue_.size()));
    auto* const bytes = reinterpret_cast<unsigned char*>(step.data());
    const auto size = static_cast<int>(step.size_bytes());
    int written = 0;
    Require(EVP_EncryptUpdate(cipher_.get(), bytes, &written, bytes, size) == 1 && written == size);
    blocks = blocks.subspan(step.size());
  }
}

}  // namespace reckon
