#include "server/jobs/node_catalogs.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace reckon {
namespace {

absl::StatusOr<v1::Catalog> ReadOn(const Fleet& fleet, const std::string& name,
                                   const v1::ReadCatalogRequest& request,
                                   const std::stop_token& stop) {
  if (name != fleet.node.config().node) return fleet.peers.ReadCatalog(name, request, stop);
  ASSIGN_OR_RETURN(const auto dataset, fleet.node.FindDataset(request.dataset()));
  v1::Catalog catalog;
  RETURN_IF_ERROR(dataset->ReadCatalog(request, catalog, stop));
  return catalog;
}

}  // namespace

CatalogSources CatalogSourcesOf(const Fleet& fleet, const CatalogSubject& subject,
                                const std::stop_token& stop) {
  const auto read = [&fleet, subject, &stop](Role role, const CatalogParts& parts) {
    v1::ReadCatalogRequest request;
    request.set_dataset(subject.dataset);
    request.set_definitions(parts.definitions);
    request.set_sequences(parts.sequences);
    request.set_replication(parts.replication);
    request.set_tables_only(subject.tables_only);
    return Within(subject.nodes[role], ReadOn(fleet, subject.nodes[role], request, stop));
  };
  return {subject.labels, read};
}

std::vector<std::string> DescribeLeftOut(const DatasetTables& dataset,
                                         const std::vector<std::string>& labels) {
  std::set<std::string> columns;
  std::set<std::string> filtered;
  for (const std::string& label : labels) {
    const TableSpec& spec = dataset.SpecFor(label);
    for (const std::string& column : spec.rules.exclude)
      columns.insert(&spec == &dataset.spec ? column : fmt::format("{}.{}", label, column));
    if (!spec.readings[kSource].filter.empty() || spec.ignore_newer) filtered.insert(label);
  }
  std::vector<std::string> notes;
  const auto note = [&](std::string_view what, const std::set<std::string>& names) {
    if (!names.empty()) notes.push_back(NameSome(what, names));
  };
  if (!dataset.tables.empty() && std::ranges::count(dataset.tables, "*") == 0)
    note("tables other than", {dataset.tables.begin(), dataset.tables.end()});
  note("tables", {dataset.exclude_tables.begin(), dataset.exclude_tables.end()});
  note("columns", columns);
  note("rows filtered out of", filtered);
  return notes;
}

}  // namespace reckon
