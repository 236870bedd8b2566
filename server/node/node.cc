#include "server/node/node.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/random.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/source/engine.h"
#include "server/dataset/database_dataset.h"
#include "server/dataset/pushed_dataset.h"

namespace reckon {

namespace {

constexpr absl::Duration kTick = absl::Milliseconds(200);
constexpr absl::Duration kMaxRetryDelay = absl::Minutes(1);
// Idle connections are closed after this long where they would hold up a server's shutdown. A
// follower sees a shutdown begin, so its database's connections can stay open.
constexpr absl::Duration kMaxIdleTime = absl::Seconds(3);

void Maintain(const std::string& name, Dataset& dataset, const std::stop_token& stop) {
  absl::Duration delay;
  do {
    const absl::Time start = SteadyNow();
    const absl::Status status = dataset.Maintain(stop);
    // Work that keeps failing takes at most a tenth of the time.
    delay = status.ok() ? kTick
                        : std::max(std::clamp(2 * delay, kTick, kMaxRetryDelay),
                                   10 * (SteadyNow() - start));
    if (!status.ok() && !stop.stop_requested()) {
      spdlog::warn("maintenance_failed dataset={} reason={}", name, NameOf(ReasonOf(status)));
    }
  } while (Sleep(delay, stop));
}

}  // namespace

Node::Node(Config config, Metrics& metrics)
    : config_(std::move(config)),
      pool_(config_.memory_bytes, config_.state_dir),
      leases_(config_.lease),
      resources_{config_, Random<uint64_t>() | 1, pool_, Storage(config_.filters), leases_,
                 metrics} {
  // Scanned state can be had again. Pushed state cannot, and stays when its dataset goes.
  for (const std::filesystem::path& folder : ListFolder(DatabaseDataset::StateRoot(config_))) {
    if (!config_.datasets.contains(folder.filename())) RemoveAll(folder);
  }
  for (const auto& [name, settings] : config_.datasets) {
    std::unique_ptr<Dataset>& dataset = datasets_[name];
    if (settings.url == kPushUrl) {
      dataset = std::make_unique<PushedDataset>(name, resources_);
    } else {
      DatabasePool& database =
          databases_.try_emplace(settings.url, settings.url, config_.max_connections).first->second;
      if (settings.follow && !followers_.contains(settings.url)) {
        followers_[settings.url] = std::make_unique<Follower>(
            EngineOf(settings.url)
                .open_change_log(settings.url,
                                 {config_.node, config_.seed, config_.max_retained_log_bytes}),
            settings.url, database, pool_);
      }
      dataset = std::make_unique<DatabaseDataset>(
          name, database, settings.follow ? followers_[settings.url].get() : nullptr, resources_);
    }
    background_.emplace_back(
        [name = name, &dataset](const std::stop_token& stop) { Maintain(name, *dataset, stop); });
  }
  for (const auto& [url, follower] : followers_) follower->Start();
  background_.emplace_back([this](const std::stop_token& stop) {
    while (Sleep(absl::Seconds(1), stop)) {
      leases_.Expire(SteadyNow());
      for (auto& [url, database] : databases_) {
        if (EngineOf(url).waits_for_idle_connections && !followers_.contains(url))
          database.CloseIfUnusedFor(kMaxIdleTime);
      }
      // The allocator would keep what scans and comparisons have freed.
      if (leases_.active() == 0) malloc_trim(0);
    }
  });
}

Node::~Node() {
  background_.clear();
  for (const auto& [url, follower] : followers_) follower->Stop();
}

absl::StatusOr<Dataset*> Node::FindDataset(const std::string& name) {
  const auto found = datasets_.find(name);
  if (found != datasets_.end()) return found->second.get();
  return Fail(Reason::kNotFound, "node {} has no dataset {}", config_.node, Quoted(name));
}

Host Node::host() {
  return {.open = [this](const std::string& name, const std::string& table,
                         std::stop_token stop) -> absl::StatusOr<std::unique_ptr<Replica>> {
            ASSIGN_OR_RETURN(Dataset* const dataset, FindDataset(name));
            return dataset->Open(table, std::move(stop));
          },
          .read_position = [this](const std::string& name, const std::string& table,
                                  const std::stop_token& stop) -> absl::StatusOr<v1::Position> {
            ASSIGN_OR_RETURN(Dataset* const dataset, FindDataset(name));
            return dataset->ReadPosition(table, stop);
          },
          .read_heartbeat = [this](const std::string& name, const std::string& /*table*/,
                                   const std::stop_token& stop) -> absl::StatusOr<v1::Heartbeat> {
            ASSIGN_OR_RETURN(Dataset* const dataset, FindDataset(name));
            return dataset->ReadHeartbeat(stop);
          }};
}

v1::GetStatusResponse Node::Status() const {
  v1::GetStatusResponse status;
  status.set_node(config_.node);
  status.set_version(Version());
  status.set_leases(leases_.active());
  for (const auto& [name, addresses] : config_.peers) status.add_peers(name);
  for (const auto& [name, dataset] : datasets_) {
    v1::DatasetStatus& described = *status.add_datasets();
    described.set_name(name);
    dataset->Describe(described);
  }
  return status;
}

}  // namespace reckon
