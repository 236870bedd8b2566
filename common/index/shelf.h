#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/index/tape.h"

namespace reckon {

// Keeps strings until they are needed again, in any order. The first `own_bytes` of them are held
// outside of the pool, so that a few stay quick to reach however full the pool is. The rest are on
// a tape. Reads may run at once; Put() needs the shelf to itself.
class Shelf {
 public:
  // The default one holds the empty string, on any shelf.
  struct Place {
    uint64_t offset = 0;
    size_t size = 0;
  };

  explicit Shelf(PagePool& pool, size_t own_bytes = 0) : own_bytes_(own_bytes), tape_(pool) {}

  absl::StatusOr<Place> Put(std::string_view bytes) {
    if (own_.size() + bytes.size() <= own_bytes_) {
      // Once it is large, one step spares the copies, and the freed blocks that they would leave.
      if (own_.size() > own_bytes_ / 64) own_.Room(own_bytes_ - own_.size());
      own_.Raw(bytes);
      return Place{own_.size() - bytes.size(), bytes.size()};
    }
    RETURN_IF_ERROR(tape_.Append(bytes));
    return Place{own_bytes_ + tape_.size() - bytes.size(), bytes.size()};
  }

  // The view lasts until the shelf or the buffer changes.
  absl::StatusOr<std::string_view> View(Place place, ByteWriter& buffer) const {
    if (place.size == 0) return std::string_view();
    if (place.offset < own_bytes_) return own_.view().substr(place.offset, place.size);
    buffer.Clear();
    RETURN_IF_ERROR(tape_.Read(place.offset - own_bytes_, place.size, buffer));
    return buffer.view();
  }

  absl::StatusOr<std::string> Copy(Place place) const {
    ByteWriter buffer;
    ASSIGN_OR_RETURN(const std::string_view bytes, View(place, buffer));
    return std::string(bytes);
  }

  void Clear() {
    own_.Clear();
    tape_.Clear();
  }

 private:
  size_t own_bytes_;
  ByteWriter own_;
  Tape tape_;
};

// For the rows of one read by key: 100,000 of up to 120 bytes.
inline constexpr size_t kOwnBytesOfRead = 12 << 20;

}  // namespace reckon
