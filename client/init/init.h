// `reckon init`, which writes a folder for each node of a fleet, and keeps those up to date.
#pragma once

#include <absl/status/status.h>

#include <filesystem>
#include <string>
#include <vector>

namespace reckon {

struct InitOptions {
  std::filesystem::path folder;
  // Each NAME=HOST:PORT, or NAME alone for a node that is reached through its socket.
  std::vector<std::string> nodes;
  // The next three are for a fleet that exists.
  std::vector<std::string> added_nodes;
  std::vector<std::string> added_clients;
  bool renew = false;

  // Each NAME=URL.
  std::vector<std::string> urls;
  std::string dataset = "main";
  std::vector<std::string> tables;
  std::vector<std::string> key;
  // Of a pushed dataset, each NAME=TYPE.
  std::vector<std::string> columns;
  bool share_values = false;
};

// Does one of the three things below, by the options. None writes anything unless all is in order.
absl::Status RunInit(const InitOptions& options);

absl::Status CreateFleet(const InitOptions& options);
absl::Status ExtendFleet(const InitOptions& options);
absl::Status RenewCertificates(const std::filesystem::path& folder);

}  // namespace reckon
