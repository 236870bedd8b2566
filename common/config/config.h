// The daemon's config, as docs/config.md describes it.
#pragma once

#include <absl/time/time.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/index/page_pool.h"
#include "common/net/address.h"
#include "common/row/hasher.h"
#include "common/table/dataset_tables.h"

namespace reckon {

inline constexpr std::string_view kPushUrl = "push:";

// As a `source`, this stands for whichever node is not a standby.
inline constexpr std::string_view kAutoSource = "auto";

// The tables of a dataset, and how the daemon keeps and compares them.
struct DatasetConfig : DatasetTables {
  // Only a pushed dataset has these, since it has no database to describe it.
  std::vector<Column> columns;
  HashAlgorithm hash = HashAlgorithm::kSha256;
  bool share_values = false;
  bool follow = false;
  // The database of `url`, for a user who may write to it. Empty if it may not be repaired.
  std::string repair_url;
  // State that is this old is scanned again. A followed table is then checked against the scan.
  absl::Duration refresh = absl::InfiniteDuration();
  // The next two are for jobs whose request does not say. An empty source means this node.
  absl::Duration max_age;
  std::string source;
  // The time between the starts of periodic jobs.
  absl::Duration interval = absl::InfiniteDuration();
  // The dataset's part of the file in one spelling, less the keys that each job reads afresh. A
  // reload leaves a dataset open if this has not changed. It may hold a password.
  std::string definition;
};

struct FilterConfig {
  // For each level of the index. The last also serves those below it, and ingested files. Empty for
  // no filters. docs/benchmarks.md compares the choices.
  std::vector<double> false_positive_rates = {0.001, 0.005, 0.01, 0.01, 0.02};
  // For one file.
  uint64_t max_bytes = 4'000'000;
};

// For each role, patterns of certificate names. An admin also reads and ingests, and whoever
// repairs also reads.
struct AccessConfig {
  std::vector<std::string> peer;
  std::vector<std::string> reader;
  std::vector<std::string> ingest;
  std::vector<std::string> admin;
  std::vector<std::string> repair;
};

struct JobsConfig {
  uint64_t max_running = 8;
  // Beyond either of these, the oldest jobs that have ended are removed, periodic ones first.
  uint64_t max_kept = 200;
  uint64_t max_kept_bytes = 1'000'000'000;
  // For this long after its last write, a job with an undo log stays and counts towards neither.
  absl::Duration keep_undo_logs = absl::Hours(30 * 24);
};

// Every path in it is absolute.
struct Config {
  std::string node;
  std::filesystem::path state_dir;
  std::vector<Address> listen;
  std::optional<Address> metrics;
  Seed seed{};
  uint64_t memory_bytes = kDefaultMemoryBytes;
  absl::Duration lease = absl::Minutes(10);
  // For scans and reads, to one database.
  uint64_t max_connections = 4;
  // A temporary slot that holds back more is dropped.
  uint64_t max_retained_log_bytes = 10'000'000'000;
  FilterConfig filters;
  AccessConfig access;
  JobsConfig jobs;
  std::optional<TlsFiles> tls;
  // Several addresses are one copy in several shards.
  std::map<std::string, std::vector<Address>> peers;
  std::map<std::string, DatasetConfig> datasets;
  // The whole file in one spelling. It holds secrets.
  std::string definition;
};

// A failure names the key and its line. Relative paths are taken from `folder`. `node`, if given,
// takes the place of that key.
absl::StatusOr<Config> ParseConfig(std::string_view toml, const std::filesystem::path& folder,
                                   const std::string& node = "");
absl::StatusOr<Config> LoadConfig(const std::filesystem::path& file, const std::string& node = "");

// Names of nodes and datasets appear in paths, certificates and metrics, and so are kept plain.
absl::Status CheckName(std::string_view name);

}  // namespace reckon
