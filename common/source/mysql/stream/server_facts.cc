#include "common/source/mysql/stream/server_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/clock.h"
#include "common/source/mysql/position.h"

namespace reckon::mysql {
namespace {

constexpr unsigned long kOldestMysql = 80018;
constexpr unsigned long kRenamedVariablesSince = 80026;
// Shorter than the pause between two rounds of checks, and longer than a round over many tables.
constexpr absl::Duration kSetupLifetime = absl::Milliseconds(500);

// Each counts its statements as they start, whether or not they are logged.
constexpr const char* kDefinitionCounters =
    "'Com_alter_table', 'Com_create_table', 'Com_drop_table', 'Com_rename_table', 'Com_truncate', "
    "'Com_create_index', 'Com_drop_index', 'Com_drop_db', 'Com_optimize', 'Com_repair'";

constexpr const char* kRunningDefinitionsQuery = R"(
  SELECT 1 FROM information_schema.processlist
  WHERE id <> CONNECTION_ID()
    AND LOWER(info) REGEXP '\\b(alter|create|drop|rename|truncate|optimize|repair)\\b' LIMIT 1)";

// Something that keeps the performance schema from counting every write.
struct Blindness {
  const char* condition;
  const char* problem;
  const char* fix;
  bool only_on_mysql = false;
};

constexpr auto kBlindnesses = std::to_array<Blindness>({
    {"EXISTS (SELECT 1 FROM performance_schema.setup_consumers "
     "WHERE name = 'global_instrumentation' AND enabled = 'NO')",
     "the performance schema's global instrumentation is off",
     "UPDATE performance_schema.setup_consumers SET enabled = 'YES' "
     "WHERE name = 'global_instrumentation';"},
    {"EXISTS (SELECT 1 FROM performance_schema.setup_instruments "
     "WHERE name LIKE 'wait/%/table/sql/handler' AND enabled = 'NO')",
     "the performance schema does not count writes to tables",
     "UPDATE performance_schema.setup_instruments SET enabled = 'YES' "
     "WHERE name LIKE 'wait/%/table/sql/handler';"},
    {"EXISTS (SELECT 1 FROM performance_schema.setup_instruments "
     "WHERE name = 'wait/lock/metadata/sql/mdl' AND enabled = 'NO')",
     "the performance schema does not show metadata locks",
     "UPDATE performance_schema.setup_instruments SET enabled = 'YES' "
     "WHERE name = 'wait/lock/metadata/sql/mdl';",
     /*only_on_mysql=*/true},
    {"EXISTS (SELECT 1 FROM performance_schema.setup_actors WHERE enabled = 'NO') OR NOT EXISTS "
     "(SELECT 1 FROM performance_schema.setup_actors WHERE host = '%' AND user = '%')",
     "the performance schema does not count the writes of every user",
     "TRUNCATE performance_schema.setup_actors; INSERT INTO performance_schema.setup_actors "
     "(host, user, role) VALUES ('%', '%', '%');"},
    {"EXISTS (SELECT 1 FROM performance_schema.threads "
     "WHERE instrumented = 'NO' AND processlist_id IS NOT NULL)",
     "the performance schema does not count the writes of every session",
     "UPDATE performance_schema.threads SET instrumented = 'YES';"},
});

// The names of the status variables that count what the performance schema had no room for.
constexpr const char* kLossCounters =
    "'Performance_schema_table_handles_lost', 'Performance_schema_table_instances_lost', "
    "'Performance_schema_index_stat_lost', 'Performance_schema_thread_instances_lost', "
    "'Performance_schema_metadata_lock_lost'";

absl::Status AddCounters(Session& session, ServerFacts& facts) {
  ASSIGN_OR_RETURN(const auto counters,
                   session.connection.Query(fmt::format(
                       "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_reset', {}, {})",
                       kDefinitionCounters, kLossCounters)));
  facts.history = session.server;
  for (const Connection::TextRow& counter : counters) {
    const std::string& name = counter[0];
    if (name == "Com_reset") {
      // Nothing else shows that the log was reset and has grown again.
      facts.history += ' ' + counter[1];
    } else if (name.starts_with("Com_")) {
      facts.definitions_mark += ' ' + counter[1];
    } else if (counter[1] != "0") {
      facts.obstacles.push_back(
          {fmt::format("the performance schema has run out of room, as {} shows", name),
           "raise the matching performance_schema_max setting, and restart the server"});
    }
  }
  return absl::OkStatus();
}

absl::Status AddMissingGrants(Connection& connection, std::vector<Obstacle>& obstacles) {
  // This also shows what the user has through its roles.
  ASSIGN_OR_RETURN(const auto grants, connection.Query("SHOW GRANTS"));
  std::string held;
  for (const Connection::TextRow& grant : grants) {
    const size_t end = grant[0].find(" ON *.* TO ");
    if (end != std::string::npos) held += grant[0].substr(0, end) + ",";
  }
  const char* const monitor = connection.is_mariadb() ? "BINLOG MONITOR" : "REPLICATION CLIENT";
  for (const auto& [privilege, purpose] :
       {std::pair("REPLICATION SLAVE", "read the binary log"),
        {monitor, "see where the binary log ends"},
        {"PROCESS", "see InnoDB's tables and open transactions"}}) {
    if (held.find(fmt::format(" {},", privilege)) != std::string::npos ||
        held.find(" ALL PRIVILEGES,") != std::string::npos)
      continue;
    ASSIGN_OR_RETURN(std::string fix, GrantSql(connection, fmt::format("{} ON *.*", privilege)));
    obstacles.push_back({fmt::format("the user may not {}", purpose), std::move(fix)});
  }
  return absl::OkStatus();
}

absl::Status AddSettings(Connection& connection, ServerSetup& setup) {
  enum Field { kLogs, kFormat, kCounts, kLogsReplicated };
  const char* const log_replicated =
      connection.IsMysqlSince(kRenamedVariablesSince) ? "log_replica_updates" : "log_slave_updates";
  ASSIGN_OR_RETURN(
      const auto rows,
      connection.Query(fmt::format(
          "SELECT @@log_bin, @@global.binlog_format, @@performance_schema, @@{}", log_replicated)));
  const Connection::TextRow& settings = rows.at(0);
  ASSIGN_OR_RETURN(const v1::Position position, ReadPosition(connection));
  const bool has_channel =
      position.applier_runs() || !std::ranges::all_of(position.channels(), [](const auto& each) {
        return each.switched_off();
      });
  setup.is_replica = has_channel || (position.has_group() && !position.group().primary());

  const auto need = [&](bool holds, std::string problem, std::string_view setting) {
    if (holds) return;
    setup.obstacles.push_back(
        {std::move(problem),
         fmt::format("set {} in the server's configuration, and restart it", setting)});
  };
  need(settings[kLogs] == "1", "the server keeps no binary log", "log_bin");
  if (settings[kFormat] != "ROW") {
    setup.obstacles.push_back(
        {fmt::format("binlog_format is {}, so the binary log does not name the rows that change",
                     settings[kFormat]),
         "SET GLOBAL binlog_format = 'ROW'; -- and set it in the server's configuration too"});
  }
  need(settings[kCounts] == "1",
       "the performance schema is off, so nothing shows that the binary log has every write",
       "performance_schema = ON");
  need(!(has_channel || position.has_group()) || settings[kLogsReplicated] == "1",
       "the server is a replica, and does not log the writes that it replicates",
       fmt::format("{} = ON", log_replicated));
  return absl::OkStatus();
}

absl::Status AddBlindnesses(Connection& connection, std::vector<Obstacle>& obstacles) {
  std::vector<const char*> conditions;
  for (const Blindness& each : kBlindnesses)
    conditions.push_back(each.only_on_mysql && connection.is_mariadb() ? "0" : each.condition);
  const auto found = connection.Query(fmt::format("SELECT {}", fmt::join(conditions, ", ")));
  if (!found.ok() && ReasonOf(found.status()) == Reason::kAccessDenied) {
    ASSIGN_OR_RETURN(std::string fix, GrantSql(connection, "SELECT ON performance_schema.*"));
    obstacles.push_back({"the user may not read the performance schema", std::move(fix)});
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(found.status());
  // A performance schema that is off has empty tables, and is an obstacle of its own.
  if (!obstacles.empty()) return absl::OkStatus();
  for (size_t i = 0; i < kBlindnesses.size(); ++i) {
    if (found->at(0)[i] != "0") obstacles.push_back({kBlindnesses[i].problem, kBlindnesses[i].fix});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ServerFacts> ReadServerFacts(Session& session) {
  Connection& connection = session.connection;
  ServerFacts facts;
  if (!connection.is_mariadb() && !connection.IsMysqlSince(kOldestMysql)) {
    facts.obstacles.push_back({"following needs MySQL 8.0.18 or later"});
    return facts;
  }
  if (SteadyNow() - session.setup.read_at >= kSetupLifetime) {
    ServerSetup setup{.read_at = SteadyNow()};
    RETURN_IF_ERROR(AddSettings(connection, setup));
    RETURN_IF_ERROR(AddMissingGrants(connection, setup.obstacles));
    session.setup = std::move(setup);
  }
  facts.obstacles = session.setup.obstacles;
  facts.is_replica = session.setup.is_replica;
  RETURN_IF_ERROR(AddBlindnesses(connection, facts.obstacles));
  RETURN_IF_ERROR(AddCounters(session, facts));
  return facts;
}

absl::StatusOr<std::string> ReadHistory(Session& session) {
  ServerFacts facts;
  RETURN_IF_ERROR(AddCounters(session, facts));
  return facts.history;
}

absl::StatusOr<bool> MayBeChangingDefinitions(Connection& connection) {
  const auto running = connection.Query(kRunningDefinitionsQuery);
  // The server may refuse to search a statement that holds binary data.
  if (!running.ok() && ReasonOf(running.status()) == Reason::kDatabaseError) return true;
  RETURN_IF_ERROR(running.status());
  return !running->empty();
}

absl::StatusOr<std::string> GrantSql(Connection& connection, std::string_view privileges) {
  ASSIGN_OR_RETURN(const auto rows, connection.Query("SELECT CURRENT_USER()"));
  const std::string& account = rows.at(0).at(0);
  const size_t at = account.rfind('@');
  return fmt::format("GRANT {} TO {}@{};", privileges, Identifier(account.substr(0, at)),
                     Identifier(account.substr(at + 1)));
}

}  // namespace reckon::mysql
