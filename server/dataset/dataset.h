#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/protocol/replica.h"
#include "reckon/v1/admin.pb.h"
#include "server/metrics/metrics.h"
#include "server/store/lease.h"
#include "server/store/store.h"

namespace reckon {
namespace v1 {
class Catalog;
class ReadCatalogRequest;
}  // namespace v1

// What all datasets of a daemon share. It outlives them.
struct Resources {
  const Config& config;
  uint64_t instance;
  PagePool& pool;
  Storage storage;
  Leases& leases;
  Metrics& metrics;
};

using RefreshSink = absl::FunctionRef<absl::Status(const v1::RefreshResponse&)>;

// One configured dataset, with its state. Thread-safe.
class Dataset {
 public:
  virtual ~Dataset() = default;

  // The labels of the tables that it stands for now, and any of its names that fits none.
  virtual absl::StatusOr<std::vector<std::string>> ListTables(const std::stop_token& stop) = 0;

  // `table` is empty for a dataset of one table. No table outside of the dataset can be opened.
  virtual absl::StatusOr<std::unique_ptr<Replica>> Open(const std::string& table,
                                                        std::stop_token stop) = 0;

  // The table need not exist.
  virtual absl::StatusOr<v1::Position> ReadPosition(const std::string& table,
                                                    const std::stop_token& stop) = 0;

  // Shows all that feeds any of its tables.
  virtual absl::StatusOr<v1::Position> ReadWholePosition(const std::stop_token& stop) {
    return ReadPosition("", stop);
  }

  // Gives the roots of those of the tables that are followed and current. It scans nothing.
  virtual absl::Status ReadRoots(const v1::GetRoots& /*request*/, v1::Roots& /*roots*/,
                                 const std::stop_token& /*stop*/) {
    return Fail(Reason::kNoState, "a pushed dataset follows no tables");
  }

  virtual absl::StatusOr<v1::Heartbeat> ReadHeartbeat(const std::stop_token& /*stop*/) {
    return Fail(Reason::kBadInput, "a pushed dataset has no heartbeat");
  }

  // A pushed dataset has no database, and so an empty catalog.
  virtual absl::Status ReadCatalog(const v1::ReadCatalogRequest& /*request*/,
                                   v1::Catalog& /*catalog*/, const std::stop_token& /*stop*/) {
    return absl::OkStatus();
  }

  // Scans each table now, and tells `sink` how that went.
  virtual absl::Status Refresh(RefreshSink sink, const std::stop_token& stop) = 0;

  // Does the background work that is due, such as rebuilding stale state. One thread calls it.
  virtual absl::Status Maintain(const std::stop_token& stop) = 0;

  virtual void Describe(v1::DatasetStatus& status) = 0;
};

// Changes with the hasher, with this release's encodings, and with any of `more`.
std::string SettingsId(const Hasher& hasher, std::span<const std::string> more);

}  // namespace reckon
