#include "common/source/mysql/definitions/catalog_reader.h"

#include "common/base/text.h"
#include "common/source/mysql/definitions/readers.h"
#include "common/source/mysql/grants.h"
#include "common/source/mysql/status_rows.h"

namespace reckon::mysql {
namespace {

class MysqlCatalogReader final : public CatalogReader {
 public:
  explicit MysqlCatalogReader(ConnectionLender run) : run_(std::move(run)) {}

  std::string dialect() const override { return "mysql"; }

  absl::Status ReadDefinitions(const CatalogScope& scope, v1::Catalog& catalog,
                               const std::stop_token& stop) override {
    catalog.add_left_out("privileges, definers, SQL modes, comments and storage settings");
    return run_(stop, [&](Connection& connection) {
      RETURN_IF_ERROR(connection.Query("SET sql_quote_show_create = 1").status());
      for (const TableName& table : scope.tables) {
        if (table.is_user_table)
          RETURN_IF_ERROR(ReadTableDefinition(connection, scope, table, catalog));
      }
      return ReadObjects(connection, scope, catalog);
    });
  }

  absl::Status ReadSequences(const CatalogScope& scope, v1::Catalog& catalog,
                             const std::stop_token& stop) override {
    catalog.add_left_out("AUTO_INCREMENT counters, which follow the keys by themselves");
    return run_(stop, [&](Connection& connection) {
      return ReadSequenceStates(connection, scope, catalog);
    });
  }

  absl::Status ReadReplication(const CatalogScope& scope, v1::Catalog& catalog,
                               const std::stop_token& stop) override {
    return run_(stop,
                [&](Connection& connection) { return ReadFilters(connection, scope, catalog); });
  }

  std::string MoveSql(const v1::SequenceState& sequence, int64_t value) const override {
    return fmt::format("SELECT 1 FROM DUAL WHERE SETVAL({}, {}) IS NOT NULL", sequence.sql_name(),
                       value);
  }

 private:
  ConnectionLender run_;
};

}  // namespace

absl::StatusOr<std::string> DescribeLack(Connection& connection, std::string_view what,
                                         std::string_view privilege, std::string on) {
  ASSIGN_OR_RETURN(const auto who, connection.Query("SELECT CURRENT_USER(), DATABASE()"));
  if (on.empty()) on = Identifier(who[0][1]) + ".*";
  std::string grant = Grant(fmt::format("{} ON {}", privilege, on), who[0][0]);
  grant.pop_back();
  return ValidUtf8(fmt::format("the user may not see {}; to fix that: {}", what, grant));
}

absl::StatusOr<std::vector<std::string>> ListOfKind(Connection& connection, std::string_view kind,
                                                    v1::Catalog& catalog) {
  if (kind == kind::kSequence && !connection.is_mariadb()) return std::vector<std::string>();
  ASSIGN_OR_RETURN(const bool reads_all, IsGranted(connection, "SELECT", "*"));
  ASSIGN_OR_RETURN(const bool sees_all, reads_all ? true : IsGranted(connection, "SHOW VIEW", "*"));
  if (!sees_all) {
    ASSIGN_OR_RETURN(const std::string why,
                     DescribeLack(connection, fmt::format("all {}s", kind), "SELECT"));
    AddHidden(kind, "", why, catalog);
  }
  ASSIGN_OR_RETURN(const auto rows, connection.Query("SHOW FULL TABLES"));
  std::vector<std::string> names;
  for (const Connection::TextRow& row : rows) {
    if (FoldCase(row[1]) == kind) names.push_back(row[0]);
  }
  return names;
}

std::unique_ptr<CatalogReader> MakeCatalogReader(ConnectionLender run) {
  return std::make_unique<MysqlCatalogReader>(std::move(run));
}

}  // namespace reckon::mysql
