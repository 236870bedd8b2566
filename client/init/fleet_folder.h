// The folder that `reckon init` writes. It has a folder for the authority, and one for each holder
// of a certificate. A holder is a node if it also has a config, and otherwise a client.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/config/config.h"
#include "common/net/certificates.h"

namespace reckon {

inline constexpr const char* kAuthorityFolder = "ca";
inline constexpr const char* kAdminFolder = "admin";
inline constexpr const char* kConfigFile = "reckon.toml";
inline constexpr const char* kAuthorityCertificate = "ca/ca.crt";
inline constexpr const char* kAuthorityKey = "ca/ca.key";

struct NodePlan {
  std::string name;
  // None for a node that its peers reach through its socket.
  std::optional<Address> address;
  std::string url;

  // As its peers' configs spell it.
  std::string PeerAddress() const;
};

// Paths within the fleet's folder, and their contents.
using Files = std::vector<std::pair<std::filesystem::path, std::string>>;

// Splits NAME=VALUE, or NAME alone.
std::pair<std::string, std::string> SplitSetting(const std::string& setting);

absl::Status CheckHolderName(const std::string& name);

// `settings` and `urls` are as in InitOptions.
absl::StatusOr<std::vector<NodePlan>> PlanNodes(const std::vector<std::string>& settings,
                                                const std::vector<std::string>& urls);

absl::StatusOr<KeyPair> ReadAuthority(const std::filesystem::path& folder);

absl::Status AddCertificates(const KeyPair& authority, const NodePlan& holder, Files& files);

// Adds the node's certificates and its config, which it also returns as a daemon would read it.
absl::StatusOr<Config> AddNodeFiles(const KeyPair& authority, const NodePlan& node,
                                    const std::string& config, Files& files);

// Writes nothing if any of the files exists.
absl::Status WriteNewFiles(const std::filesystem::path& folder, const Files& files);
absl::Status ReplaceFiles(const std::filesystem::path& folder, const Files& files);

}  // namespace reckon
