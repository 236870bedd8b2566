#include "server/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "common/base/status.h"
#include "common/report/report.h"
#include "server/metrics/http_server.h"
#include "server/metrics/status_metrics.h"

namespace reckon {

struct Metrics::Counters {
  using Family = prometheus::Family<prometheus::Counter>;

  Family& Make(const std::string& name, const std::string& help) const {
    return prometheus::BuildCounter()
        .Name("reckon_" + name + "_total")
        .Help(help)
        .Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Family& comparisons = Make("comparisons", "Comparisons that this node ran.");
  Family& exchange_bytes = Make("exchange_bytes", "Bytes of those comparisons.");
  Family& round_trips = Make("exchange_round_trips", "Their round trips.");
  Family& iblt_failures = Make("iblt_failures", "Decodes that failed.");
  Family& iblt_fallbacks =
      Make("iblt_fallbacks", "Comparisons in which an IBLT gave way to detail.");
  prometheus::Family<prometheus::Histogram>& calls = prometheus::BuildHistogram()
                                                         .Name("reckon_rpc_duration_seconds")
                                                         .Help("How long calls took.")
                                                         .Register(*registry);
  Family& disagreements = Make("follow_disagreements", "Rescans that found followed state wrong.");
  Family& repair_jobs = Make("repair_jobs", "Plans, repairs and undos that have ended.");
  Family& written_rows = Make("written_rows", "Rows that repairs and undos have written.");
  Family& scanned_rows = Make("scanned_rows", "Rows read by finished scans.");
};

Metrics::Metrics() : counters_(std::make_unique<Counters>()) {}

Metrics::~Metrics() = default;

absl::StatusOr<std::shared_ptr<void>> Metrics::Serve(
    const Address& address, std::function<v1::GetStatusResponse()> status) {
  const auto page = [gauges = MetricsOfStatus(std::move(status)), counters = counters_->registry] {
    const prometheus::TextSerializer text;
    return text.Serialize(gauges->Collect()) + text.Serialize(counters->Collect());
  };
  return Within("cannot serve metrics on " + address.text(),
                ServeHttp(address, {{"/metrics", page}, {"/healthz", [] { return ""; }}}));
}

void Metrics::CountScan(const std::string& dataset, uint64_t rows) {
  counters_->scanned_rows.Add({{"dataset", dataset}}).Increment(static_cast<double>(rows));
}

void Metrics::CountDisagreements(const std::string& dataset, const std::string& table, int count) {
  counters_->disagreements.Add({{"dataset", dataset}, {"table", table}}).Increment(count);
}

void Metrics::CountRepairJob(const std::string& dataset, const char* kind,
                             const std::string& outcome) {
  counters_->repair_jobs.Add({{"dataset", dataset}, {"kind", kind}, {"outcome", outcome}})
      .Increment();
}

void Metrics::CountWrites(const std::string& dataset, const char* kind,
                          const v1::Summary& summary) {
  const v1::Repair& written = summary.repair();
  for (const auto& [write, rows] : {std::pair("insert", written.inserts()),
                                    {"update", written.updates()},
                                    {"delete", written.deletes()}}) {
    if (rows == 0) continue;
    counters_->written_rows
        .Add({{"dataset", dataset}, {"table", summary.table()}, {"kind", kind}, {"write", write}})
        .Increment(static_cast<double>(rows));
  }
}

void Metrics::RecordCall(const char* method, absl::Duration duration) {
  const prometheus::Histogram::BucketBoundaries seconds = {0.001, 0.005, 0.025, 0.1, 0.5,
                                                           2.5,   10,    60,    300, 1800};
  counters_->calls.Add({{"method", method}}, seconds).Observe(absl::ToDoubleSeconds(duration));
}

void Metrics::RecordComparison(const std::string& dataset, const v1::Summary& summary) {
  prometheus::Labels labels = {{"dataset", dataset}, {"peer", summary.peer()}};
  counters_->iblt_failures.Add(labels).Increment(summary.effort().iblt_failures());
  counters_->iblt_fallbacks.Add(labels).Increment(summary.effort().iblt_fell_back() ? 1 : 0);
  for (const v1::StepCost& cost : summary.costs()) {
    labels["step"] = cost.step();
    counters_->exchange_bytes.Add(labels).Increment(static_cast<double>(cost.bytes()));
    counters_->round_trips.Add(labels).Increment(cost.round_trips());
  }
  labels.erase("step");
  labels["table"] = summary.table();
  labels["verdict"] = NameOf(summary.verdict());
  counters_->comparisons.Add(labels).Increment();
}

}  // namespace reckon
