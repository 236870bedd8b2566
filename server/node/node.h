#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <map>
#include <string>
#include <thread>
#include <tuple>

#include "common/config/config.h"
#include "common/index/page_pool.h"
#include "common/source/database_pool.h"
#include "reckon/v1/admin.pb.h"
#include "server/dataset/dataset.h"
#include "server/metrics/metrics.h"

namespace reckon {

class Follower;

// Everything that a daemon holds, apart from its sockets and its jobs. Thread-safe.
class Node {
 public:
  Node(Config config, Metrics& metrics);
  ~Node();

  const Config& config() const { return config_; }
  uint64_t instance() const { return resources_.instance; }
  PagePool& pool() { return pool_; }
  Metrics& metrics() const { return resources_.metrics; }

  absl::StatusOr<Dataset*> FindDataset(const std::string& name);
  Host host();

  // Without the results of comparisons.
  v1::GetStatusResponse Status() const;

 private:
  const Config config_;
  PagePool pool_;
  Leases leases_;
  const Resources resources_;
  // By URL.
  std::map<std::string, DatabasePool> databases_;
  std::map<std::string, std::unique_ptr<Follower>> followers_;
  std::map<std::string, std::unique_ptr<Dataset>> datasets_;

  std::vector<std::jthread> background_;
};

}  // namespace reckon
