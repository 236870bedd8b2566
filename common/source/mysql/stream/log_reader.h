// Reads a server's binary log over a replication connection.
#pragma once

#include <algorithm>
#include <optional>

#include "common/source/log_position.h"
#include "common/source/mysql/connection.h"
#include "common/source/mysql/log_offset.h"
#include "common/source/mysql/stream/log_decoder.h"

namespace reckon::mysql {

// Where a server's binary log stands.
struct LogStatus {
  // The name of its files, up to their number.
  std::string file_prefix;
  uint64_t end = 0;
  // Lists with commas: if the first is not empty, only those databases are logged.
  std::string logged_databases;
  std::string ignored_databases;
};

// Fails with kNotFound if the server keeps no binary log.
absl::StatusOr<LogStatus> ReadLogStatus(Connection& connection);
absl::StatusOr<LogPosition> ReadLogEnd(Connection& connection);

struct LogRequest {
  // The start of a transaction, or the end of one.
  uint64_t offset = 0;
  // If set, this counts in place of the offset, and the reader gives all transactions that are not
  // among these. It is spelled as MySQL's `gtid_executed` or MariaDB's `gtid_slave_pos`.
  std::optional<std::string> after_gtids;
  // Otherwise it waits for more, without end.
  bool stops_at_end = false;
};

// It needs REPLICATION SLAVE, and REPLICATION CLIENT (BINLOG MONITOR on MariaDB); without them it
// fails with kAccessDenied. It fails with kBoundaryGone, in Start() or Next(), if the server no
// longer has the log that is asked for. It never displaces a replica. After a failure, drop it.
// Not thread-safe.
class LogReader {
 public:
  // Takes over a connection, which can serve nothing else afterwards.
  static absl::StatusOr<LogReader> Start(Connection connection, const LogRequest& request,
                                         const std::stop_token& stop);

  // Gives nothing after an event that holds no entry, and so many times a second while the log is
  // idle. With `stops_at_end`, call it until at_end().
  absl::StatusOr<std::optional<LogEntry>> Next(const std::stop_token& stop);

  bool at_end() const { return at_end_; }
  // The last that the server said was that it has nothing to send.
  bool is_idle() const { return is_idle_; }
  // Every transaction that ends at or before this offset has been given whole.
  uint64_t offset() const { return std::max(decoder_.offset(), first_offset_); }
  bool in_transaction() const { return decoder_.in_transaction() && !is_skipping_; }
  const std::string& file_prefix() const { return file_prefix_; }

  // Whether a client of this very server wrote the transaction, and not its replication.
  bool IsLocal(const Begin& begin) const { return begin.server_id == server_id_; }

 private:
  LogReader(Connection connection, const LogRequest& request)
      : connection_(std::move(connection)),
        stops_at_end_(request.stops_at_end),
        first_offset_(request.after_gtids ? 0 : request.offset) {}

  absl::Status RequestLog(const LogRequest& request);
  absl::Status ReceiveEvent(const std::stop_token& stop);

  Connection connection_;
  LogDecoder decoder_;
  bool stops_at_end_;
  uint64_t first_offset_;
  bool is_skipping_ = false;
  bool at_end_ = false;
  bool is_idle_ = false;
  uint32_t server_id_ = 0;
  std::string file_prefix_;
};

}  // namespace reckon::mysql
