// The text of the configs that `reckon init` writes and amends.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/init/fleet_folder.h"
#include "client/init/init.h"
#include "common/row/hasher.h"

namespace reckon {

// What all of a fleet's configs say alike.
struct FleetPlan {
  Seed seed{};
  // The addresses of each copy.
  std::map<std::string, std::vector<std::string>> peers;
  // The names that have each role.
  std::map<std::string, std::vector<std::string>> access;

  void Add(const NodePlan& node);
};

// A node's config, up to its datasets.
std::string ConfigText(const FleetPlan& fleet, const NodePlan& node);

// The dataset that the options describe. It is commented out if they do not say enough.
std::string DatasetText(const InitOptions& options, const NodePlan& node);

// The datasets of `model`, which is another node's config, for a node that joins it. Those that
// need another URL than the node's are commented out.
absl::StatusOr<std::string> DatasetsLike(const std::string& model, const NodePlan& node);

// Returns `config` with the node among its peers and in the role `peer`, and otherwise unchanged to
// the letter. Returns nothing if it spells those in a way that cannot be added to.
std::optional<std::string> WithPeer(const std::string& config, const NodePlan& node);

}  // namespace reckon
