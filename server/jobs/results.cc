#include "server/jobs/results.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "common/base/sealed.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "common/report/report.h"
#include "server/jobs/compression.h"
#include "server/jobs/lineup.h"

namespace reckon {
namespace {

// Returns whether the outcome is news.
bool Update(v1::Summary summary, v1::Comparison& comparison) {
  const v1::Summary& before = comparison.summary();
  const bool changed = before.verdict() != summary.verdict() ||
                       before.failure().reason() != summary.failure().reason() ||
                       DifferingRows(before) != DifferingRows(summary);
  // A summary that stands for several tables cannot say when each of them last agreed.
  if (summary.table().empty() && before.has_last_same())
    *summary.mutable_last_same() = before.last_same();
  if (summary.verdict() != v1::VERDICT_INCOMPLETE)
    *comparison.mutable_verified() = ToTimestamp(MomentOf(summary));
  *comparison.mutable_finished() = ToTimestamp(absl::Now());
  *comparison.mutable_summary() = std::move(summary);
  return changed;
}

// Whether a job under the present config could still give this result. One that none could give
// would never be replaced, and so would stay in the metrics for good.
bool IsCurrent(const Config& config, const DatasetConfig& dataset, const v1::Summary& summary) {
  const std::string& peer = summary.peer();
  const std::string& source = summary.source_node();
  if (peer.empty()) return dataset.source == kAutoSource;
  // If the config names no source, the source is this node or a peer of which it is a shard.
  const bool own_source =
      source.empty() || source == dataset.source || dataset.source == kAutoSource ||
      (dataset.source.empty() && (source == config.node || (config.peers.contains(source) &&
                                                            config.peers.at(source).size() > 1)));
  return own_source && peer != dataset.source &&
         (peer == config.node || std::ranges::count(WholePeers(config), peer) > 0) &&
         (dataset.table.empty() || summary.table() == ValidUtf8(dataset.table));
}

absl::Status LoadStored(const std::filesystem::path& file, v1::GetStatusResponse& stored) {
  ASSIGN_OR_RETURN(std::string bytes, ReadSealedFile(file));
  const std::optional<std::string> plain = Decompress(std::move(bytes));
  return plain && stored.ParseFromString(*plain) ? absl::OkStatus() : Damaged(file);
}

}  // namespace

absl::Time MomentOf(const v1::Summary& summary) {
  return std::min(ToTime(summary.source().as_of()), ToTime(summary.target().as_of()));
}

Results::Results(const Config& config) : node_(config.node), file_(config.state_dir / "results") {
  v1::GetStatusResponse stored;
  if (const absl::Status loaded = LoadStored(file_, stored); !loaded.ok()) {
    if (std::error_code ignored; exists(file_, ignored))
      spdlog::warn("results_unreadable why={}", Quoted(MessageOf(loaded)));
    return;
  }
  for (const v1::DatasetStatus& dataset : stored.datasets()) {
    if (dataset.has_received()) received_[dataset.name()] = dataset.received();
    for (const v1::Comparison& comparison : dataset.comparisons()) {
      const v1::Summary& summary = comparison.summary();
      latest_[dataset.name()][{summary.peer(), summary.table()}] = comparison;
    }
  }
  KeepCurrent(config);
}

void Results::KeepCurrent(const Config& config) {
  const auto is_gone = [&](const auto& named) { return !config.datasets.contains(named.first); };
  absl::MutexLock lock(&mutex_);
  std::erase_if(received_, is_gone);
  std::erase_if(latest_, is_gone);
  for (auto& [name, comparisons] : latest_) {
    std::erase_if(comparisons, [&, &dataset = config.datasets.at(name)](const auto& known) {
      return !IsCurrent(config, dataset, known.second.summary());
    });
  }
}

bool Results::Record(const std::string& dataset, const v1::Summary& summary) {
  absl::MutexLock lock(&mutex_);
  Comparisons& comparisons = latest_[dataset];
  comparisons.erase({"", ""});
  comparisons.erase({summary.peer(), ""});
  if (!summary.table().empty())
    return Update(summary, comparisons[{summary.peer(), summary.table()}]);
  bool covered = false;
  bool changed = false;
  for (auto& [pair, comparison] : comparisons) {
    if (!summary.peer().empty() && pair.first != summary.peer()) continue;
    changed = Update(summary, comparison) || changed;
    comparison.mutable_summary()->set_peer(pair.first);
    comparison.mutable_summary()->set_table(pair.second);
    covered = true;
  }
  return covered ? changed : Update(summary, comparisons[{summary.peer(), ""}]);
}

void Results::KeepOnly(const std::string& dataset, const std::string& peer,
                       std::span<const std::string> tables) {
  const std::set<std::string_view> kept(tables.begin(), tables.end());
  absl::MutexLock lock(&mutex_);
  std::erase_if(latest_[dataset], [&](const auto& known) {
    return known.first.first == peer && !kept.contains(known.first.second);
  });
}

void Results::Forget(const std::string& dataset) {
  if (absl::MutexLock lock(&mutex_); latest_.erase(dataset) == 0) return;
  Save().IgnoreError();
}

v1::ReceivedResults Results::OfTarget(const std::string& dataset, const std::string& target) const {
  v1::ReceivedResults results;
  results.set_node(node_);
  absl::MutexLock lock(&mutex_);
  if (!latest_.contains(dataset)) return results;
  for (const auto& [pair, comparison] : latest_.at(dataset)) {
    if (pair.first == target) *results.add_comparisons() = comparison;
  }
  return results;
}

void Results::Receive(const std::string& dataset, v1::ReceivedResults results) {
  absl::MutexLock lock(&mutex_);
  received_[dataset] = std::move(results);
}

void Results::Describe(v1::DatasetStatus& status) const {
  absl::MutexLock lock(&mutex_);
  const auto received = received_.find(status.name());
  if (received != received_.end() && !received->second.comparisons().empty())
    *status.mutable_received() = received->second;
  if (!latest_.contains(status.name())) return;
  for (const auto& [pair, comparison] : latest_.at(status.name()))
    *status.add_comparisons() = comparison;
}

absl::Status Results::Save() const {
  absl::MutexLock saving(&saving_);
  v1::GetStatusResponse stored;
  {
    absl::MutexLock lock(&mutex_);
    for (const auto& [name, comparisons] : latest_) stored.add_datasets()->set_name(name);
    for (const auto& [name, results] : received_) {
      if (!latest_.contains(name)) stored.add_datasets()->set_name(name);
    }
  }
  for (v1::DatasetStatus& dataset : *stored.mutable_datasets()) Describe(dataset);
  return ReplaceFile(file_, Seal(CompressIfLarge(stored.SerializeAsString())));
}

}  // namespace reckon
