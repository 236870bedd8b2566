#include "common/source/mysql/stream/log_reader.h"

#include <mysqld_error.h>

#include <array>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/stream/gtid_events.h"
#include "common/source/mysql/stream/log_numbers.h"

namespace reckon::mysql {
namespace {

constexpr unsigned long kSaysBinaryLogSince = 80200;
constexpr auto kDumpFromGtids = static_cast<enum_server_command>(30);
constexpr uint64_t kFirstPlace = 4;

// The library offers no read that gives up after a while, so an idle server is told to speak.
constexpr absl::Duration kHeartbeatPeriod = absl::Milliseconds(50);

// Each server ignores the names that are not its own. A reader that names no checksum is refused;
// with NONE, it still gets those that the files have. MariaDB sends its GTID events only to a
// reader of capability 4. MySQL tells readers apart by their UUID, if they have one.
constexpr std::string_view kSettings = R"(
  SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE',
      @master_heartbeat_period = {0}, @source_heartbeat_period = {0},
      @mariadb_slave_capability = 4)";

// A server ends the session of any other reader with the same id. Zero is exempt, but never waits
// for more. People number their servers from the bottom, so a random id from the top half is free.
uint32_t ReaderId(const LogRequest& request) {
  return request.stops_at_end ? 0 : Random<uint32_t>() | uint32_t{1} << 31;
}

}  // namespace

absl::StatusOr<LogStatus> ReadLogStatus(Connection& connection) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(connection.IsMysqlSince(kSaysBinaryLogSince)
                                                         ? "SHOW BINARY LOG STATUS"
                                                         : "SHOW MASTER STATUS"));
  if (rows.empty() || rows[0].size() < 4)
    return Fail(Reason::kNotFound, "the server keeps no binary log");
  const Connection::TextRow& row = rows[0];
  ASSIGN_OR_RETURN(const uint64_t place, ParseCount(row[1]));
  return LogStatus{.file_prefix = row[0].substr(0, row[0].rfind('.') + 1),
                   .end = LogOffset(row[0], place),
                   .logged_databases = row[2],
                   .ignored_databases = row[3]};
}

absl::StatusOr<LogPosition> ReadLogEnd(Connection& connection) {
  ASSIGN_OR_RETURN(const LogStatus log, ReadLogStatus(connection));
  return LogPosition::AtOffset(log.end);
}

absl::StatusOr<LogReader> LogReader::Start(Connection connection, const LogRequest& request,
                                           const std::stop_token& stop) {
  LogReader reader(std::move(connection), request);
  RETURN_IF_ERROR(
      reader.connection_.Interruptibly(stop, [&] { return reader.RequestLog(request); }));
  // The first answer is a refusal, or names the file.
  RETURN_IF_ERROR(reader.ReceiveEvent(stop));
  RETURN_IF_ERROR(reader.decoder_.Next().status());
  return reader;
}

absl::Status LogReader::RequestLog(const LogRequest& request) {
  ASSIGN_OR_RETURN(const LogStatus log, ReadLogStatus(connection_));
  file_prefix_ = log.file_prefix;
  ASSIGN_OR_RETURN(const auto id, connection_.Query("SELECT @@global.server_id"));
  server_id_ = ParseWhole<uint32_t>(id.at(0).at(0)).value_or(0);
  std::string settings = fmt::format(kSettings, absl::ToInt64Nanoseconds(kHeartbeatPeriod));
  settings += fmt::format(", @slave_uuid = '{0}', @replica_uuid = '{0}'",
                          Hex(BytesOf(Random<std::array<char, 16>>())));
  if (request.after_gtids && connection_.is_mariadb())
    settings += ", @slave_connect_state = " + Literal(*request.after_gtids);
  RETURN_IF_ERROR(connection_.Query(settings).status());

  constexpr uint16_t kNonBlocking = 1;
  const uint16_t flags = request.stops_at_end ? kNonBlocking : 0;
  ByteWriter command;
  if (request.after_gtids && !connection_.is_mariadb()) {
    const std::string gtids = EncodeGtidSet(*request.after_gtids);
    command.Fixed(flags);
    command.Fixed(ReaderId(request));
    command.Fixed(uint32_t{0});  // The length of a file's name.
    command.Fixed(kFirstPlace);
    command.Fixed(static_cast<uint32_t>(gtids.size()));
    command.Raw(gtids);
    return connection_.SendCommand(kDumpFromGtids, command.view());
  }
  // The command has only 32 bits for the place. Past those, Next() skips what comes before it.
  const uint64_t place = PlaceOf(first_offset_);
  command.Fixed(
      static_cast<uint32_t>(place > UINT32_MAX ? kFirstPlace : std::max(place, kFirstPlace)));
  command.Fixed(flags);
  command.Fixed(ReaderId(request));
  if (!request.after_gtids) command.Raw(LogFileName(file_prefix_, first_offset_));
  return connection_.SendCommand(COM_BINLOG_DUMP, command.view());
}

absl::StatusOr<std::optional<LogEntry>> LogReader::Next(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::optional<LogEntry> entry, decoder_.Next());
  if (!entry && !at_end_) {
    RETURN_IF_ERROR(ReceiveEvent(stop));
    ASSIGN_OR_RETURN(entry, decoder_.Next());
  }
  if (const auto* begin = entry ? std::get_if<Begin>(&*entry) : nullptr)
    is_skipping_ = begin->offset < first_offset_;
  if (is_skipping_) return std::nullopt;
  return entry;
}

absl::Status LogReader::ReceiveEvent(const std::stop_token& stop) {
  const absl::StatusOr<std::string_view> packet = connection_.ReceivePacket(stop);
  if (ErrorNumberOf(packet.status()) == ER_MASTER_FATAL_ERROR_READING_BINLOG)
    return MakeFailure(Reason::kBoundaryGone, MessageOf(packet.status()));
  RETURN_IF_ERROR(packet.status());
  if (packet->starts_with('\0')) {
    const std::string_view event = packet->substr(1);
    is_idle_ = ByteReader(event).Fixed<EventHeader>().type == EventType::kHeartbeat;
    return decoder_.Feed(event);
  }
  if (!packet->starts_with('\xFE')) return Malformed("packet");
  if (!stops_at_end_ || decoder_.in_transaction())
    return Fail(Reason::kDatabaseUnavailable, "MySQL: the server stopped sending its binary log");
  at_end_ = true;
  return absl::OkStatus();
}

}  // namespace reckon::mysql
