#include "client/diff/catalog_sources.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/base/text.h"
#include "common/catalog/exclusion.h"
#include "common/source/engine.h"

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

// Between engines, a column's name in another style is a matter of custom. Between two databases of
// one engine it is a difference in their definitions.
Rules RulesOf(DatabasePair& databases, const TableTask& task, const DiffOptions& options) {
  Rules rules = task.settings.rules;
  if (!options.definitions || &EngineOf(options.urls[kSource]) == &EngineOf(options.urls[kTarget]))
    return rules;
  const TablePlans plans = databases.Plan(task);
  if (!plans[kSource].ok() || !plans[kTarget].ok()) return rules;
  for (const NamePair& names :
       RestyledColumns(plans[kSource]->layout.table(), plans[kTarget]->layout.table(), rules)) {
    const bool excludes_targets =
        std::ranges::count(rules.exclude, FoldCase(names.target), FoldCase) > 0;
    if (excludes_targets) rules.exclude.push_back(names.source);
    rules.renames[names.target] = names.source;
  }
  return rules;
}

}  // namespace

CatalogSources CatalogSourcesOf(DatabasePair& databases, std::span<const TableTask> tasks,
                                const DiffOptions& options) {
  CatalogSources sources;
  std::array scopes = {ScopeOf(options, kSource), ScopeOf(options, kTarget)};
  std::map<std::string, Rules> rules = {{"", {}}};
  for (const TableTask& task : tasks) {
    if (!task.tables[kSource].ok() || !task.tables[kTarget].ok()) continue;
    rules[sources.labels.emplace_back(ValidUtf8(task.label))] = RulesOf(databases, task, options);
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
