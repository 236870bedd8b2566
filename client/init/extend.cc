// Adding nodes and clients to a fleet.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/init/config_text.h"
#include "client/init/init.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/config/config.h"

namespace reckon {
namespace {

namespace fs = std::filesystem;

struct Member {
  // Its config, within the fleet's folder.
  fs::path file;
  std::string text;
  Config config;
};

absl::StatusOr<std::vector<Member>> ReadMembers(const fs::path& folder) {
  std::vector<fs::path> holders = ListFolder(folder);
  std::ranges::sort(holders);
  std::vector<Member> members;
  for (const fs::path& holder : holders) {
    if (std::error_code unknown; !fs::exists(holder / kConfigFile, unknown)) continue;
    Member& member = members.emplace_back(Member{holder.filename() / kConfigFile});
    ASSIGN_OR_RETURN(member.text, ReadSmallFile(holder / kConfigFile));
    ASSIGN_OR_RETURN(member.config, LoadConfig(holder / kConfigFile));
  }
  if (!members.empty()) return members;
  return Fail(Reason::kBadInput, "{} holds no node's folder with a {}", folder.string(),
              kConfigFile);
}

// How a new node's config spells it. A socket within the fleet's folder moves with that folder.
std::string Spell(const Address& address, const fs::path& folder) {
  if (!address.is_unix()) return address.text();
  const fs::path within = address.socket().lexically_relative(absolute(folder).lexically_normal());
  return *within.begin() == ".." ? address.text() : "unix:../" + within.string();
}

// Where a node that no other lists as a peer can be reached.
absl::StatusOr<Address> OwnAddress(const Config& config) {
  const auto tcp = std::ranges::find(config.listen, false, &Address::is_unix);
  if (tcp == config.listen.end()) return config.listen.front();
  if (tcp->host() != "0.0.0.0" && tcp->host() != "::") return *tcp;
  return Fail(Reason::kBadInput,
              "no config says by which host node {} is reached; name that host in its `listen`",
              config.node);
}

// The role `repair` is left out, since each node's owner gives that.
absl::StatusOr<FleetPlan> ReadFleet(const std::vector<Member>& members, const fs::path& folder) {
  const Config& first = members.front().config;
  FleetPlan fleet{.seed = first.seed,
                  .access = {{"peer", first.access.peer},
                             {"reader", first.access.reader},
                             {"ingest", first.access.ingest},
                             {"admin", first.access.admin}}};
  for (const Member& member : members) {
    if (member.config.seed != first.seed)
      return Fail(Reason::kBadInput, "nodes {} and {} have different seeds", first.node,
                  member.config.node);
    for (const auto& [name, addresses] : member.config.peers) {
      if (fleet.peers.contains(name)) continue;
      for (const Address& address : addresses) fleet.peers[name].push_back(Spell(address, folder));
    }
  }
  for (const Member& member : members) {
    const std::string& name = member.config.node;
    if (std::ranges::count(fleet.access["peer"], name) == 0) fleet.access["peer"].push_back(name);
    if (fleet.peers.contains(name)) continue;
    ASSIGN_OR_RETURN(const Address address, OwnAddress(member.config));
    fleet.peers[name] = {Spell(address, folder)};
  }
  return fleet;
}

// The options' dataset if they describe one, and otherwise those of a member like the node.
absl::StatusOr<std::string> DatasetsFor(const NodePlan& node, const InitOptions& options,
                                        const std::vector<Member>& members) {
  const auto is_alike = [&](const Member& member) {
    return std::ranges::any_of(member.config.datasets, [&](const auto& named) {
      return node.url.empty() || (named.second.url == kPushUrl) == (node.url == kPushUrl);
    });
  };
  const auto model = std::ranges::find_if(members, is_alike);
  if (model == members.end() || !options.tables.empty() || !options.columns.empty())
    return DatasetText(options, node);
  return DatasetsLike(model->text, node);
}

// Puts the nodes into each member's config. Returns what is left for the user to do.
std::string Introduce(const std::vector<NodePlan>& nodes, const std::vector<Member>& members,
                      const fs::path& folder, Files& amended) {
  std::string steps;
  for (const Member& member : members) {
    std::optional<std::string> text = member.text;
    for (const NodePlan& node : nodes) text = text ? WithPeer(*text, node) : text;
    if (text) amended.emplace_back(member.file, *text);
    steps += fmt::format(
        "  {}{}\n", Inert((folder / member.file).string()),
        text ? "" : ", once you have added the new nodes to its [peers] and to `peer` in [access]");
  }
  return "Copy these configs to their machines too, and send each daemon SIGHUP:\n" + steps;
}

// Returns what to tell the user.
absl::StatusOr<std::string> AddNodes(const InitOptions& options, const std::vector<NodePlan>& nodes,
                                     const KeyPair& authority, Files& files, Files& amended) {
  if (nodes.empty()) return "";
  ASSIGN_OR_RETURN(const std::vector<Member> members, ReadMembers(options.folder));
  ASSIGN_OR_RETURN(FleetPlan fleet, ReadFleet(members, options.folder));
  for (const NodePlan& node : nodes) {
    if (fleet.peers.contains(node.name))
      return Fail(Reason::kBadInput, "the fleet has a node {} already", node.name);
    for (const auto& [name, addresses] : fleet.peers) {
      if (addresses == std::vector{node.PeerAddress()})
        return Fail(Reason::kBadInput, "{} is the address of {}", node.PeerAddress(), name);
    }
    fleet.Add(node);
  }
  std::string steps;
  for (const NodePlan& node : nodes) {
    ASSIGN_OR_RETURN(const std::string datasets, DatasetsFor(node, options, members));
    RETURN_IF_ERROR(
        AddNodeFiles(authority, node, ConfigText(fleet, node) + datasets, files).status());
    steps += fmt::format(
        "Wrote {0}. Check the datasets at the end of its {1}, copy it to its machine, and run:\n"
        "  reckond --config {0}/{1}\n",
        Inert((options.folder / node.name).string()), kConfigFile);
  }
  return steps + Introduce(nodes, members, options.folder, amended);
}

// The hosts that the fleet's configs name, as far as those can be read.
std::set<std::string> KnownHosts(const fs::path& folder) {
  std::set<std::string> hosts;
  for (const Member& member : ReadMembers(folder).value_or(std::vector<Member>())) {
    for (const Address& address : member.config.listen) hosts.insert(FoldCase(address.host()));
    for (const auto& [name, addresses] : member.config.peers) {
      for (const Address& address : addresses) hosts.insert(FoldCase(address.host()));
    }
  }
  return hosts;
}

// A node's certificate carries the name of its host, and [access] gives roles to that name too.
absl::Status CheckNoHostIsAClient(const InitOptions& options, const std::vector<NodePlan>& nodes) {
  const auto clash = [](const std::string& name) {
    return Fail(
        Reason::kBadInput,
        "the node on the host {0} would have the roles of the client {0}; nothing was written. "
        "Give the client another name, or the host its full one",
        name);
  };
  std::set<std::string> hosts = KnownHosts(options.folder);
  for (const NodePlan& node : nodes) {
    if (!node.address) continue;
    const fs::path holder = options.folder / node.address->host();
    if (std::error_code unknown; fs::exists(TlsFiles::In(holder).cert, unknown) &&
                                 !fs::exists(holder / kConfigFile, unknown))
      return clash(node.address->host());
    hosts.insert(FoldCase(node.address->host()));
  }
  for (const std::string& client : options.added_clients) {
    if (hosts.contains(FoldCase(client))) return clash(client);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ExtendFleet(const InitOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<NodePlan> nodes, PlanNodes(options.added_nodes, options.urls));
  ASSIGN_OR_RETURN(const KeyPair authority, ReadAuthority(options.folder));
  Files files;
  Files amended;
  ASSIGN_OR_RETURN(std::string steps, AddNodes(options, nodes, authority, files, amended));
  for (const std::string& name : options.added_clients) {
    RETURN_IF_ERROR(CheckHolderName(name));
    if (std::ranges::count(files, TlsFiles::In(name).cert, &Files::value_type::first) > 0)
      return Fail(Reason::kBadInput, "the name {} is taken", name);
    RETURN_IF_ERROR(AddCertificates(authority, {name}, files));
    steps += fmt::format(
        "Wrote {}, for --tls-dir. To give it a role on a node, list \"{}\" in that node's "
        "[access].\n",
        Inert((options.folder / name).string()), name);
  }
  RETURN_IF_ERROR(CheckNoHostIsAClient(options, nodes));
  RETURN_IF_ERROR(WriteNewFiles(options.folder, files));
  RETURN_IF_ERROR(ReplaceFiles(options.folder, amended));
  fmt::print("{}", steps);
  return absl::OkStatus();
}

}  // namespace reckon
