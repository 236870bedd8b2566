#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <deque>
#include <string>
#include <thread>

#include "common/config/config.h"
#include "common/index/page_pool.h"
#include "reckon/v1/admin.pb.h"
#include "server/dataset/open_datasets.h"
#include "server/metrics/metrics.h"

namespace reckon {

// Everything that a daemon holds, apart from its sockets and its jobs. Thread-safe.
class Node {
 public:
  Node(Config first, Metrics& metrics);

  // The config in use. The reference stays valid after a reload, but the next call may give
  // another, which lacks a dataset or a peer that this one has.
  const Config& config() const;
  uint64_t instance() const { return instance_; }
  PagePool& pool() { return pool_; }
  Metrics& metrics() const { return metrics_; }

  // While the loan is held, config() has this dataset with an unchanged `definition`. A reload that
  // changes it calls `recall`, and waits for the loan.
  absl::StatusOr<DatasetLoan> FindDataset(const std::string& name, Recall recall = nullptr) const;
  // For one responder. It keeps a loan of each dataset that it has been asked about.
  Host host(const Recall& recall = nullptr) const;

  // Takes on a newly read config. It refuses, and changes nothing, if the config could not be read
  // or differs in a setting that takes a restart. Only one thread may call it.
  absl::Status Reload(absl::StatusOr<Config> read);

  // Without the results of comparisons.
  v1::GetStatusResponse Status() const;

 private:
  Metrics& metrics_;
  const uint64_t instance_;

  mutable absl::Mutex mutex_;
  // The last is in use. The others stay because datasets and jobs that began under them refer to
  // them. Each takes a few kilobytes, and a reload that changes nothing adds none.
  std::deque<Config> configs_ ABSL_GUARDED_BY(mutex_);
  absl::Time loaded_ ABSL_GUARDED_BY(mutex_);
  absl::Status last_reload_ ABSL_GUARDED_BY(mutex_);

  PagePool pool_;
  Leases leases_;
  OpenDatasets datasets_;
  std::jthread housekeeper_;
};

}  // namespace reckon
