#include "server/jobs/table_listing.h"

#include <algorithm>
#include <array>

#include "common/base/workers.h"
#include "common/source/table_name.h"

namespace reckon {
namespace {

// What one node says that a dataset stands for.
struct Listing {
  std::vector<std::string> tables;
  bool is_file = false;
};

using Lister = absl::FunctionRef<absl::StatusOr<Listing>(const std::string& node)>;

absl::StatusOr<bool> AreFiles(const std::array<std::string, 2>& nodes, Lister list) {
  for (const std::string& node : nodes) {
    ASSIGN_OR_RETURN(const Listing listing, list(node));
    if (!listing.is_file) return false;
  }
  return true;
}

PairedListing ListOnce(const std::array<std::string, 2>& nodes, const absl::Status& absence,
                       Lister list) {
  std::array<absl::StatusOr<Listing>, 2> listings;
  InParallel(nodes.size(), nodes.size(), [&](size_t role) {
    listings[role] = role == kTarget && !absence.ok() ? absence : list(nodes[role]);
  });
  const auto& [source, target] = listings;
  if (!source.ok()) return {{{"", source.status()}}};
  PairedListing paired{.is_whole = target.ok(),
                       .between_files = target.ok() && source->is_file && target->is_file};
  for (const TablePair& pair : PairTables(source->tables, target.value_or(Listing()).tables))
    paired.tables[pair.label] = target.ok() ? pair.status() : target.status();
  return paired;
}

}  // namespace

PairedListing ListPairs(const Fleet& fleet, const std::string& dataset_name,
                        const DatasetConfig& dataset, const std::string& source,
                        const Lineup::Target& target, absl::FunctionRef<bool()> await_schema,
                        const std::stop_token& stop) {
  const std::string& own_name = fleet.node.config().node;
  const auto list = [&](const std::string& node) -> absl::StatusOr<Listing> {
    if (node != own_name) {
      ASSIGN_OR_RETURN(const v1::ListTablesResponse answer,
                       Within(node, fleet.peers.ListTables(node, dataset_name, stop)));
      return Listing{{answer.tables().begin(), answer.tables().end()}, answer.is_file()};
    }
    ASSIGN_OR_RETURN(const DatasetLoan own, fleet.node.FindDataset(dataset_name));
    ASSIGN_OR_RETURN(std::vector<std::string> tables, Within(node, own->ListTables(stop)));
    return Listing{std::move(tables), dataset.is_file};
  };
  const std::array nodes = {source, target.name};
  if (!dataset.table.empty()) {
    // Peers are asked only while both may be files.
    const bool is_known = !dataset.is_file && std::ranges::count(nodes, own_name) > 0;
    if (is_known || !target.absence.ok()) return {{{dataset.table, target.absence}}};
    const absl::StatusOr<bool> are_files = AreFiles(nodes, list);
    return {.tables = {{dataset.table, are_files.status()}},
            .between_files = are_files.value_or(false)};
  }
  PairedListing paired = ListOnce(nodes, target.absence, list);
  const auto is_paired = [](const auto& table) { return table.second.ok(); };
  if (!paired.is_whole || std::ranges::all_of(paired.tables, is_paired) || !await_schema())
    return paired;
  return ListOnce(nodes, target.absence, list);
}

}  // namespace reckon
