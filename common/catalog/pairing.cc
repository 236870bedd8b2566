#include "common/catalog/pairing.h"

#include <algorithm>
#include <map>
#include <utility>

#include "common/report/excerpt.h"

namespace reckon {

Pairing::Pairing(const v1::Catalog& source, const v1::Catalog& target) {
  for (const v1::Definition& each : source.definitions()) unpaired_[kSource].push_back(&each);
  for (const v1::Definition& each : target.definitions()) unpaired_[kTarget].push_back(&each);
}

void Pairing::Pair(absl::FunctionRef<Key(const v1::Definition&)> key_of, Visitor visit) {
  std::multimap<std::pair<std::string, Key>, const v1::Definition**> targets;
  for (const v1::Definition*& target : unpaired_[kTarget]) {
    if (Key key = key_of(*target))
      targets.emplace(std::pair(target->table(), std::move(key)), &target);
  }
  for (const v1::Definition*& source : unpaired_[kSource]) {
    const auto [match, end] = targets.equal_range({source->table(), key_of(*source)});
    if (match == end) continue;
    visit(*std::exchange(source, nullptr), *std::exchange(*match->second, nullptr));
    targets.erase(match);
  }
  for (auto& side : unpaired_) std::erase(side, nullptr);
}

void Pairing::Drop(absl::FunctionRef<bool(Role, const v1::Definition&)> is_dropped) {
  for (const Role role : {kSource, kTarget})
    std::erase_if(unpaired_[role],
                  [&](const v1::Definition* each) { return is_dropped(role, *each); });
}

void Pairing::ReportUnpaired(CatalogFindings& findings) const {
  for (const v1::Definition* source : unpaired_[kSource])
    AddDifference(*source, v1::CHANGE_MISSING, source->text(), "", findings);
  for (const v1::Definition* target : unpaired_[kTarget])
    AddDifference(*target, v1::CHANGE_EXTRA, "", target->text(), findings);
}

void AddDifference(const v1::Definition& subject, v1::Change change, std::string_view source,
                   std::string_view target, CatalogFindings& findings) {
  constexpr size_t kMaxTextBytes = 600;
  const size_t common = std::ranges::mismatch(source, target).in1 - source.begin();
  v1::DefinitionDifference& difference =
      findings.tables[subject.table()].definitions.emplace_back();
  difference.set_kind(subject.kind());
  difference.set_name(subject.name());
  difference.set_table(subject.table());
  difference.set_change(change);
  difference.set_source(Excerpt(source, common, kMaxTextBytes));
  difference.set_target(Excerpt(target, common, kMaxTextBytes));
}

std::string FullNameOf(const v1::Definition& definition) {
  return definition.table().empty() ? definition.name()
                                    : definition.table() + "." + definition.name();
}

}  // namespace reckon
