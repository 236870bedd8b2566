// The servers' numbers for the events of the binary log.
#pragma once

#include <cstdint>

namespace reckon::mysql {

enum class EventType : uint8_t {
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntVariable = 5,
  kAppendBlock = 9,
  kDeleteFile = 11,
  kRandomSeed = 13,
  kUserVariable = 14,
  kFormatDescription = 15,
  kXid = 16,
  kBeginLoad = 17,
  kExecuteLoad = 18,
  kTableMap = 19,
  kInsertV1 = 23,
  kUpdateV1 = 24,
  kDeleteV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kIgnorable = 28,
  kRowsQuery = 29,
  kInsert = 30,
  kUpdate = 31,
  kDelete = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kXaPrepare = 38,
  kPartialUpdate = 39,
  kTransactionPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,

  // MariaDB's.
  kAnnotateRows = 160,
  kCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kStartEncryption = 164,
  kCompressedQuery = 165,
  kCompressedInsertV1 = 166,
  kCompressedUpdateV1 = 167,
  kCompressedDeleteV1 = 168,
  kCompressedInsert = 169,
  kCompressedUpdate = 170,
  kCompressedDelete = 171,
};

// What every event begins with.
struct [[gnu::packed]] EventHeader {
  // The server made it up for this connection, and it is in no file.
  static constexpr uint16_t kArtificial = 0x20;
  // A reader that does not know its type may skip it.
  static constexpr uint16_t kMayBeIgnored = 0x80;

  uint32_t unix_seconds;
  EventType type;
  uint32_t server_id;
  uint32_t size;
  // The lowest bits of the place in the file at which it ends. Zero if that is not given.
  uint32_t end;
  uint16_t flags;
};

}  // namespace reckon::mysql
