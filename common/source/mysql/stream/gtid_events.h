// GTIDs as the binary log and the replication protocol encode them. No I/O.
#pragma once

#include "common/base/bytes.h"
#include "common/source/mysql/stream/log_entry.h"

namespace reckon::mysql {

// Each reads the body of the event that begins a transaction, and sets the `gtid` of `begin`, and
// its `commit_time` if the event has one. The caller checks that `in` is still ok.
void ReadMysqlGtid(ByteReader& in, Begin& begin);
void ReadTaggedGtid(ByteReader& in, Begin& begin);

struct MariadbGroup {
  // It holds one statement, and no event that ends it.
  bool is_standalone = false;
  bool is_xa = false;
};
MariadbGroup ReadMariadbGtid(ByteReader& in, Begin& begin);

// Turns a set such as "UUID:1-40:tag:7" into the form that COM_BINLOG_DUMP_GTID takes.
std::string EncodeGtidSet(const std::string& text);

}  // namespace reckon::mysql
