#include "client/init/fleet_folder.h"

#include <algorithm>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

absl::StatusOr<Address> ParseNodeAddress(const std::string& name, const std::string& text) {
  ASSIGN_OR_RETURN(Address address, Address::Parse(text, {}));
  if (address.is_unix() || address.host() == "0.0.0.0" || address.host() == "::")
    return Fail(Reason::kBadInput, "node {} needs the HOST:PORT by which peers reach it", name);
  if (FoldCase(address.host()) == kAdminFolder) {
    return Fail(Reason::kBadInput,
                "node {}: a certificate for the host {} would have the admin role; give the "
                "host's full name or its address",
                name, address.host());
  }
  return address;
}

}  // namespace

std::string NodePlan::PeerAddress() const {
  return address ? address->text() : "unix:../" + name + "/reckon.sock";
}

std::pair<std::string, std::string> SplitSetting(const std::string& setting) {
  const size_t equals = setting.find('=');
  return {setting.substr(0, equals), equals == std::string::npos ? "" : setting.substr(equals + 1)};
}

absl::Status CheckHolderName(const std::string& name) {
  if (name == kAuthorityFolder || name == kAdminFolder)
    return Fail(Reason::kBadInput, "the name {} is taken", name);
  return CheckName(name);
}

absl::StatusOr<std::vector<NodePlan>> PlanNodes(const std::vector<std::string>& settings,
                                                const std::vector<std::string>& urls) {
  std::vector<NodePlan> nodes;
  for (const std::string& setting : settings) {
    const auto [name, address] = SplitSetting(setting);
    RETURN_IF_ERROR(CheckHolderName(name));
    if (std::ranges::count(nodes, name, &NodePlan::name) > 0)
      return Fail(Reason::kBadInput, "the name {} is taken", name);
    NodePlan& node = nodes.emplace_back(NodePlan{name});
    if (address.empty()) continue;
    ASSIGN_OR_RETURN(node.address, ParseNodeAddress(name, address));
  }
  for (const std::string& setting : urls) {
    const auto [name, url] = SplitSetting(setting);
    const auto node = std::ranges::find(nodes, name, &NodePlan::name);
    if (node == nodes.end())
      return Fail(Reason::kBadInput, "--url takes NODE=URL, for a --node or an --add-node");
    if (url != kPushUrl) RETURN_IF_ERROR(Within("--url " + name, OpenDatabase(url).status()));
    node->url = url == kPushUrl ? url : AnchorUrl(url, std::filesystem::current_path());
  }
  return nodes;
}

absl::StatusOr<KeyPair> ReadAuthority(const std::filesystem::path& folder) {
  constexpr std::string_view kNeed = "this needs the folder that `reckon init` wrote, with its ca/";
  KeyPair authority;
  ASSIGN_OR_RETURN(authority.certificate,
                   Within(kNeed, ReadSmallFile(folder / kAuthorityCertificate)));
  ASSIGN_OR_RETURN(authority.private_key, Within(kNeed, ReadSmallFile(folder / kAuthorityKey)));
  // Otherwise it would issue certificates that no node accepts.
  RETURN_IF_ERROR(
      Within((folder / kAuthorityCertificate).string(), RenewAuthority(authority).status()));
  return authority;
}

absl::Status AddCertificates(const KeyPair& authority, const NodePlan& holder, Files& files) {
  std::vector<std::string> hosts;
  if (holder.address) hosts.push_back(holder.address->host());
  ASSIGN_OR_RETURN(const KeyPair own, IssueCertificate(authority, holder.name, hosts));
  const TlsFiles paths = TlsFiles::In(holder.name);
  files.emplace_back(paths.ca, authority.certificate);
  files.emplace_back(paths.cert, own.certificate);
  files.emplace_back(paths.key, own.private_key);
  return absl::OkStatus();
}

absl::StatusOr<Config> AddNodeFiles(const KeyPair& authority, const NodePlan& node,
                                    const std::string& config, Files& files) {
  RETURN_IF_ERROR(AddCertificates(authority, node, files));
  files.emplace_back(std::filesystem::path(node.name) / kConfigFile, config);
  return Within("the config of " + node.name, ParseConfig(config, node.name));
}

absl::Status WriteNewFiles(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [path, content] : files) {
    if (std::error_code unknown; !std::filesystem::exists(folder / path, unknown)) continue;
    return Fail(Reason::kBadInput, "{} exists, and nothing was written", (folder / path).string());
  }
  for (const auto& [path, content] : files) {
    RETURN_IF_ERROR(MakePrivateFolder((folder / path).parent_path()));
    RETURN_IF_ERROR(WritePrivateFile(folder / path, content));
  }
  return absl::OkStatus();
}

absl::Status ReplaceFiles(const std::filesystem::path& folder, const Files& files) {
  for (const auto& [path, content] : files) RETURN_IF_ERROR(ReplaceFile(folder / path, content));
  return absl::OkStatus();
}

}  // namespace reckon
