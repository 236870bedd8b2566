#include "common/catalog/definitions.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/catalog/across_engines.h"
#include "common/catalog/pairing.h"
#include "common/source/catalog_reader.h"

namespace reckon {
namespace {

using Definition = v1::Definition;
using Key = Pairing::Key;
using Names = std::vector<std::string>;

// Rows may well be the same while definitions are hidden, so this is not held against one table.
void AddDoubt(Role role, const std::string& why, CatalogFindings& findings) {
  findings.tables[""].AddDoubt(Fail(Reason::kAccessDenied, "on the {}, {}", NameOf(role), why));
}

// Nothing is called missing or extra where a side may have it and not show it.
void SetAsideHidden(const v1::Catalog& catalog, Role role, bool is_alike, Pairing& pairing,
                    CatalogFindings& findings) {
  std::set<std::pair<std::string, std::string>> hidden;
  for (const v1::HiddenDefinitions& each : catalog.hidden()) {
    if (!is_alike && each.kind() != kind::kTable) continue;
    hidden.emplace(each.kind(), each.table());
    if (!each.why().empty()) AddDoubt(role, each.why(), findings);
  }
  pairing.Drop([&](Role, const Definition& definition) {
    return hidden.contains({definition.kind(), definition.table()}) ||
           hidden.contains({kind::kTable, definition.table()});
  });
}

// The order matters to SELECT * and to an INSERT that names no columns.
void CompareColumnOrder(const v1::Catalog& source, const v1::Catalog& target,
                        CatalogFindings& findings) {
  const auto columns_of = [](const v1::Catalog& catalog) {
    std::map<std::string, Names> by_table;
    for (const Definition& definition : catalog.definitions()) {
      if (definition.has_column()) by_table[definition.table()].push_back(definition.name());
    }
    return by_table;
  };
  const auto keep_common = [](Names& names, const Names& others) {
    const std::set<std::string> known(others.begin(), others.end());
    std::erase_if(names, [&](const std::string& name) { return !known.contains(name); });
  };
  std::map<std::string, Names> at_target = columns_of(target);
  for (auto& [table, at_source] : columns_of(source)) {
    keep_common(at_source, at_target[table]);
    keep_common(at_target[table], at_source);
    if (at_source == at_target[table]) continue;
    Definition order;
    order.set_kind("column_order");
    order.set_name(table);
    order.set_table(table);
    AddDifference(order, v1::CHANGE_CHANGED, fmt::format("{}", fmt::join(at_source, ", ")),
                  fmt::format("{}", fmt::join(at_target[table], ", ")), findings);
  }
}

void CompareWithinDialect(Pairing& pairing, CatalogFindings& findings) {
  std::set<std::string> asides;
  const auto compare = [&](const Definition& source, const Definition& target) {
    if (!source.obstacle().empty()) AddDoubt(kSource, source.obstacle(), findings);
    if (!target.obstacle().empty()) AddDoubt(kTarget, target.obstacle(), findings);
    if (!source.obstacle().empty() || !target.obstacle().empty()) return;
    if (source.canonical() != target.canonical()) {
      AddDifference(source, v1::CHANGE_CHANGED, source.text(), target.text(), findings);
    } else if (source.name() != target.name() &&
               !(source.has_generated_name() && target.has_generated_name())) {
      AddDifference(source, v1::CHANGE_CHANGED, "named " + source.name(), "named " + target.name(),
                    findings);
    }
    if (source.aside() != target.aside())
      asides.insert(fmt::format("{} {} ({} against {})", source.kind(), FullNameOf(source),
                                source.aside(), target.aside()));
  };
  pairing.Pair(
      [](const Definition& each) -> Key {
        return Names{each.kind(), each.name(), each.canonical()};
      },
      compare);
  // Two servers may number the same constraints in another order, so content goes before names.
  pairing.Pair(
      [](const Definition& each) -> Key {
        if (each.table().empty() || each.kind() == kind::kColumn || !each.obstacle().empty())
          return std::nullopt;
        return Names{each.kind(), each.canonical()};
      },
      compare);
  pairing.Pair(
      [](const Definition& each) -> Key {
        return Names{each.kind(), each.name()};
      },
      compare);
  if (!asides.empty()) findings.not_compared.push_back(NameSome("the variants of", asides));
}

}  // namespace

void CompareDefinitions(const v1::Catalog& source, const v1::Catalog& target,
                        CatalogFindings& findings) {
  const bool is_alike = source.dialect() == target.dialect();
  Pairing pairing(source, target);
  SetAsideHidden(source, kSource, is_alike, pairing, findings);
  SetAsideHidden(target, kTarget, is_alike, pairing, findings);
  if (is_alike) {
    CompareWithinDialect(pairing, findings);
    CompareColumnOrder(source, target, findings);
  } else {
    CompareAcrossEngines(pairing, findings);
  }
  pairing.ReportUnpaired(findings);
  for (auto& [table, found] : findings.tables) {
    std::ranges::stable_sort(found.definitions, {}, [](const v1::DefinitionDifference& each) {
      return std::tie(each.kind(), each.name());
    });
  }
}

}  // namespace reckon
