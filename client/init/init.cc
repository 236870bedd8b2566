#include "client/init/init.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/init/config_text.h"
#include "client/output/format.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/source/table_name.h"

namespace reckon {
namespace {

// A pushed dataset is one table, so its peers' datasets must be too.
absl::Status CheckPushedDataset(const InitOptions& options) {
  const auto pushed = static_cast<size_t>(std::ranges::count_if(
      options.urls, [](const std::string& url) { return SplitSetting(url).second == kPushUrl; }));
  if (pushed == 0 && !options.columns.empty())
    return Fail(Reason::kBadInput, "--column describes a pushed dataset; give --url NODE=push:");
  if (pushed == 0) return absl::OkStatus();
  if (!options.columns.empty() && options.key.empty())
    return Fail(Reason::kBadInput, "a pushed dataset needs --key");
  const bool needs_table = !options.tables.empty() || pushed < options.nodes.size();
  if (needs_table && (options.tables.size() != 1 || IsPattern(options.tables.front())))
    return Fail(Reason::kBadInput, "a pushed dataset is one table; name it with --table");
  return absl::OkStatus();
}

void PrintNextSteps(const InitOptions& options, const std::vector<NodePlan>& nodes,
                    bool has_all_datasets) {
  const auto path = [&](const std::string& name) {
    return Inert((options.folder / name).string());
  };
  fmt::print("Wrote a folder for each node, a client certificate in {}, and the authority in {}.\n",
             path(kAdminFolder), path(kAuthorityFolder));
  if (!has_all_datasets) fmt::print("Fill in the dataset at the end of each reckon.toml.\n");
  fmt::print(
      "Copy each node's folder to its machine, keep the authority's key elsewhere, and run:\n");
  for (const NodePlan& node : nodes) {
    fmt::print("  reckond --config {}\n", path(node.name + "/" + kConfigFile));
  }
  const NodePlan& first = nodes.front();
  fmt::print("  reckon --endpoint {} reconcile {}\n",
             first.address ? first.address->text() + " --tls-dir " + path(kAdminFolder)
                           : "unix:" + path(first.name + "/reckon.sock"),
             options.dataset);
}

}  // namespace

absl::Status RunInit(const InitOptions& options) {
  RETURN_IF_ERROR(CheckName(options.dataset));
  RETURN_IF_ERROR(CheckPushedDataset(options));
  if (options.renew) {
    RETURN_IF_ERROR(RenewCertificates(options.folder));
  } else if (!options.nodes.empty()) {
    RETURN_IF_ERROR(CreateFleet(options));
  } else if (!options.added_nodes.empty() || !options.added_clients.empty()) {
    RETURN_IF_ERROR(ExtendFleet(options));
  } else {
    return Fail(Reason::kBadInput, "give --node, --add-node, --add-client or --renew");
  }
  return FlushOutput();
}

absl::Status CreateFleet(const InitOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<NodePlan> nodes, PlanNodes(options.nodes, options.urls));
  ASSIGN_OR_RETURN(const KeyPair authority,
                   CreateAuthority("Reckon " + Hex(BytesOf(Random<uint32_t>()))));
  Files files = {{kAuthorityCertificate, authority.certificate},
                 {kAuthorityKey, authority.private_key}};
  RETURN_IF_ERROR(AddCertificates(authority, {kAdminFolder}, files));
  FleetPlan fleet{.seed = Random<Seed>(), .access = {{"admin", {kAdminFolder}}}};
  for (const NodePlan& node : nodes) fleet.Add(node);
  bool has_all_datasets = true;
  for (const NodePlan& node : nodes) {
    const std::string text = ConfigText(fleet, node) + DatasetText(options, node);
    ASSIGN_OR_RETURN(const Config config, AddNodeFiles(authority, node, text, files));
    has_all_datasets = has_all_datasets && !config.datasets.empty();
  }
  RETURN_IF_ERROR(WriteNewFiles(options.folder, files));
  PrintNextSteps(options, nodes, has_all_datasets);
  return absl::OkStatus();
}

}  // namespace reckon
