// The ways in which the binary log writes numbers, beyond those that ByteReader knows.
#pragma once

#include "common/base/bytes.h"
#include "common/base/status.h"

namespace reckon::mysql {

// Neither server writes a larger event, but for its header.
inline constexpr size_t kMaxEventBytes = (size_t{1} << 30) + (1 << 20);

// Of up to eight bytes.
inline uint64_t LittleEndianNumber(std::string_view bytes) {
  uint64_t number = 0;
  PutBytes(reinterpret_cast<char*>(&number), bytes.substr(0, sizeof number));
  return number;
}

// The protocol's length-encoded integer: a small number, or a byte that says how many follow.
inline uint64_t ReadPacked(ByteReader& in) {
  const auto first = in.Fixed<uint8_t>();
  if (first < 252) return first;
  return LittleEndianNumber(in.Raw(first == 252 ? 2 : first == 253 ? 3 : 8));
}

inline absl::Status Malformed(std::string_view what) {
  return Fail(Reason::kProtocolError, "MySQL: the binary log has a malformed {}", what);
}

}  // namespace reckon::mysql
