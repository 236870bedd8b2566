#include "common/config/changes.h"

#include <fmt/format.h>

#include <set>
#include <vector>

namespace reckon {
namespace {

std::set<std::string> TextsOf(const std::vector<Address>& addresses) {
  std::set<std::string> texts;
  for (const Address& address : addresses) texts.insert(address.text());
  return texts;
}

std::string TextOf(const std::optional<Address>& address) { return address ? address->text() : ""; }

std::vector<std::filesystem::path> PathsOf(const std::optional<TlsFiles>& tls) {
  if (!tls) return {};
  return {tls->ca, tls->cert, tls->key};
}

}  // namespace

absl::Status CheckReloadable(const Config& running, const Config& next) {
  std::vector<std::string_view> changed;
  const auto keep = [&](std::string_view key, const auto& before, const auto& after) {
    if (before != after) changed.push_back(key);
  };
  keep("node", running.node, next.node);
  keep("state_dir", running.state_dir, next.state_dir);
  keep("listen", TextsOf(running.listen), TextsOf(next.listen));
  keep("metrics", TextOf(running.metrics), TextOf(next.metrics));
  keep("seed", running.seed, next.seed);
  keep("memory", running.memory_bytes, next.memory_bytes);
  keep("lease", running.lease, next.lease);
  keep("max_connections", running.max_connections, next.max_connections);
  keep("max_retained_wal", running.max_retained_log_bytes, next.max_retained_log_bytes);
  keep("filters.false_positive_rates", running.filters.false_positive_rates,
       next.filters.false_positive_rates);
  keep("filters.max_bytes", running.filters.max_bytes, next.filters.max_bytes);
  keep("tls", PathsOf(running.tls), PathsOf(next.tls));
  if (changed.empty()) return absl::OkStatus();
  return Fail(Reason::kBadInput, "a change to `{}` takes a restart", fmt::join(changed, "` or `"));
}

std::string DescribeChanges(const Config& running, const Config& next) {
  std::vector<std::string_view> added;
  std::vector<std::string_view> reopened;
  std::vector<std::string_view> removed;
  for (const auto& [name, dataset] : next.datasets) {
    const auto before = running.datasets.find(name);
    if (before == running.datasets.end()) {
      added.push_back(name);
    } else if (before->second.definition != dataset.definition) {
      reopened.push_back(name);
    }
  }
  for (const auto& [name, dataset] : running.datasets) {
    if (!next.datasets.contains(name)) removed.push_back(name);
  }
  return fmt::format("added={} reopened={} removed={}", fmt::join(added, ","),
                     fmt::join(reopened, ","), fmt::join(removed, ","));
}

}  // namespace reckon
