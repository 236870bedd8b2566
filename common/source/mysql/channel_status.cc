#include "common/source/mysql/channel_status.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/source/mysql/applier_error.h"

namespace reckon::mysql {
namespace {

// Error 3030 is that of a worker which gave up because an earlier transaction had failed.
constexpr const char* kWorkersQuery = R"(
  SELECT last_error_number, last_error_message FROM performance_schema.replication_applier_status_by_worker
  WHERE last_error_number NOT IN (0, 3030) AND channel_name = )";

// Several workers may have failed, and the applier has to get past the earliest first.
absl::Status AddWorkersError(Connection& connection, Facts& status) {
  ASSIGN_OR_RETURN(const auto workers,
                   UnlessDenied(connection.Query(kWorkersQuery + Literal(status["channel_name"]))));
  if (!workers || workers->empty()) return absl::OkStatus();
  const Connection::TextRow& first = *std::ranges::min_element(
      *workers, {}, [](const Connection::TextRow& row) { return FailedEventIn(row[1], 0); });
  status["last_sql_errno"] = first[0];
  status["last_sql_error"] = first[1];
  return absl::OkStatus();
}

v1::Applier ApplierOf(Facts& status, bool with_values) {
  v1::Applier applier;
  applier.set_name(ValidUtf8(status["channel_name"]));
  for (const std::string thread : {"sql", "io"}) {
    if (status["replica_" + thread + "_running"] != "No") continue;
    const uint32_t code = NumberOf(status["last_" + thread + "_errno"]);
    applier.set_state(code == 0 ? v1::Applier::STATE_PAUSED : v1::Applier::STATE_FAILED);
    if (code == 0) continue;
    applier.set_error(fmt::format(
        "{} {} with {}", applier.name().empty() ? "it" : "channel " + Quoted(applier.name()),
        thread == "sql" ? "failed" : "lost its source",
        QuoteError(code, status["last_" + thread + "_error"], with_values)));
    break;
  }
  return applier;
}

}  // namespace

absl::StatusOr<std::vector<Facts>> ReadChannelStatus(Connection& connection) {
  const char* const sql = connection.is_mariadb()                      ? "SHOW ALL SLAVES STATUS"
                          : connection.IsMysqlSince(kSaysReplicaSince) ? "SHOW REPLICA STATUS"
                                                                       : "SHOW SLAVE STATUS";
  ASSIGN_OR_RETURN(std::vector<Facts> rows, ReadRows(connection, sql));
  std::vector<Facts> channels;
  for (Facts& status : rows) {
    if (connection.is_mariadb()) status["channel_name"] = status["connection_name"];
    if (!connection.is_mariadb() && status["channel_name"].starts_with("group_replication_"))
      continue;
    if (HidesWorkersError(status)) RETURN_IF_ERROR(AddWorkersError(connection, status));
    channels.push_back(std::move(status));
  }
  return channels;
}

v1::Position::Channel ChannelOf(Facts& status, bool with_values) {
  v1::Position::Channel channel;
  channel.set_upstream_log(status["source_uuid"]);
  channel.set_upstream_id(NumberOf(status["source_server_id"]));
  channel.set_host(ValidUtf8(status["source_host"]));
  channel.set_port(NumberOf(status["source_port"]));
  channel.set_applied(OffsetOf(status["relay_source_log_file"], status["exec_source_log_pos"]));
  channel.set_received(OffsetOf(status["source_log_file"], status["read_source_log_pos"]));
  const std::string& receives = status["replica_io_running"];
  const bool applies = status["replica_sql_running"] == "Yes";
  const std::string& code =
      status[IsOn(status["last_sql_errno"]) ? "last_sql_errno" : "last_io_errno"];
  const std::string cause = IsOn(code) ? " by error " + code : "";
  if (!applies || receives == "No") {
    channel.set_hindrance("has its replication stopped" + cause);
  } else if (receives != "Yes") {
    channel.set_hindrance(cause.empty() ? "is not connected to its upstream"
                                        : "is kept from its upstream" + cause);
  }
  channel.set_switched_off(!applies && receives == "No");
  *channel.mutable_applier() = ApplierOf(status, with_values);
  return channel;
}

}  // namespace reckon::mysql
