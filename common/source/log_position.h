// Places in a database's log, which only the database's engine can read and compare.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/bytes.h"

namespace reckon {

// Stands for the transactions that the log holds up to some place. The engine chooses the bytes,
// such as an offset, a file and an offset, or a set of GTIDs. They are stored with followed state.
// The empty position includes no transaction.
struct LogPosition {
  // For an engine whose positions are single numbers. Zero gives the empty position.
  static LogPosition AtOffset(uint64_t offset) {
    return {offset == 0 ? "" : std::string(BytesOf(BigEndian(offset)))};
  }
  // The number that AtOffset() was given.
  uint64_t offset() const {
    return bytes.size() == sizeof(uint64_t) ? BigEndian(Load<uint64_t>(bytes.data())) : 0;
  }

  bool empty() const { return bytes.empty(); }
  bool operator==(const LogPosition&) const = default;

  std::string bytes;
};

// How an engine compares its positions. It does no I/O, and is thread-safe.
class LogOrder {
 public:
  virtual ~LogOrder() = default;

  // Whether `later` includes every transaction that `earlier` does. Either may be empty.
  virtual bool Includes(const LogPosition& later, const LogPosition& earlier) const = 0;

  // The position as the database's users spell it.
  virtual std::string Format(const LogPosition& position) const = 0;

  // About how much log lies between the two, for status and messages. Zero if `from` includes `to`.
  virtual uint64_t BytesBetween(const LogPosition& from, const LogPosition& to) const = 0;

  // The offset by which a replica's stream names this position in Transaction::source_offset. With
  // such offsets, two followed tables can be compared at exactly one position.
  virtual std::optional<uint64_t> SharedOffset(const LogPosition& /*position*/) const {
    return std::nullopt;
  }

  const LogPosition& Later(const LogPosition& left, const LogPosition& right) const {
    return Includes(left, right) ? left : right;
  }
};

}  // namespace reckon
