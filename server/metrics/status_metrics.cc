#include "server/metrics/status_metrics.h"

#include <prometheus/metric_family.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "common/report/report.h"

namespace reckon {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

Labels With(Labels labels, std::string name, std::string value) {
  labels.push_back({std::move(name), std::move(value)});
  return labels;
}

bool FailedFor(Reason reason, const v1::Comparison& comparison) {
  return comparison.summary().failure().reason() == NameOf(reason);
}

class Scrape {
 public:
  explicit Scrape(const v1::GetStatusResponse& status) {
    Add("build_info", "Always 1; the label gives the version.", {{"version", status.version()}}, 1);
    Add("running_jobs", "Jobs that are running.", {}, status.running_jobs());
    Add("pinned_epochs", "Epochs that comparisons hold.", {}, status.leases());
    AddConfig(status);
    for (const v1::DatasetStatus& dataset : status.datasets()) {
      const Labels labels = {{"dataset", dataset.name()}};
      Add("dataset_info", "Always 1, for each dataset in the config.", labels, 1);
      if (dataset.has_retained_log_bytes())
        Add("retained_wal_bytes", "The log that the database keeps for the slot.", labels,
            dataset.retained_log_bytes());
      if (std::ranges::any_of(dataset.tables(), &v1::TableStatus::has_follow)) {
        Add("follow_blocked_tables", "Tables whose updates fail because following publishes them.",
            labels, dataset.blocked_tables_size());
      }
      for (const v1::TableStatus& table : dataset.tables())
        AddTable(With(labels, "table", table.table()), table);
      AddComparisons(labels, dataset);
      AddSchedule(labels, dataset);
    }
  }

  std::vector<prometheus::MetricFamily> families() && {
    std::vector<prometheus::MetricFamily> families;
    for (auto& [name, family] : families_) families.push_back(std::move(family));
    return families;
  }

 private:
  // A name that ends in _total is a counter's.
  template <typename Number>
  void Add(const std::string& name, const char* help, Labels labels, Number value) {
    prometheus::MetricFamily& family = families_[name];
    if (family.metric.empty()) {
      family.name = "reckon_" + name;
      family.help = help;
      family.type = name.ends_with("_total") ? prometheus::MetricType::Counter
                                             : prometheus::MetricType::Gauge;
    }
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void AddConfig(const v1::GetStatusResponse& status) {
    Add("config_loaded_timestamp_seconds", "When the config in use was read.", {},
        status.config_loaded().seconds());
    Add("config_reload_failed", "1 if the latest reload was refused.", {},
        status.has_reload_failure());
    if (!status.has_certificate_expiry()) return;
    for (const auto& [which, expiry] : {std::pair("node", &status.certificate_expiry()),
                                        std::pair("authority", &status.authority_expiry())}) {
      Add("certificate_expiry_timestamp_seconds",
          "When the certificate expires; 0 if it cannot be read.", {{"certificate", which}},
          expiry->seconds());
    }
  }

  void AddSchedule(const Labels& labels, const v1::DatasetStatus& dataset) {
    if (!dataset.has_interval()) return;
    Add("job_interval_seconds", "The time between the starts of periodic jobs.", labels,
        dataset.interval().seconds());
    Add("job_due_timestamp_seconds", "When the next complete periodic job is or was due.", labels,
        dataset.job_due().seconds());
  }

  void AddComparisons(const Labels& labels, const v1::DatasetStatus& dataset) {
    for (const std::string& peer : dataset.targets())
      Add("target_info", "Always 1, for each peer that ought to be compared.",
          With(labels, "peer", peer), 1);
    Add("no_source", "1 if the latest job found no single node that could be the source.", labels,
        std::ranges::any_of(dataset.comparisons(), std::bind_front(FailedFor, Reason::kNoSource)));
    std::set<std::string> sources;
    for (const v1::Comparison& comparison : dataset.comparisons()) {
      const v1::Summary& summary = comparison.summary();
      AddComparison(With(With(labels, "peer", summary.peer()), "table", summary.table()),
                    comparison);
      if (!summary.source_node().empty()) sources.insert(summary.source_node());
    }
    for (const std::string& source : sources)
      Add("source_info", "Always 1, for the source of the latest comparisons.",
          With(labels, "peer", source), 1);
  }

  void AddComparison(const Labels& labels, const v1::Comparison& comparison) {
    const v1::Summary& summary = comparison.summary();
    const bool complete =
        summary.verdict() == v1::VERDICT_SAME || summary.verdict() == v1::VERDICT_DIFFERENT;
    Add("differing_rows", "Rows that differed in the latest comparison; NaN if it was incomplete.",
        labels, complete ? static_cast<double>(DifferingRows(summary)) : NAN);
    for (const auto verdict : {v1::VERDICT_SAME, v1::VERDICT_DIFFERENT, v1::VERDICT_INCOMPLETE}) {
      Add("verdict", "1 for the verdict of the latest comparison.",
          With(labels, "verdict", std::string(NameOf(verdict))), summary.verdict() == verdict);
    }
    Add("replication_stopped", "1 if the latest comparison found that replication has stopped.",
        labels, FailedFor(Reason::kReplicationStopped, comparison));
    Add("last_verified_timestamp_seconds",
        "The older side's moment in the latest complete comparison, or 0.", labels,
        comparison.verified().seconds());
  }

  void AddTable(const Labels& labels, const v1::TableStatus& table) {
    for (const auto state : {v1::TableStatus::STATE_BUILDING, v1::TableStatus::STATE_READY,
                             v1::TableStatus::STATE_STALE}) {
      Add("table_state", "1 for the state that the table is in.",
          With(labels, "state", std::string(NameOf(state))), table.state() == state);
    }
    if (table.has_follow())
      Add("following", "1 if the table is followed, 0 if it should be and is scanned.", labels,
          table.follow().following());
    if (table.follow().following())
      Add("follow_lag_bytes", "How far followed state is behind its database's log.", labels,
          table.follow().lag_bytes());
    if (!table.has_store()) return;
    const v1::StoreStatus& store = table.store();
    Add("cache_hits_total", "Blocks that lookups found in the cache.", labels, store.cache_hits());
    Add("cache_misses_total", "Blocks that lookups read from files.", labels, store.cache_misses());
    for (const v1::StoreStatus::Level& level : store.levels()) {
      if (level.files() + level.reads_avoided() + level.false_positives() == 0) continue;
      const Labels place = With(labels, "level", std::to_string(level.level()));
      Add("state_bytes", "The size of the index's files.", place, level.file_bytes());
      Add("filter_bytes", "The size of their Bloom filters.", place, level.filter_bytes());
      Add("filter_reads_avoided_total", "Lookups that a filter kept from a file.", place,
          level.reads_avoided());
      Add("filter_false_positives_total", "Lookups that a filter let through in vain.", place,
          level.false_positives());
    }
  }

  std::map<std::string, prometheus::MetricFamily> families_;
};

class StatusCollector final : public prometheus::Collectable {
 public:
  explicit StatusCollector(std::function<v1::GetStatusResponse()> status)
      : status_(std::move(status)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    return Scrape(status_()).families();
  }

 private:
  std::function<v1::GetStatusResponse()> status_;
};

}  // namespace

std::shared_ptr<prometheus::Collectable> MetricsOfStatus(
    std::function<v1::GetStatusResponse()> status) {
  return std::make_shared<StatusCollector>(std::move(status));
}

}  // namespace reckon
