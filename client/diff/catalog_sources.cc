#include "client/diff/catalog_sources.h"

#include <array>
#include <map>

#include "common/base/text.h"
#include "common/catalog/exclusion.h"

namespace reckon {
namespace {

CatalogScope ScopeOf(const DiffOptions& options, Role role) {
  // One table that stands against a query says nothing of the rest of its database.
  if (!options.settings.readings[kSource].query.empty() ||
      !options.settings.readings[kTarget].query.empty())
    return {};
  CatalogScope scope =
      options.tables.empty() ? CatalogScope{.is_whole = true} : ScopeOfPatterns(options.tables);
  if (!options.schemas.empty()) scope.schemas.clear();
  for (const std::string& pair : options.schemas) {
    const size_t equals = pair.find('=');
    scope.schemas.push_back(role == kSource ? pair.substr(0, equals) : pair.substr(equals + 1));
  }
  return scope;
}

}  // namespace

CatalogSources CatalogSourcesOf(DatabasePair& databases, std::span<const TableTask> tasks,
                                const DiffOptions& options) {
  CatalogSources sources;
  std::array scopes = {ScopeOf(options, kSource), ScopeOf(options, kTarget)};
  std::map<std::string, Rules> rules = {{"", {}}};
  for (const TableTask& task : tasks) {
    if (!task.tables[kSource].ok() || !task.tables[kTarget].ok()) continue;
    rules[sources.labels.emplace_back(ValidUtf8(task.label))] = task.settings.rules;
    for (const Role role : {kSource, kTarget})
      scopes[role].tables.emplace_back(*task.tables[role]).alias = task.label;
  }
  sources.read = [&databases, scopes, rules, excluded = options.excluded_tables](
                     Role role, const CatalogParts& parts) -> absl::StatusOr<v1::Catalog> {
    const auto rules_of = [&](const std::string& label) -> const Rules& {
      return rules.at(rules.contains(label) ? label : "");
    };
    ASSIGN_OR_RETURN(const auto database,
                     Within(NameOf(role), databases.database(role).Borrow(databases.stop())));
    ASSIGN_OR_RETURN(v1::Catalog catalog,
                     Within(NameOf(role), ReadCatalog(*database, scopes[role], parts, rules_of,
                                                      databases.stop())));
    ExcludeObjects(excluded, catalog);
    return catalog;
  };
  sources.await_target = [&databases, wait_policy = options.settings.wait_policy] {
    return databases.AwaitSchema(wait_policy);
  };
  return sources;
}

}  // namespace reckon
