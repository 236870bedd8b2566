#include "common/source/mysql/stream/table_catalog.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <utility>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/log_reader.h"

namespace reckon::mysql {
namespace {

// A file's time may trail the clock a little.
constexpr absl::Duration kDefinitionTick = absl::Milliseconds(1050);

constexpr std::string_view kTableQuery = R"(
  SELECT engine, create_time, TIMESTAMPDIFF(MICROSECOND, create_time, NOW(6))
  FROM information_schema.tables WHERE {})";

constexpr const char* kCountingRulesQuery = R"(
  SELECT object_schema, object_name, enabled FROM performance_schema.setup_objects
  WHERE object_type = 'TABLE')";

// Each row has the table's id, and then a name like database/table#partition. MySQL also counts
// instant changes of columns here.
absl::StatusOr<std::vector<Connection::TextRow>> ListInnodbTables(Connection& connection,
                                                                  const std::string& pattern) {
  return connection.Query(fmt::format(
      "SELECT * FROM information_schema.{0} WHERE name LIKE {1} OR name LIKE CONCAT({1}, '#%') "
      "ORDER BY table_id",
      connection.is_mariadb() ? "innodb_sys_tables" : "innodb_tables", Literal(pattern)));
}

std::string LineOf(const Connection::TextRow& part) {
  return fmt::format("\n{}", fmt::join(part, " "));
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

absl::StatusOr<std::shared_ptr<const InnodbListing>> InnodbListings::Recall(
    Connection& connection, const std::string& database, const std::string& mark) {
  if (absl::MutexLock lock(&mutex_); mark == mark_ && settled_.contains(database))
    return settled_[database];
  // A statement moves the mark as it starts. If none is running after the mark was read, then all
  // that it counts have ended, and the catalog holds until it moves again.
  ASSIGN_OR_RETURN(const bool may_change, MayBeChangingDefinitions(connection));
  ASSIGN_OR_RETURN(const auto parts,
                   ListInnodbTables(connection, InnodbNamePattern(database) + "/%"));
  auto listing = std::make_shared<InnodbListing>(InnodbListing{.is_settled = !may_change});
  for (const Connection::TextRow& part : parts) {
    const std::string name = part[1].substr(part[1].find('/') + 1);
    listing->tables[absl::AsciiStrToLower(name.substr(0, name.find('#')))] += LineOf(part);
  }
  absl::MutexLock lock(&mutex_);
  if (std::exchange(mark_, mark) != mark) settled_.clear();
  if (listing->is_settled) settled_[database] = listing;
  return listing;
}

absl::StatusOr<CatalogSurvey> CatalogSurvey::Begin(Session& session, InnodbListings& listings) {
  CatalogSurvey survey(session.connection, listings);
  ASSIGN_OR_RETURN(survey.server_, ReadServerFacts(session));
  if (!survey.server_.obstacles.empty()) return survey;
  survey.mark_ = survey.server_.history + survey.server_.definitions_mark;
  ASSIGN_OR_RETURN(LogStatus log, ReadLogStatus(session.connection));
  survey.logged_databases_ = std::move(log.logged_databases);
  survey.ignored_databases_ = std::move(log.ignored_databases);
  ASSIGN_OR_RETURN(const auto rules, session.connection.Query(kCountingRulesQuery));
  for (const Connection::TextRow& rule : rules) {
    bool& is_counted =
        survey.is_counted_.try_emplace({FoldCase(rule[0]), FoldCase(rule[1])}, true).first->second;
    is_counted = is_counted && rule[2] == "YES";
  }
  return survey;
}

absl::StatusOr<std::string> CatalogSurvey::ReadInnodbLines(const QualifiedName& table,
                                                           TableCatalog& catalog) {
  std::shared_ptr<const InnodbListing>& listing = listed_[table.database];
  if (listing == nullptr) {
    ASSIGN_OR_RETURN(listing, listings_->Recall(*connection_, table.database, mark_));
  }
  catalog.is_settled = catalog.is_settled && listing->is_settled;
  std::string pattern = InnodbNamePattern(table.name);
  if (pattern.find('%') == std::string::npos) {
    std::erase(pattern, '\\');
    const auto found = listing->tables.find(absl::AsciiStrToLower(pattern));
    return found != listing->tables.end() ? found->second : "";
  }
  // Only the server knows how it spells this name.
  ASSIGN_OR_RETURN(
      const auto parts,
      ListInnodbTables(*connection_, InnodbNamePattern(table.database) + '/' + pattern));
  std::string lines;
  for (const Connection::TextRow& part : parts) lines += LineOf(part);
  return lines;
}

absl::Status CatalogSurvey::AddTable(const QualifiedName& table, TableCatalog& catalog) {
  enum Fact { kEngine, kDefinedAt, kAgeMicros };
  // This comes first, since it finds out whether the rest is settled.
  ASSIGN_OR_RETURN(const std::string parts, ReadInnodbLines(table, catalog));
  ASSIGN_OR_RETURN(const std::string definition, ReadDefinition(*connection_, table.sql()));
  ASSIGN_OR_RETURN(const auto facts,
                   connection_->Query(fmt::format(kTableQuery, IsTableSql(table))));
  if (definition.empty() || facts.empty()) {
    catalog.obstacles.push_back({"it is a view, and the binary log has only the rows of tables"});
    return absl::OkStatus();
  }
  if (facts[0][kEngine] != "InnoDB" || parts.empty()) {
    catalog.obstacles.push_back(
        {fmt::format("only InnoDB shows an unlogged TRUNCATE, and it does not list {}",
                     Inert(table.sql())),
         fmt::format("ALTER TABLE {} ENGINE = InnoDB;", Inert(table.sql()))});
  }
  catalog.mark += definition + facts[0][kDefinedAt] + parts;
  const auto age = ParseWhole<uint32_t>(facts[0][kAgeMicros]);
  if (age && connection_->is_mariadb())
    catalog.blind_for = std::max(catalog.blind_for, kDefinitionTick - absl::Microseconds(*age));
  return absl::OkStatus();
}

absl::StatusOr<TableCatalog> CatalogSurvey::ReadTableCatalog(const QualifiedName& table) {
  TableCatalog catalog;
  RETURN_IF_ERROR(AddTable(table, catalog));
  if (!catalog.obstacles.empty()) return catalog;
  auto ancestors = ListCascadingAncestors(*connection_, table);
  const Reason reason = ancestors.ok() ? Reason::kInternal : ReasonOf(ancestors.status());
  if (reason == Reason::kAccessDenied || reason == Reason::kTableMissing) {
    catalog.obstacles.push_back(
        {"a table whose writes cascade into it cannot be read: " + MessageOf(ancestors.status()),
         reason == Reason::kAccessDenied ? "grant the user SELECT on that table" : ""});
    return catalog;
  }
  ASSIGN_OR_RETURN(catalog.ancestors, std::move(ancestors));
  for (const CascadingParent& parent : catalog.ancestors)
    RETURN_IF_ERROR(AddTable(parent.name, catalog));
  return catalog;
}

// The most specific rule counts.
bool CatalogSurvey::IsCounted(const QualifiedName& table) const {
  const std::string database = FoldCase(table.database);
  for (const QualifiedName& rule :
       {QualifiedName{database, FoldCase(table.name)}, {database, "%"}, {"%", "%"}}) {
    if (const auto found = is_counted_.find(rule); found != is_counted_.end()) return found->second;
  }
  return false;
}

std::vector<Obstacle> CatalogSurvey::FindExclusions(std::span<const QualifiedName> tables) const {
  std::vector<Obstacle> obstacles;
  for (const QualifiedName& table : tables) {
    if (logged_databases_.empty() ? IsListed(ignored_databases_, table.database)
                                  : !IsListed(logged_databases_, table.database)) {
      obstacles.push_back(
          {fmt::format("the binary log leaves out the database {}", Quoted(table.database)),
           "change binlog_do_db or binlog_ignore_db in the server's configuration, and restart "
           "it"});
    }
    if (!IsCounted(table)) {
      obstacles.push_back(
          {fmt::format("the performance schema does not count writes to {}", Inert(table.sql())),
           "enable the table in performance_schema.setup_objects"});
    }
  }
  return obstacles;
}

}  // namespace reckon::mysql
