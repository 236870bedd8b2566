#include "common/catalog/across_engines.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/text.h"
#include "common/source/catalog_reader.h"

namespace reckon {
namespace {

using Definition = v1::Definition;
using Meaning = v1::ColumnMeaning;
using Key = Pairing::Key;
using Names = std::vector<std::string>;

// Engines name constraints in their own ways, so one is known by what it constrains.
Key SubjectOf(const Definition& definition) {
  Names subject;
  if (definition.has_column()) return Names{"column", FoldCase(definition.name())};
  for (const std::string& column : definition.key().columns()) subject.push_back(FoldCase(column));
  const v1::ReferenceMeaning& reference = definition.reference();
  for (int i = 0; i < std::min(reference.columns_size(), reference.parent_columns_size()); ++i)
    subject.push_back(FoldCase(SqlIdentifier(reference.columns(i)) + reference.parent_columns(i)));
  std::ranges::sort(subject);
  subject.push_back(definition.has_key() ? "key" : "reference to " + FoldCase(reference.parent()));
  return subject;
}

// What else has to agree in two constraints on the same subject.
std::string TermsOf(const Definition& definition) {
  const v1::KeyMeaning& key = definition.key();
  const v1::ReferenceMeaning& reference = definition.reference();
  return fmt::format("{} {} {},{},{}", key.is_primary(), key.is_valid(), reference.is_valid(),
                     reference.on_update(), reference.on_delete());
}

bool HoldsLessOfSameFamily(const Meaning::Capacity& target, const Meaning::Capacity& source) {
  const auto is_lower = [](bool has_limit, auto limit, bool source_has_limit, auto source_limit) {
    return has_limit && (!source_has_limit || limit < source_limit);
  };
  return is_lower(target.has_least(), -target.least(), source.has_least(), -source.least()) ||
         is_lower(target.has_most(), target.most(), source.has_most(), source.most()) ||
         is_lower(target.has_precision(), target.precision(), source.has_precision(),
                  source.precision()) ||
         is_lower(target.has_length(), target.length(), source.has_length(), source.length()) ||
         is_lower(target.has_repertoire(), target.repertoire(), source.has_repertoire(),
                  source.repertoire());
}

// A float gives back any decimal of up to 6 digits, or as a double up to 15.
bool HasMoreDigitsThanFloat(const Meaning::Capacity& number, int mantissa_bits) {
  if (!number.has_most() || !number.has_precision()) return true;
  return std::log10(number.most()) + number.precision() >
         std::floor((mantissa_bits - 1) * std::log10(2));
}

void CompareColumns(const Definition& source, const Definition& target,
                    std::set<std::string>& unlike_types, CatalogFindings& findings) {
  const Meaning& holder = target.column();
  const std::optional<bool> is_narrower = IsNarrower(
      holder.has_actual() ? holder.actual() : holder.declared(), source.column().declared());
  if (!is_narrower) unlike_types.insert(FullNameOf(source));
  if (is_narrower.value_or(false) || source.column().nullable() != holder.nullable())
    AddDifference(source, v1::CHANGE_CHANGED, source.text(), target.text(), findings);
}

}  // namespace

std::optional<bool> IsNarrower(const Meaning::Capacity& target, const Meaning::Capacity& source) {
  const Meaning::Family from = source.family();
  const Meaning::Family to = target.family();
  if (from == Meaning::FAMILY_UNSPECIFIED) return std::nullopt;
  if (from == to) return HoldsLessOfSameFamily(target, source);
  if (from == Meaning::FAMILY_EXACT_NUMBER && to == Meaning::FAMILY_FLOAT)
    return HasMoreDigitsThanFloat(source, target.precision());
  if (from == Meaning::FAMILY_FLOAT && to == Meaning::FAMILY_EXACT_NUMBER)
    return target.has_most() || target.has_precision();
  return std::nullopt;
}

void CompareAcrossEngines(Pairing& pairing, CatalogFindings& findings) {
  std::map<std::string, std::set<std::string>> without_meaning;
  pairing.Drop([&](Role, const Definition& definition) {
    if (definition.meaning_case() != Definition::MEANING_NOT_SET) return false;
    if (definition.kind() != kind::kTable)
      without_meaning[definition.kind()].insert(FullNameOf(definition));
    return true;
  });

  // One side may state a constraint twice, as with a unique index beside the primary key.
  std::set<std::pair<std::string, Key>> on_both_sides;
  pairing.Pair(
      [](const Definition& definition) {
        Key key = definition.has_column() ? std::nullopt : SubjectOf(definition);
        if (key) key->push_back(TermsOf(definition));
        return key;
      },
      [&](const Definition& source, const Definition&) {
        on_both_sides.emplace(source.table(), SubjectOf(source));
      });
  std::set<std::string> unlike_types;
  pairing.Pair(SubjectOf, [&](const Definition& source, const Definition& target) {
    if (source.has_column()) return CompareColumns(source, target, unlike_types, findings);
    AddDifference(source, v1::CHANGE_CHANGED, source.text(), target.text(), findings);
  });
  pairing.Drop([&](Role, const Definition& definition) {
    return definition.has_key() && !definition.key().is_primary() &&
           on_both_sides.contains({definition.table(), SubjectOf(definition)});
  });

  std::vector<std::string>& notes = findings.not_compared;
  notes.emplace_back(
      "across engines, all but keys, unique indexes, foreign keys, NOT NULL and narrower types");
  if (!unlike_types.empty()) notes.push_back(NameSome("the types of", unlike_types));
  for (const auto& [kind, names] : without_meaning) notes.push_back(NameSome(kind, names));
}

}  // namespace reckon
