#include "common/source/mysql/position.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/links/gtids.h"
#include "common/source/mysql/channel_status.h"

namespace reckon::mysql {
namespace {

// The versions of MySQL that renamed these variables, and that statement.
constexpr unsigned long kRenamedVariablesSince = 80026;
constexpr unsigned long kSaysBinaryLogSince = 80200;

// Without a binary log, these are the only sign of writes. Reckon's reads move none of them.
constexpr const char* kWriteCounters =
    "'Com_commit', 'Com_xa_commit', 'Com_insert', 'Com_insert_select', 'Com_update', "
    "'Com_update_multi', 'Com_delete', 'Com_delete_multi', 'Com_replace', 'Com_replace_select', "
    "'Com_load', 'Com_truncate', 'Com_alter_table', 'Com_rename_table', 'wsrep_last_committed'";

constexpr const char* kRoleCounters =
    "'Com_change_master', 'Com_change_replication_source', 'Slaves_running', 'Slaves_connected', "
    "'wsrep_cluster_state_uuid', 'wsrep_gcomm_uuid'";

constexpr const char* kGroupVariablesQuery = R"(
  SHOW GLOBAL VARIABLES WHERE Variable_name IN (
    'group_replication_group_name', 'group_replication_single_primary_mode'))";

constexpr const char* kMemberQuery = R"(
  SELECT member_role FROM performance_schema.replication_group_members
  WHERE member_id = @@server_uuid AND member_state IN ('ONLINE', 'RECOVERING'))";

// For a query whose rows are each a name and a value.
absl::StatusOr<Facts> ReadPairs(Connection& connection, const std::string& sql) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query(sql));
  Facts facts;
  for (const Connection::TextRow& row : rows) facts[absl::AsciiStrToLower(row[0])] = row[1];
  return facts;
}

absl::StatusOr<Facts> ReadServer(Connection& connection) {
  ASSIGN_OR_RETURN(
      std::vector<Facts> rows,
      ReadRows(
          connection,
          "SELECT @@server_id AS id, @@log_bin AS logs, @@read_only AS read_only, @@port AS port, "
          "CURRENT_USER() AS account, " +
              std::string(connection.is_mariadb()
                              ? "@@server_id AS log, @@gtid_binlog_pos AS logged, "
                                "@@gtid_slave_pos AS applied, @@gtid_binlog_state AS earlier, "
                                "@@slave_parallel_threads AS parallel, 'ON' AS gtids"
                              : "@@server_uuid AS log, @@global.gtid_executed AS logged, "
                                "@@global.gtid_executed AS applied, @@gtid_mode AS gtids")));
  ASSIGN_OR_RETURN(
      Facts counters,
      ReadPairs(connection, fmt::format("SHOW GLOBAL STATUS WHERE Variable_name IN ({}, {})",
                                        kWriteCounters, kRoleCounters)));
  Facts& server = rows.at(0);
  std::string mark = server["logged"] + ' ' + server["applied"];
  for (const auto& [name, value] : counters) {
    if (!name.starts_with("slaves_")) mark += ' ' + value;
  }
  server.merge(counters);
  server["mark"] = mark;
  return server;
}

void AddGtids(Facts& server, v1::Position& position) {
  // In any other mode, some transactions have no GTID.
  if (server["gtids"] != "ON") return;
  for (const auto& stream : ParseGtids(server["logged"])) *position.add_streams() = stream;
  for (const auto& stream : ParseGtids(server["earlier"])) *position.add_earlier_streams() = stream;
  for (const auto& stream : ParseGtids(server["applied"])) {
    if (stream.writer() != position.log()) *position.add_applied_streams() = stream;
  }
}

bool HasParallelDomains(Facts& server, const v1::Position& position) {
  return IsOn(server["parallel"]) && position.applied_streams_size() > 1;
}

// AddChannels() and AddGroup() return false if the user may not see it.
absl::StatusOr<bool> AddChannels(Connection& connection, Facts& server, v1::Position& position) {
  ASSIGN_OR_RETURN(auto rows, UnlessDenied(ReadChannelStatus(connection)));
  if (!rows) return false;
  const auto goes_by_offset = [](Facts& status) { return status["using_gtid"] == "No"; };
  for (Facts& status : *rows) {
    v1::Position::Channel& channel = *position.add_channels() =
        ChannelOf(status, /*with_values=*/false);
    // MariaDB applies domains out of order, and then gives the offset of the one that leads.
    if (HasParallelDomains(server, position) && !goes_by_offset(status)) channel.clear_applied();
  }
  // Each time that such a channel connects, MariaDB sets gtid_slave_pos to the GTID that it has
  // received, however much of that still waits in the relay log.
  if (std::ranges::any_of(*rows, goes_by_offset)) position.clear_applied_streams();
  return true;
}

absl::StatusOr<bool> MayReorder(Connection& connection, Facts& server,
                                const v1::Position& position) {
  if (position.channels_size() + (position.has_group() ? 1 : 0) > 1) return true;
  if (position.channels().empty()) return false;
  if (connection.is_mariadb()) return HasParallelDomains(server, position);
  const bool is_new = connection.IsMysqlSince(kRenamedVariablesSince);
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query(fmt::format(
                       "SELECT @@{0}_parallel_workers > 1 AND NOT @@{0}_preserve_commit_order",
                       is_new ? "replica" : "slave")));
  return IsOn(rows.at(0).at(0));
}

absl::StatusOr<bool> AddGroup(Connection& connection, Facts& server, v1::Position& position) {
  if (const std::string& cluster = server["wsrep_cluster_state_uuid"];
      cluster.find_first_not_of("0-") != std::string::npos) {
    v1::Position::Group& group = *position.mutable_group();
    group.set_name(cluster);
    group.set_member(server["wsrep_gcomm_uuid"]);
    group.set_primary(true);
    group.set_many_primaries(true);
    group.set_applied(ParseCount(server["wsrep_last_committed"]).value_or(0));
  }
  // Group replication needs MySQL's GTIDs.
  if (connection.is_mariadb() || server["gtids"] != "ON") return true;
  ASSIGN_OR_RETURN(Facts settings, ReadPairs(connection, kGroupVariablesQuery));
  if (settings["group_replication_group_name"].empty()) return true;
  ASSIGN_OR_RETURN(const auto member, UnlessDenied(connection.Query(kMemberQuery)));
  if (!member) return false;
  v1::Position::Group& group = *position.mutable_group();
  group.set_name(settings["group_replication_group_name"]);
  group.set_member(position.log());
  group.set_offline(member->empty());
  group.set_primary(!member->empty() && member->front()[0] == "PRIMARY");
  group.set_many_primaries(!IsOn(settings["group_replication_single_primary_mode"]));
  return true;
}

absl::Status AddLog(Connection& connection, v1::Position& position) {
  ASSIGN_OR_RETURN(const auto end,
                   UnlessDenied(connection.Query(connection.IsMysqlSince(kSaysBinaryLogSince)
                                                     ? "SHOW BINARY LOG STATUS"
                                                     : "SHOW MASTER STATUS")));
  if (end && !end->empty()) position.set_offset(OffsetOf(end->front()[0], end->front()[1]));
  if (connection.is_mariadb()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const auto replicas,
      UnlessDenied(connection.Query(
          connection.IsMysqlSince(kSaysReplicaSince) ? "SHOW REPLICAS" : "SHOW SLAVE HOSTS")));
  if (replicas) position.set_has_replicas(!replicas->empty());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Position> ReadPosition(Connection& connection) {
  ASSIGN_OR_RETURN(Facts server, ReadServer(connection));
  v1::Position position;
  position.set_engine(v1::Position::ENGINE_MYSQL);
  position.set_write_mark(server["mark"]);
  position.set_log(server["log"]);
  position.set_server_id(NumberOf(server["id"]));
  position.set_port(NumberOf(server["port"]));
  if (connection.is_mariadb() || !IsOn(server["logs"]))
    position.set_has_replicas(IsOn(server["slaves_connected"]));
  AddGtids(server, position);
  ASSIGN_OR_RETURN(const bool shows_channels, AddChannels(connection, server, position));
  ASSIGN_OR_RETURN(const bool shows_group, AddGroup(connection, server, position));
  if (IsOn(server["logs"])) RETURN_IF_ERROR(AddLog(connection, position));
  ASSIGN_OR_RETURN(const bool may_reorder, MayReorder(connection, server, position));
  position.set_may_reorder(may_reorder);
  position.set_can_feed(IsOn(server["logs"]) || position.has_group());

  std::string grants;
  if (!shows_channels) {
    grants = Grant(connection.is_mariadb() ? "SLAVE MONITOR, BINLOG MONITOR ON *.*"
                                           : "REPLICATION CLIENT ON *.*",
                   server["account"]);
  }
  if (!shows_group) {
    grants += (grants.empty() ? "" : " ") +
              Grant("SELECT ON performance_schema.replication_group_members", server["account"]);
  }
  position.set_missing_grant(grants);
  const bool is_read_only = IsOn(server["read_only"]);
  position.set_applier_runs(IsOn(server["slaves_running"]));
  position.set_looks_like_replica(is_read_only || position.applier_runs() ||
                                  IsOn(server["com_change_master"]) ||
                                  IsOn(server["com_change_replication_source"]));
  position.set_standby(is_read_only &&
                       (!position.channels().empty() || position.has_group() || !grants.empty()));
  return position;
}

absl::StatusOr<std::string> ReadWriteMark(Connection& connection) {
  ASSIGN_OR_RETURN(Facts server, ReadServer(connection));
  return server["mark"];
}

}  // namespace reckon::mysql
