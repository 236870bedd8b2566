#include "common/config/config.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/config/dataset_section.h"
#include "common/config/section.h"

namespace reckon {
namespace {

class ConfigReader {
 public:
  explicit ConfigReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Config Read(Section top, const std::string& node) {
    top.AllowOnly({"node", "state_dir", "listen", "metrics", "seed", "seed_file", "access", "jobs",
                   "memory", "lease", "max_connections", "max_retained_wal", "filters", "tls",
                   "peers", "datasets"});
    if (node.empty()) top.Require("node");
    for (const char* key : {"state_dir", "listen"}) top.Require(key);
    config_.node = node.empty() ? top.Text("node") : node;
    top.Check("node", CheckName(config_.node));
    config_.state_dir = folder_ / top.Text("state_dir");
    ReadSeed(top);
    ReadAccess(top.Table("access"));
    ReadJobs(top.Table("jobs"));
    top.Parse("memory", config_.memory_bytes, ParseSize);
    top.Parse("lease", config_.lease, AtLeast(absl::Seconds(30)));
    top.Count("max_connections", config_.max_connections);
    top.Parse("max_retained_wal", config_.max_retained_log_bytes, ParseSize);
    ReadFilters(top.Table("filters"));
    if (top.Has("tls")) ReadTls(top.Table("tls"));
    config_.listen = ReadAddresses(top, "listen");
    top.Parse("metrics", config_.metrics,
              [this](const std::string& text) { return Address::Parse(text, folder_); });
    if (config_.metrics && config_.metrics->is_unix())
      top.Reject("metrics", "it must be HOST:PORT");
    ReadPeers(top.Table("peers"));
    Section datasets = top.Table("datasets");
    for (const std::string& name : datasets.Keys()) {
      datasets.Check(name, CheckName(name));
      config_.datasets[name] = ReadDataset(name, datasets.Table(name), folder_);
      config_.datasets[name].spec.readings[kSource].memory_bytes = config_.memory_bytes;
      const std::string& source = config_.datasets[name].source;
      if (!source.empty() && source != kAutoSource && source != config_.node &&
          !config_.peers.contains(source))
        datasets.Table(name).Reject("source", "it must be \"auto\", this node or a peer");
    }
    config_.definition = top.Canonical();
    return std::move(config_);
  }

 private:
  void ReadSeed(Section& top) {
    const auto parse = Expecting(ParseSeed, "32 hex digits, as `reckon init` draws");
    if (!top.Has("seed_file")) top.Require("seed");
    if (top.Has("seed_file") && top.Has("seed")) top.Reject("seed_file", "there is a `seed` too");
    top.Parse("seed", config_.seed, parse);
    top.Parse("seed_file", config_.seed, [&](const std::string& file) -> absl::StatusOr<Seed> {
      ASSIGN_OR_RETURN(const std::string seed, ReadSecret(folder_ / file));
      return parse(seed);
    });
  }

  void ReadAccess(Section section) {
    section.AllowOnly({"peer", "reader", "ingest", "admin", "repair"});
    config_.access = {section.List("peer"), section.List("reader"), section.List("ingest"),
                      section.List("admin"), section.List("repair")};
  }

  void ReadJobs(Section section) {
    section.AllowOnly({"max_running", "max_kept", "max_kept_size", "keep_undo_logs"});
    section.Count("max_running", config_.jobs.max_running);
    section.Count("max_kept", config_.jobs.max_kept);
    section.Parse("max_kept_size", config_.jobs.max_kept_bytes, ParseSize);
    section.Parse("keep_undo_logs", config_.jobs.keep_undo_logs, AtLeast(absl::Seconds(1)));
  }

  void ReadFilters(Section section) {
    constexpr uint64_t kMinBytes = 10'000;
    section.AllowOnly({"false_positive_rates", "max_bytes"});
    FilterConfig& filters = config_.filters;
    if (section.Has("false_positive_rates"))
      filters.false_positive_rates = section.Numbers("false_positive_rates");
    for (const double rate : filters.false_positive_rates) {
      const bool usable = rate >= 1e-6 && rate <= 0.5;
      if (!usable) section.Reject("false_positive_rates", "each must be from 0.000001 to 0.5");
    }
    section.Parse("max_bytes", filters.max_bytes, ParseSize);
    if (filters.max_bytes < kMinBytes) section.Reject("max_bytes", "it must be at least 10KB");
  }

  void ReadTls(Section tls) {
    tls.AllowOnly({"ca", "cert", "key"});
    for (const char* key : {"ca", "cert", "key"}) tls.Require(key);
    config_.tls = {folder_ / tls.Text("ca"), folder_ / tls.Text("cert"), folder_ / tls.Text("key")};
  }

  std::vector<Address> ReadAddresses(Section& section, std::string_view key) const {
    std::vector<Address> addresses;
    for (const std::string& text : section.List(key)) {
      const absl::StatusOr<Address> address = Address::Parse(text, folder_);
      if (!section.Check(key, address.status())) continue;
      if (!address->is_unix() && !config_.tls) {
        section.Reject(key, "a TCP address needs mutual TLS, and there is no [tls] table");
      }
      addresses.push_back(*address);
    }
    if (addresses.empty()) section.Reject(key, "it needs an address");
    return addresses;
  }

  void ReadPeers(Section peers) {
    for (const std::string& name : peers.Keys()) {
      peers.Check(name, CheckName(name));
      std::vector<Address> addresses = ReadAddresses(peers, name);
      if (name != config_.node) {
        config_.peers[name] = std::move(addresses);
      } else if (addresses.size() > 1) {
        peers.Reject(name, "that is this node's own name; a list of shards needs another");
      }
    }
  }

  std::filesystem::path folder_;
  Config config_;
};

}  // namespace

absl::StatusOr<Config> ParseConfig(std::string_view toml, const std::filesystem::path& folder,
                                   const std::string& node) {
  ASSIGN_OR_RETURN(const toml::table table, ParseToml(toml));
  absl::Status fault;
  Config config = ConfigReader(folder).Read({table, "", fault}, node);
  RETURN_IF_ERROR(fault);
  return config;
}

absl::StatusOr<Config> LoadConfig(const std::filesystem::path& file, const std::string& node) {
  ASSIGN_OR_RETURN(const std::string toml, ReadSmallFile(file));
  return Within(file.string(),
                ParseConfig(toml, std::filesystem::absolute(file).parent_path(), node));
}

absl::Status CheckName(std::string_view name) {
  // A certificate's common name holds 64.
  constexpr size_t kMaxNameBytes = 63;
  if (name == kAutoSource) return Fail(Reason::kBadInput, "the name {} is reserved", name);
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, is_plain)) {
    return absl::OkStatus();
  }
  return Fail(Reason::kBadInput,
              "{} is not a name: up to {} letters, digits, '_', '-' and '.', beginning with a "
              "letter or digit",
              Quoted(name), kMaxNameBytes);
}

}  // namespace reckon
