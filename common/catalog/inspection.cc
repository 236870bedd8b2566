#include "common/catalog/inspection.h"

#include <algorithm>

#include "common/catalog/definitions.h"
#include "common/catalog/replication.h"
#include "common/catalog/sequences.h"

namespace reckon {
namespace {

using Catalogs = std::array<v1::Catalog, 2>;

constexpr CatalogParts kReplicationPart{.replication = true};

void Note(const std::string& text, CatalogFindings& findings) {
  if (std::ranges::count(findings.not_compared, text) == 0) findings.not_compared.push_back(text);
}

void NoteLeftOut(const v1::Catalog& catalog, CatalogFindings& findings) {
  for (const std::string& text : catalog.left_out()) Note(text, findings);
}

bool HasDatabases(const Catalogs& catalogs) {
  return !catalogs[kSource].dialect().empty() && !catalogs[kTarget].dialect().empty();
}

CatalogFindings Compare(const Catalogs& catalogs, const Inspection& inspection) {
  const auto& [source, target] = catalogs;
  CatalogFindings findings;
  if (inspection.definitions && HasDatabases(catalogs)) {
    CompareDefinitions(source, target, findings);
    if (!source.is_whole()) Note("views, routines and all else that belongs to no table", findings);
  } else if (inspection.definitions) {
    findings.tables[""].AddDoubt(
        Fail(Reason::kBadInput,
             "a file or a pushed dataset has no definitions; leave out --definitions"));
  }
  if (inspection.sequences) {
    CompareSequences(source, target, findings);
    if (!source.is_whole() && HasDatabases(catalogs))
      Note("sequences that fill no column of these tables", findings);
  }
  for (const v1::Catalog& catalog : catalogs) NoteLeftOut(catalog, findings);
  return findings;
}

bool HasDifferences(const CatalogFindings& findings) {
  return std::ranges::any_of(findings.tables, [](const auto& table) {
    return !table.second.definitions.empty() || !table.second.sequences.empty();
  });
}

// A change of definition, or a sequence's advance, may be on its way to the target. So a difference
// counts only if it is still there after a wait.
absl::StatusOr<CatalogFindings> CompareAndConfirm(const CatalogSources& sources,
                                                  const Inspection& inspection, bool may_lag) {
  const CatalogParts parts{inspection.definitions, inspection.sequences};
  ASSIGN_OR_RETURN(const Catalogs catalogs, ReadCatalogs(sources, parts));
  CatalogFindings findings = Compare(catalogs, inspection);
  if (!may_lag || !HasDifferences(findings)) return findings;

  // The source is read before the wait, since only what it showed then is sure to have arrived.
  Catalogs again;
  ASSIGN_OR_RETURN(again[kSource], sources.read(kSource, parts));
  const absl::StatusOr<bool> waited = sources.await_target();
  if (!waited.ok())
    findings.tables[""].AddDoubt(
        Within("the definitions or sequences that differ may be on their way", waited.status()));
  if (!waited.value_or(false)) return findings;
  ASSIGN_OR_RETURN(again[kTarget], sources.read(kTarget, parts));
  AlignCatalogs(sources.labels, again[kSource], again[kTarget]);
  return Compare(again, inspection);
}

// Most targets are no replica, or one that takes everything, and the source is then not asked.
absl::Status AddUnreplicated(const CatalogSources& sources, absl::StatusOr<v1::Catalog> of_target,
                             CatalogFindings& findings) {
  findings.has_database = !of_target.ok() || !of_target->dialect().empty();
  ASSIGN_OR_RETURN(v1::Catalog target, std::move(of_target));
  NoteLeftOut(target, findings);
  if (!target.replication().is_replica()) return absl::OkStatus();
  ASSIGN_OR_RETURN(v1::Catalog source, sources.read(kSource, kReplicationPart));
  AlignCatalogs(sources.labels, source, target);
  FindUnreplicated(source, target, findings);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Catalogs> ReadCatalogs(const CatalogSources& sources, const CatalogParts& parts) {
  Catalogs catalogs;
  for (const Role role : {kSource, kTarget}) {
    ASSIGN_OR_RETURN(catalogs[role], sources.read(role, parts));
  }
  AlignCatalogs(sources.labels, catalogs[kSource], catalogs[kTarget]);
  return catalogs;
}

CatalogFindings InspectCatalogs(const CatalogSources& sources, const Inspection& inspection) {
  CatalogFindings findings;
  const absl::StatusOr<v1::Catalog> replica = sources.read(kTarget, kReplicationPart);
  if (inspection.definitions || inspection.sequences) {
    // A subscription carries only rows, so nothing else can be on its way through it.
    const bool may_lag = !replica.ok() || replica->replication().subscriptions().empty();
    absl::StatusOr<CatalogFindings> compared = CompareAndConfirm(sources, inspection, may_lag);
    if (compared.ok()) {
      findings = *std::move(compared);
    } else {
      findings.tables[""].AddDoubt(compared.status());
    }
  }
  if (const absl::Status checked = AddUnreplicated(sources, replica, findings); !checked.ok())
    Note("whether replication carries each table (" + MessageOf(checked) + ")", findings);
  return findings;
}

std::vector<std::string> DescribeUninspected(const Inspection& inspection) {
  std::vector<std::string> notes;
  if (!inspection.definitions) notes.emplace_back("indexes, constraints, routines and privileges");
  if (!inspection.sequences) notes.emplace_back("the positions of sequences");
  return notes;
}

}  // namespace reckon
