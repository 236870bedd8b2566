#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <string>

#include "common/net/address.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// The daemon's Prometheus metrics, as docs/operations.md lists them. Counters are kept here. Gauges
// are read from the node's status at each scrape, so that none outlives what it describes.
// Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Serves /metrics and /healthz until the result is dropped.
  absl::StatusOr<std::shared_ptr<void>> Serve(const Address& address,
                                              std::function<v1::GetStatusResponse()> status);

  void CountScan(const std::string& dataset, uint64_t rows);
  // Adding none starts the series.
  void CountDisagreements(const std::string& dataset, const std::string& table, int count);
  void RecordCall(const char* method, absl::Duration duration);
  void RecordComparison(const std::string& dataset, const v1::Summary& summary);
  // `kind` is "plan", "apply" or "undo".
  void CountRepairJob(const std::string& dataset, const char* kind, const std::string& outcome);
  void CountWrites(const std::string& dataset, const char* kind, const v1::Summary& summary);

 private:
  struct Counters;
  std::unique_ptr<Counters> counters_;
};

}  // namespace reckon
