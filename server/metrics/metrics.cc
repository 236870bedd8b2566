#include "server/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "common/base/status.h"
#include "common/report/report.h"
#include "server/metrics/status_metrics.h"

namespace reckon {

namespace {

// What to ask the HTTP server to listen on, in the order to try. As for gRPC, [::] stands for every
// address that the host has: "+PORT" is for both families, and "PORT" for a host without IPv6.
std::vector<std::string> SpellingsOf(const Address& address) {
  const std::string text = address.text();
  if (address.host() != "::") return {text};
  const std::string port = text.substr(text.rfind(':') + 1);
  return {"+" + port, port};
}

}  // namespace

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
  struct Server {
    std::shared_ptr<prometheus::Collectable> gauges;
    std::shared_ptr<prometheus::Registry> nothing = std::make_shared<prometheus::Registry>();
    std::optional<prometheus::Exposer> exposer;
  };
  auto server = std::make_shared<Server>();
  for (const std::string& spelling : SpellingsOf(address)) {
    try {
      server->exposer.emplace(spelling);
      break;
    } catch (const std::exception&) {
      continue;
    }
  }
  if (!server->exposer) {
    return Fail(Reason::kBadInput, "cannot serve metrics on {}: it is in use, or not this host's",
                address.text());
  }
  server->gauges = MetricsOfStatus(std::move(status));
  server->exposer->RegisterCollectable(server->gauges);
  server->exposer->RegisterCollectable(counters_->registry);
  server->exposer->RegisterCollectable(server->nothing, "/healthz");
  return server;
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
