#include "common/source/mysql/stream/table_catalog.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/log_reader.h"
#include "common/source/mysql/stream/server_facts.h"

namespace reckon::mysql {
namespace {

// A file's time may trail the clock a little.
constexpr absl::Duration kDefinitionTick = absl::Milliseconds(1050);

constexpr std::string_view kTableQuery = R"(
  SELECT engine, create_time, TIMESTAMPDIFF(MICROSECOND, create_time, NOW(6))
  FROM information_schema.tables WHERE {})";

// A partition's name goes on after a #. MySQL also counts instant changes of columns here.
constexpr std::string_view kInnodbQuery = R"(
  SELECT * FROM information_schema.{0} WHERE name LIKE {1} OR name LIKE CONCAT({1}, '#%')
  ORDER BY table_id)";

// The most specific rule counts.
constexpr std::string_view kIsCountedQuery = R"(
  SELECT enabled FROM performance_schema.setup_objects
  WHERE object_type = 'TABLE' AND (object_schema, object_name) IN (({0}, {1}), ({0}, '%'), ('%', '%'))
  ORDER BY object_schema = '%', object_name = '%', enabled = 'YES' LIMIT 1)";

absl::Status AddTable(Connection& connection, const QualifiedName& table, TableCatalog& catalog) {
  enum Field { kEngine, kDefinedAt, kAgeMicros };
  ASSIGN_OR_RETURN(const std::string definition, ReadDefinition(connection, table.sql()));
  ASSIGN_OR_RETURN(const auto facts, connection.Query(fmt::format(kTableQuery, IsTableSql(table))));
  if (definition.empty() || facts.empty()) {
    catalog.obstacles.push_back({"it is a view, and the binary log has only the rows of tables"});
    return absl::OkStatus();
  }
  const std::string pattern =
      InnodbNamePattern(table.database) + '/' + InnodbNamePattern(table.name);
  ASSIGN_OR_RETURN(
      const auto parts,
      connection.Query(fmt::format(kInnodbQuery,
                                   connection.is_mariadb() ? "innodb_sys_tables" : "innodb_tables",
                                   Literal(pattern))));
  if (facts[0][kEngine] != "InnoDB" || parts.empty()) {
    catalog.obstacles.push_back(
        {fmt::format("only InnoDB shows an unlogged TRUNCATE, and it does not list {}",
                     Inert(table.sql())),
         fmt::format("ALTER TABLE {} ENGINE = InnoDB;", Inert(table.sql()))});
  }
  catalog.mark += definition + facts[0][kDefinedAt];
  for (const Connection::TextRow& part : parts)
    catalog.mark += fmt::format("\n{}", fmt::join(part, " "));
  const auto age = ParseWhole<uint32_t>(facts[0][kAgeMicros]);
  if (age && connection.is_mariadb())
    catalog.blind_for = std::max(catalog.blind_for, kDefinitionTick - absl::Microseconds(*age));
  return absl::OkStatus();
}

bool IsListed(const std::string& list, const std::string& database) {
  return ("," + list + ",").find("," + database + ",") != std::string::npos;
}

}  // namespace

std::string InnodbNamePattern(std::string_view name) {
  std::string pattern;
  for (const char byte : name) {
    if (absl::ascii_isalnum(byte) || byte == '_') {
      pattern += byte == '_' ? "\\_" : std::string(1, byte);
    } else if (absl::ascii_isascii(byte)) {
      pattern += fmt::format("@{:04x}", byte);
    } else if ((byte & 0xC0) == 0xC0) {
      // Any other character becomes an @ and two or four letters.
      pattern += "@__%";
    }
  }
  return pattern;
}

absl::StatusOr<TableCatalog> ReadTableCatalog(Connection& connection, const QualifiedName& table) {
  TableCatalog catalog;
  RETURN_IF_ERROR(AddTable(connection, table, catalog));
  if (!catalog.obstacles.empty()) return catalog;
  auto ancestors = ListCascadingAncestors(connection, table);
  const Reason reason = ancestors.ok() ? Reason::kInternal : ReasonOf(ancestors.status());
  if (reason == Reason::kAccessDenied || reason == Reason::kTableMissing) {
    catalog.obstacles.push_back(
        {"a table whose writes cascade into it cannot be read: " + MessageOf(ancestors.status()),
         reason == Reason::kAccessDenied ? "grant the user SELECT on that table" : ""});
    return catalog;
  }
  ASSIGN_OR_RETURN(catalog.ancestors, std::move(ancestors));
  for (const CascadingParent& parent : catalog.ancestors)
    RETURN_IF_ERROR(AddTable(connection, parent.name, catalog));
  return catalog;
}

absl::StatusOr<std::vector<Obstacle>> FindExclusions(Connection& connection,
                                                     std::span<const QualifiedName> tables) {
  ASSIGN_OR_RETURN(const LogStatus log, ReadLogStatus(connection));
  std::vector<Obstacle> obstacles;
  for (const QualifiedName& table : tables) {
    if (log.logged_databases.empty() ? IsListed(log.ignored_databases, table.database)
                                     : !IsListed(log.logged_databases, table.database)) {
      obstacles.push_back(
          {fmt::format("the binary log leaves out the database {}", Quoted(table.database)),
           "change binlog_do_db or binlog_ignore_db in the server's configuration, and restart "
           "it"});
    }
    ASSIGN_OR_RETURN(const auto rule,
                     connection.Query(fmt::format(kIsCountedQuery, Literal(table.database),
                                                  Literal(table.name))));
    if (rule.empty() || rule[0][0] != "YES") {
      obstacles.push_back(
          {fmt::format("the performance schema does not count writes to {}", Inert(table.sql())),
           "enable the table in performance_schema.setup_objects"});
    }
  }
  return obstacles;
}

}  // namespace reckon::mysql
