#include "server/dataset/dataset_catalog.h"

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/catalog/exclusion.h"
#include "common/catalog/inspection.h"

namespace reckon {
namespace {

// Names the views of a whole scope, whose rows no pattern takes in.
absl::Status NoteDerived(const CatalogScope& scope, Database& database, v1::Catalog& catalog,
                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<TableName> tables, database.ListTables(stop));
  std::set<std::string> derived;
  for (const TableName& table : tables) {
    const bool is_covered =
        scope.schemas.empty() || std::ranges::count(scope.schemas, table.schema) > 0;
    if (is_covered && !table.is_user_table && !table.is_partition &&
        !scope.Has(table.schema, table.name))
      derived.insert(ValidUtf8(table.label()));
  }
  if (!derived.empty()) catalog.add_left_out(NameSome(kRowsOfDerived, derived));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Catalog> ReadDatasetCatalog(const DatasetTables& dataset,
                                               const v1::ReadCatalogRequest& request,
                                               Database& database, const std::stop_token& stop) {
  CatalogScope scope = ScopeOfPatterns(dataset.tables);
  scope.is_whole = scope.is_whole && !request.tables_only();
  ASSIGN_OR_RETURN(const DatasetMembers members, DatasetMembers::List(dataset, database, stop));
  scope.tables = members.tables();
  const auto rules_of = [&](const std::string& label) -> const Rules& {
    return dataset.SpecFor(label).rules;
  };
  const CatalogParts parts{request.definitions(), request.sequences(), request.replication()};
  ASSIGN_OR_RETURN(v1::Catalog catalog, ReadCatalog(database, scope, parts, rules_of, stop));
  ExcludeObjects(dataset.exclude_tables, catalog);
  if (scope.is_whole && parts.replication)
    RETURN_IF_ERROR(NoteDerived(scope, database, catalog, stop));
  return catalog;
}

}  // namespace reckon
