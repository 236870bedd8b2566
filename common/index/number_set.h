#pragma once

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

namespace reckon {

// A set that takes a bit for each number, where numbers lie as close together as serial keys do.
// It may have no room for a number, and then never will. Not thread-safe.
class NumberSet {
 public:
  enum class Insertion { kNew, kRepeated, kNoRoom };

  // Its bits take between half and all of `max_bytes` once it is full, and at least 4 KiB.
  explicit NumberSet(size_t max_bytes)
      : place_mask_(std::bit_floor(std::max<size_t>(max_bytes / sizeof(Bits), 1)) - 1) {}

  Insertion Insert(uint64_t number) {
    if (blocks_.empty()) blocks_.resize(place_mask_ + 1);
    Block& block = blocks_[PlaceOf(number)];
    if (block.bits == nullptr) block = {number / kBlockNumbers, std::make_unique<Bits>()};
    if (block.id != number / kBlockNumbers) return Insertion::kNoRoom;
    if ((*block.bits)[number % kBlockNumbers]) return Insertion::kRepeated;
    (*block.bits)[number % kBlockNumbers] = true;
    return Insertion::kNew;
  }

  bool Has(uint64_t number) const {
    if (blocks_.empty()) return false;
    const Block& block = blocks_[PlaceOf(number)];
    return block.bits != nullptr && block.id == number / kBlockNumbers &&
           (*block.bits)[number % kBlockNumbers];
  }

 private:
  static constexpr uint64_t kBlockNumbers = 32'768;
  using Bits = std::bitset<kBlockNumbers>;

  // Each block has one place, which belongs to the first block that needs it.
  struct Block {
    uint64_t id = 0;
    std::unique_ptr<Bits> bits;
  };

  size_t PlaceOf(uint64_t number) const { return number / kBlockNumbers & place_mask_; }

  size_t place_mask_;
  // Empty until there is a number.
  std::vector<Block> blocks_;
};

}  // namespace reckon
