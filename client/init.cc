#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <optional>
#include <sstream>

#include "client/commands.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/config/config.h"
#include "common/net/certificates.h"
#include "common/source/engine.h"

namespace reckon {
namespace {

// Folders beside the nodes' own.
constexpr const char* kAuthorityFolder = "ca";
constexpr const char* kAdminFolder = "admin";

struct NodePlan {
  std::string name;
  // None for a node that its peers reach through its socket.
  std::optional<Address> address;
  std::string url;
};

using Files = std::vector<std::pair<std::filesystem::path, std::string>>;

// NAME=VALUE, or NAME alone.
std::pair<std::string, std::string> SplitSetting(const std::string& setting) {
  const size_t equals = setting.find('=');
  return {setting.substr(0, equals), equals == std::string::npos ? "" : setting.substr(equals + 1)};
}

absl::StatusOr<std::vector<NodePlan>> PlanNodes(const InitOptions& options) {
  std::vector<NodePlan> nodes;
  for (const std::string& setting : options.nodes) {
    const auto [name, address] = SplitSetting(setting);
    RETURN_IF_ERROR(CheckName(name));
    if (name == kAuthorityFolder || name == kAdminFolder ||
        std::ranges::count(nodes, name, &NodePlan::name) > 0) {
      return Fail(Reason::kBadInput, "the name {} is taken", name);
    }
    NodePlan& node = nodes.emplace_back(NodePlan{name});
    if (address.empty()) continue;
    ASSIGN_OR_RETURN(const Address parsed, Address::Parse(address, {}));
    if (parsed.is_unix() || parsed.host() == "0.0.0.0" || parsed.host() == "::") {
      return Fail(Reason::kBadInput, "--node {} needs the HOST:PORT by which peers reach it", name);
    }
    if (FoldCase(parsed.host()) == kAdminFolder) {
      return Fail(Reason::kBadInput,
                  "--node {}: a certificate for the host {} would have the admin role; give the "
                  "host's full name or its address",
                  name, parsed.host());
    }
    node.address = parsed;
  }
  for (const std::string& setting : options.urls) {
    const auto [name, url] = SplitSetting(setting);
    const auto node = std::ranges::find(nodes, name, &NodePlan::name);
    if (node == nodes.end()) return Fail(Reason::kBadInput, "--url takes NODE=URL, for a --node");
    RETURN_IF_ERROR(Within("--url " + name, OpenDatabase(url).status()));
    node->url = AnchorUrl(url, std::filesystem::current_path());
  }
  return nodes;
}

std::string TomlString(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string DatasetText(const InitOptions& options, const NodePlan& node) {
  std::vector<std::string> tables =
      options.tables.empty() ? std::vector<std::string>{"*"} : options.tables;
  const bool single = tables.size() == 1 && !IsPattern(tables.front());
  std::ranges::transform(tables, tables.begin(), TomlString);
  // Without a URL, the lines are there to be filled in.
  return fmt::format(
      "\n{0}[datasets.{1}]\n{0}url = {2}\n{0}{3}\n{0}share_values = {4}\n",
      node.url.empty() ? "# " : "", TomlString(options.dataset),
      TomlString(node.url.empty() ? "postgresql:///DATABASE" : node.url),
      single ? "table = " + tables.front() : fmt::format("tables = [{}]", fmt::join(tables, ", ")),
      options.share_values);
}

std::string ConfigText(const InitOptions& options, const NodePlan& node,
                       const std::vector<NodePlan>& nodes, const Seed& seed) {
  std::vector<std::string> names;
  for (const NodePlan& each : nodes) names.push_back(TomlString(each.name));
  std::string text = fmt::format(
      R"(# Relative paths are taken from this file's folder.
node = "{}"
state_dir = "state"
listen = ["unix:reckon.sock"{}]
# metrics = "127.0.0.1:9464"
seed = "{}"

[tls]
ca = "ca.crt"
cert = "tls.crt"
key = "tls.key"

[access]
peer = [{}]
admin = ["{}"]

[peers]
)",
      node.name, node.address ? ", " + TomlString(node.address->text()) : "", Hex(BytesOf(seed)),
      fmt::join(names, ", "), kAdminFolder);
  for (const NodePlan& peer : nodes) {
    if (peer.name == node.name) continue;
    text += fmt::format(
        "{} = {}\n", TomlString(peer.name),
        TomlString(peer.address ? peer.address->text() : "unix:../" + peer.name + "/reckon.sock"));
  }
  return text + DatasetText(options, node);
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

// Writes nothing if any of the files exists.
absl::Status WriteFiles(const std::filesystem::path& folder, const Files& files) {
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

void PrintNextSteps(const InitOptions& options, const std::vector<NodePlan>& nodes) {
  const auto path = [&](const std::string& name) {
    return Inert((options.folder / name).string());
  };
  fmt::print("Wrote a folder for each node, a client certificate in {}, and the authority in {}.\n",
             path(kAdminFolder), path(kAuthorityFolder));
  if (std::ranges::count(nodes, "", &NodePlan::url) > 0) {
    fmt::print("Fill in the dataset at the end of each reckon.toml.\n");
  }
  fmt::print(
      "Copy each node's folder to its machine, keep the authority's key elsewhere, and run:\n");
  for (const NodePlan& node : nodes) {
    fmt::print("  reckond --config {}\n", path(node.name + "/reckon.toml"));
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
  ASSIGN_OR_RETURN(const std::vector<NodePlan> nodes, PlanNodes(options));
  ASSIGN_OR_RETURN(const KeyPair authority,
                   CreateAuthority("Reckon " + Hex(BytesOf(Random<uint32_t>()))));
  const std::filesystem::path authority_folder = kAuthorityFolder;
  Files files = {{authority_folder / "ca.crt", authority.certificate},
                 {authority_folder / "ca.key", authority.private_key}};
  RETURN_IF_ERROR(AddCertificates(authority, {kAdminFolder}, files));
  const auto seed = Random<Seed>();
  for (const NodePlan& node : nodes) {
    RETURN_IF_ERROR(AddCertificates(authority, node, files));
    files.emplace_back(std::filesystem::path(node.name) / "reckon.toml",
                       ConfigText(options, node, nodes, seed));
  }
  RETURN_IF_ERROR(WriteFiles(options.folder, files));
  PrintNextSteps(options, nodes);
  return FlushOutput();
}

}  // namespace reckon
