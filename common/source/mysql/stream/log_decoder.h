// Turns the events of MySQL's and MariaDB's binary log into entries. No I/O.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>

#include "common/base/bytes.h"
#include "common/source/mysql/stream/compression.h"
#include "common/source/mysql/stream/event_type.h"
#include "common/source/mysql/stream/log_entry.h"

namespace reckon::mysql {

// Takes any bytes. It never skips an event that may write: one that it does not know becomes a
// statement of unknown effect. After a failure, drop it. Not thread-safe.
class LogDecoder {
 public:
  // Takes the next event that the server sent, which must last until Next() gives nothing.
  absl::Status Feed(std::string_view event);

  // The entries of that event, one by one, and then nothing.
  absl::StatusOr<std::optional<LogEntry>> Next();

  // Every transaction that ends at or before this offset has been given whole.
  uint64_t offset() const { return given_; }
  // A Begin has been given, and not yet its End.
  bool in_transaction() const { return is_giving_transaction_; }

 private:
  enum class State {
    kBetween,
    // A transaction has begun. Unless its first statement is BEGIN, that is its only one.
    kOpening,
    kOpen,
  };

  absl::StatusOr<std::string_view> CheckedBody(const EventHeader& header, std::string_view event);
  void Advance(const EventHeader& header, std::string_view body);

  absl::Status Decode(const EventHeader& header, ByteReader& in);
  absl::Status DecodeBegin(const EventHeader& header, ByteReader& in);
  absl::Status DecodeQuery(const EventHeader& header, ByteReader& in);
  absl::Status DecodeXaPrepare(ByteReader& in);
  void DecodeTableMap(ByteReader& in);
  absl::Status DecodeRows(EventType type, ByteReader& in);
  absl::Status StartPayload(const EventHeader& header, ByteReader& in);
  absl::Status DecodeFromPayload();

  // One that comes between transactions is a transaction of its own.
  void AddStatement(const EventHeader& header, const LoggedStatement& statement);
  void AddUnknown(const EventHeader& header, std::string what);
  absl::Status AddEnd(End::Outcome outcome, std::string xid = "");
  Begin BeginAt(const EventHeader& header) const;

  bool has_checksums_ = false;
  // Where the last event that was fed starts and ends.
  uint64_t event_start_ = 0;
  uint64_t event_end_ = 0;
  State state_ = State::kBetween;
  bool is_xa_ = false;
  absl::flat_hash_map<uint64_t, TableMap> tables_;

  std::deque<LogEntry> entries_;
  uint64_t given_ = 0;
  bool is_giving_transaction_ = false;

  PayloadReader payload_;
  bool is_in_payload_ = false;
  // What entries point into, where that is not the event that was fed.
  std::string inner_event_;
  std::string text_;
};

}  // namespace reckon::mysql
