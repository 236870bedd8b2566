#include "common/catalog/reading.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/catalog/findings.h"
#include "common/catalog/keep_if.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
// From a side's own label for a table to the one in the report.
using Labels = std::map<std::string, std::string>;

void Rename(const Rules& rules, std::string& column) {
  for (const auto& [from, to] : rules.renames) {
    if (FoldCase(from) != FoldCase(column)) continue;
    column = to;
    return;
  }
}

void ApplyRules(absl::FunctionRef<const Rules&(const std::string&)> rules_of,
                v1::Catalog& catalog) {
  const auto rename_all = [&](const std::string& table, auto& columns) {
    for (std::string& column : columns) Rename(rules_of(table), column);
  };
  KeepIf(*catalog.mutable_definitions(), [&](v1::Definition& definition) {
    const std::string& table = definition.table();
    if (definition.has_key()) rename_all(table, *definition.mutable_key()->mutable_columns());
    if (definition.has_reference()) {
      v1::ReferenceMeaning& reference = *definition.mutable_reference();
      rename_all(table, *reference.mutable_columns());
      rename_all(reference.parent(), *reference.mutable_parent_columns());
    }
    if (!definition.has_column()) return true;
    const Rules& rules = rules_of(table);
    Rename(rules, *definition.mutable_name());
    return std::ranges::none_of(rules.exclude, [&](const std::string& column) {
      return FoldCase(column) == FoldCase(definition.name());
    });
  });
}

// A query has a label, and no name in its database.
void SetAsideQueries(const CatalogParts& parts, CatalogScope& scope, v1::Catalog& catalog) {
  std::set<std::string> labels;
  std::erase_if(scope.tables, [&](const TableName& table) {
    if (table.name.empty()) labels.insert(ValidUtf8(table.label()));
    return table.name.empty();
  });
  for (const std::string& label : labels) {
    AddHidden(kind::kTable, label, "", catalog);
    catalog.mutable_replication()->add_derived_tables(label);
  }
  if (parts.definitions && !labels.empty())
    catalog.add_left_out(NameSome("the definitions behind queries", labels));
}

Labels PairWith(std::span<const std::string> labels, const v1::Catalog& catalog) {
  const Names own(catalog.tables().begin(), catalog.tables().end());
  const std::set<std::string> exact(own.begin(), own.end());
  std::map<std::string, std::string> folded;
  for (const std::string& label : own) folded[FoldCase(label)] = label;
  Labels paired;
  for (const TablePair& pair : PairTables(labels, own)) {
    if (pair.lacking.empty())
      paired[exact.contains(pair.label) ? pair.label : folded[FoldCase(pair.label)]] = pair.label;
  }
  return paired;
}

// Drops all that is about a table without a label.
void Relabel(Labels labels, bool is_whole, v1::Catalog& catalog) {
  if (is_whole) labels[""] = "";
  const auto relabel = [&](std::string& table) {
    const auto found = labels.find(table);
    if (found != labels.end()) table = found->second;
    return found != labels.end();
  };
  const auto relabel_owner = [&](auto& item) { return relabel(*item.mutable_table()); };
  catalog.set_is_whole(is_whole);
  KeepIf(*catalog.mutable_tables(), relabel);
  KeepIf(*catalog.mutable_hidden(), relabel_owner);
  KeepIf(*catalog.mutable_definitions(), [&](v1::Definition& definition) {
    if (definition.has_reference()) relabel(*definition.mutable_reference()->mutable_parent());
    if (definition.name() == definition.table() && !definition.has_column())
      relabel(*definition.mutable_name());
    return relabel_owner(definition);
  });
  KeepIf(*catalog.mutable_sequences(), [&](v1::SequenceState& sequence) {
    if (sequence.uses().empty()) return is_whole;
    KeepIf(*sequence.mutable_uses(), relabel_owner);
    return !sequence.uses().empty();
  });
  v1::Replication& replication = *catalog.mutable_replication();
  KeepIf(*replication.mutable_not_received(), relabel_owner);
  KeepIf(*replication.mutable_derived_tables(), relabel);
  KeepIf(*replication.mutable_not_sent(), relabel_owner);
  for (auto& each : *replication.mutable_subscriptions()) KeepIf(*each.mutable_tables(), relabel);
  for (auto& each : *replication.mutable_publications()) KeepIf(*each.mutable_tables(), relabel);
}

}  // namespace

CatalogScope ScopeOfPatterns(std::span<const std::string> patterns) {
  CatalogScope scope;
  for (const std::string& pattern : patterns) {
    if (pattern == "*") return {.is_whole = true};
    const std::string schema = pattern.substr(0, pattern.rfind('.'));
    if (pattern.ends_with(".*") && !IsPattern(schema)) scope.schemas.push_back(schema);
  }
  std::ranges::sort(scope.schemas);
  scope.is_whole = !scope.schemas.empty();
  return scope;
}

absl::StatusOr<v1::Catalog> ReadCatalog(
    Database& database, CatalogScope scope, const CatalogParts& parts,
    absl::FunctionRef<const Rules&(const std::string&)> rules_of, const std::stop_token& stop) {
  v1::Catalog catalog;
  for (const TableName& table : scope.tables) catalog.add_tables(ValidUtf8(table.label()));
  catalog.set_is_whole(scope.is_whole);
  CatalogReader* const reader = database.catalog_reader();
  if (reader == nullptr) return catalog;
  catalog.set_dialect(reader->dialect());
  SetAsideQueries(parts, scope, catalog);
  if (parts.definitions) RETURN_IF_ERROR(reader->ReadDefinitions(scope, catalog, stop));
  if (parts.sequences) RETURN_IF_ERROR(reader->ReadSequences(scope, catalog, stop));
  if (parts.replication) RETURN_IF_ERROR(reader->ReadReplication(scope, catalog, stop));
  ApplyRules(rules_of, catalog);
  return catalog;
}

void AlignCatalogs(std::span<const std::string> labels, v1::Catalog& source, v1::Catalog& target) {
  const bool is_single =
      labels.size() == 1 && source.tables_size() == 1 && target.tables_size() == 1;
  const auto pair_with = [&](const v1::Catalog& catalog) {
    return is_single ? Labels{{catalog.tables(0), labels.front()}} : PairWith(labels, catalog);
  };
  std::array sides = {pair_with(source), pair_with(target)};
  std::map<std::string, int> counts;
  for (const Labels& side : sides) {
    for (const auto& [own, label] : side) ++counts[label];
  }
  for (Labels& side : sides)
    std::erase_if(side, [&](const auto& table) { return counts[table.second] < 2; });
  const bool is_whole = source.is_whole() && target.is_whole();
  Relabel(std::move(sides[0]), is_whole, source);
  Relabel(std::move(sides[1]), is_whole, target);
}

}  // namespace reckon
