#include "server/dataset/open_datasets.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>
#include <set>
#include <thread>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/signals.h"
#include "common/source/engine.h"
#include "server/dataset/database_dataset.h"
#include "server/dataset/pushed_dataset.h"
#include "server/store/state_folder.h"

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

struct OpenDatasets::SharedDatabase {
  SharedDatabase(const std::string& url, size_t max_connections)
      : connections(url, max_connections) {}

  DatabasePool connections;
  // Set while a dataset follows the database. Only the thread that opens and closes uses these.
  std::shared_ptr<Follower> follower;
  bool has_started_follower = false;
};

struct OpenDatasets::Entry {
  // Its config is the one under which the dataset was opened.
  const Resources resources;
  const DatasetConfig& settings;
  // Null for a pushed dataset.
  std::shared_ptr<SharedDatabase> database;
  std::shared_ptr<Follower> follower;
  std::unique_ptr<Dataset> dataset;
  std::stop_source closing;
  // Guarded by the mutex of OpenDatasets.
  size_t loans = 0;
  std::jthread maintainer;
};

// Ends a loan that Borrow() has counted.
class OpenDatasets::Loan {
 public:
  Loan(absl::Mutex& mutex, Entry& entry, Recall recall) : mutex_(mutex), entry_(entry) {
    if (recall) recall_.emplace(entry.closing.get_token(), std::move(recall));
  }

  ~Loan() {
    recall_.reset();
    absl::MutexLock lock(&mutex_);
    --entry_.loans;
  }

 private:
  absl::Mutex& mutex_;
  Entry& entry_;
  std::optional<std::stop_callback<Recall>> recall_;
};

OpenDatasets::OpenDatasets(Resources shared) : shared_(std::move(shared)) {}

OpenDatasets::~OpenDatasets() { CloseOutdated(Config()); }

void OpenDatasets::CloseOutdated(const Config& next) {
  std::vector<std::unique_ptr<Entry>> outdated;
  {
    absl::MutexLock lock(&mutex_);
    for (auto& [name, entry] : entries_) {
      const auto kept = next.datasets.find(name);
      if (kept == next.datasets.end() || kept->second.definition != entry->settings.definition)
        outdated.push_back(std::move(entry));
    }
    std::erase_if(entries_, [](const auto& named) { return named.second == nullptr; });
  }
  for (const auto& entry : outdated) {
    entry->closing.request_stop();
    entry->maintainer.request_stop();
  }
  for (const auto& entry : outdated) {
    entry->maintainer = {};
    const auto is_unused = [&entry] { return entry->loans == 0; };
    absl::MutexLock lock(&mutex_, absl::Condition(&is_unused));
  }
  for (const auto& entry : outdated) {
    SharedDatabase* const database = entry->database.get();
    if (database == nullptr || database->follower == nullptr || IsFollowed(*database)) continue;
    std::exchange(database->follower, nullptr)->Stop();
    database->has_started_follower = false;
  }
}

void OpenDatasets::OpenMissing(const Config& config) {
  // Scanned state can be had again. Pushed state cannot, and stays when its dataset goes.
  for (const std::filesystem::path& folder : ListFolder(DatabaseStateRoot(config.state_dir))) {
    if (!config.datasets.contains(folder.filename())) RemoveAll(folder);
  }
  std::vector<std::shared_ptr<SharedDatabase>> followed;
  for (const auto& [name, settings] : config.datasets) {
    if (Borrow(name) != nullptr) continue;
    std::unique_ptr<Entry> entry = Open(name, config);
    if (settings.follow) followed.push_back(entry->database);
    absl::MutexLock lock(&mutex_);
    entries_[name] = std::move(entry);
  }
  for (const auto& database : followed) {
    if (!std::exchange(database->has_started_follower, true)) database->follower->Start();
  }
}

std::unique_ptr<OpenDatasets::Entry> OpenDatasets::Open(const std::string& name,
                                                        const Config& config) const {
  const DatasetConfig& settings = config.datasets.at(name);
  std::unique_ptr<Entry> entry(new Entry{
      {config, shared_.instance, shared_.pool, shared_.storage, shared_.leases, shared_.metrics},
      settings});
  if (settings.url == kPushUrl) {
    entry->dataset = std::make_unique<PushedDataset>(name, entry->resources);
  } else {
    SharedDatabase& database = *(entry->database = DatabaseAt(settings.url));
    if (settings.follow && database.follower == nullptr) {
      const FollowerSettings who{config.node, config.seed, config.max_retained_log_bytes};
      database.follower =
          std::make_shared<Follower>(EngineOf(settings.url).open_change_log(settings.url, who),
                                     settings.url, database.connections, shared_.pool);
    }
    if (settings.follow) entry->follower = database.follower;
    entry->dataset = std::make_unique<DatabaseDataset>(name, database.connections,
                                                       entry->follower.get(), entry->resources);
  }
  entry->maintainer = std::jthread([name, &dataset = *entry->dataset](const std::stop_token& stop) {
    Maintain(name, dataset, stop);
  });
  return entry;
}

std::shared_ptr<OpenDatasets::SharedDatabase> OpenDatasets::DatabaseAt(
    const std::string& url) const {
  absl::MutexLock lock(&mutex_);
  for (const auto& [name, entry] : entries_) {
    if (entry->settings.url == url) return entry->database;
  }
  return std::make_shared<SharedDatabase>(url, shared_.config.max_connections);
}

bool OpenDatasets::IsFollowed(const SharedDatabase& database) const {
  absl::MutexLock lock(&mutex_);
  return std::ranges::any_of(entries_, [&](const auto& named) {
    return named.second->database.get() == &database && named.second->settings.follow;
  });
}

DatasetLoan OpenDatasets::Borrow(const std::string& name, Recall recall) const {
  Entry* entry = nullptr;
  {
    absl::MutexLock lock(&mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) return nullptr;
    entry = found->second.get();
    ++entry->loans;
  }
  return {std::make_shared<Loan>(mutex_, *entry, std::move(recall)), entry->dataset.get()};
}

void OpenDatasets::CloseIdleConnections() const {
  std::set<std::shared_ptr<SharedDatabase>> databases;
  {
    absl::MutexLock lock(&mutex_);
    for (const auto& [name, entry] : entries_) {
      if (entry->database != nullptr && EngineOf(entry->settings.url).waits_for_idle_connections)
        databases.insert(entry->database);
    }
  }
  for (const auto& database : databases) {
    if (!IsFollowed(*database)) database->connections.CloseIfUnusedFor(kMaxIdleTime);
  }
}

}  // namespace reckon
