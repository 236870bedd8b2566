#include "server/jobs/reconciler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/base/workers.h"
#include "common/compare/comparison.h"
#include "common/protocol/messages.h"
#include "common/source/table_name.h"
#include "server/jobs/held_rows.h"
#include "server/jobs/lineup.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
using Target = Lineup::Target;

// For each table of one target, whether it can be compared.
using TableList = std::map<std::string, absl::Status>;

class Run {
 public:
  Run(const Fleet& fleet, const v1::ReconcileRequest& request, const EventSink& sink,
      const std::stop_token& stop)
      : fleet_(fleet),
        config_(fleet.node.config()),
        dataset_(config_.datasets.at(request.dataset())),
        request_(request),
        sink_(sink),
        stop_(stop),
        not_before_(SteadyNow() - ToDuration(request.max_age())) {}

  absl::Status CompareAll() {
    RETURN_IF_ERROR(LineUp());
    std::vector<TableList> lists(targets_.size());
    InParallel(targets_.size(), kMaxNodesAtOnce,
               [&](size_t i) { lists[i] = ListTables(targets_[i]); });
    std::set<std::string> tables;
    for (const TableList& list : lists) {
      for (const auto& [table, status] : list) tables.insert(table);
    }
    absl::Status outcome;
    for (const std::string& table : tables) outcome.Update(CompareOnAll(table, lists, outcome));
    return stop_.stop_requested() ? Cancelled() : outcome;
  }

 private:
  absl::Status LineUp() {
    absl::StatusOr<Lineup> lineup = ChooseLineup(fleet_.node, fleet_.peers, request_, stop_);
    if (ReasonOf(lineup.status()) == Reason::kNoSource && dataset_.source == kAutoSource)
      fleet_.results.Record(request_.dataset(), IncompleteSummary("", "", lineup.status()));
    RETURN_IF_ERROR(lineup.status());
    source_ = std::move(lineup->source);
    targets_ = std::move(lineup->targets);
    // It may have been a target until a failover.
    if (lineup->source_is_own) fleet_.results.KeepOnly(request_.dataset(), source_, {});
    return absl::OkStatus();
  }

  absl::StatusOr<Names> TablesOn(const std::string& name) {
    if (name != config_.node)
      return Within(name, fleet_.peers.ListTables(name, request_.dataset(), stop_));
    ASSIGN_OR_RETURN(Dataset* const dataset, fleet_.node.FindDataset(request_.dataset()));
    return Within(name, dataset->ListTables(stop_));
  }

  TableList ListTables(const Target& target) {
    if (!dataset_.table.empty()) return {{dataset_.table, absl::OkStatus()}};
    TableList list;
    for (bool waited = false;; waited = true) {
      const absl::StatusOr<Names> at_source = TablesOn(source_);
      if (!at_source.ok()) return {{"", at_source.status()}};
      const absl::StatusOr<Names> at_target =
          target.absence.ok() ? TablesOn(target.name) : target.absence;
      list.clear();
      for (const TablePair& pair : PairTables(*at_source, at_target.value_or(Names())))
        list[pair.label] = at_target.ok() ? pair.status() : at_target.status();
      if (!at_target.ok()) return list;
      const bool all_paired =
          std::ranges::all_of(list, [](const auto& table) { return table.second.ok(); });
      if (all_paired || waited ||
          !AwaitSchema([&] { return OpenSides(target.name); }, OptionsFor("", target.name))
               .value_or(false))
        break;
    }
    Names labels;
    for (const auto& [label, status] : list) labels.push_back(ValidUtf8(label));
    if (target.tracked) fleet_.results.KeepOnly(request_.dataset(), target.name, labels);
    return list;
  }

  absl::StatusOr<Sides> OpenSides(const std::string& target) {
    ASSIGN_OR_RETURN(Side source_side, OpenSide(fleet_.node, fleet_.peers, source_, stop_));
    ASSIGN_OR_RETURN(Side target_side, OpenSide(fleet_.node, fleet_.peers, target, stop_));
    return Sides{std::move(source_side), std::move(target_side)};
  }

  ComparisonOptions OptionsFor(const std::string& table, const std::string& target) const {
    const absl::Duration timeout =
        request_.has_timeout() ? ToDuration(request_.timeout()) : kDefaultTimeout;
    // Counting the age from the start of the call lets one scan of the source serve every target.
    const Freshness freshness{SteadyNow() - not_before_,
                              request_.has_at() ? std::optional(request_.at()) : std::nullopt,
                              timeout, call_};
    return {.table = table,
            .peer = target,
            .exchange = {request_.dataset(), dataset_.table.empty() ? table : "", freshness,
                         StepOf(request_.strategy()), request_.strong()},
            .wait_policy = {timeout,
                            request_.has_settle() ? ToDuration(request_.settle()) : dataset_.settle,
                            dataset_.wait_command, dataset_.heartbeat},
            .clock = Clock::Real(stop_),
            .appliers = appliers_};
  }

  // After `so_far` has failed, it only says that the table went unchecked.
  absl::Status CompareOnAll(const std::string& table, std::span<const TableList> lists,
                            const absl::Status& so_far) {
    std::vector<std::optional<v1::Summary>> summaries(targets_.size());
    std::vector<HeldRows> held;
    for (const Target& target : targets_) held.emplace_back(target.name, fleet_.node.pool());
    InParallel(targets_.size(), kMaxNodesAtOnce, [&](size_t i) {
      if (!lists[i].contains(table)) return;
      absl::Status status = stop_.stop_requested() ? Cancelled() : so_far;
      status.Update(lists[i].at(table));
      const EventSink sink = [&](const v1::ReconcileResponse& event) {
        return event.has_rows() && held.size() > 1 ? held[i].Add(event) : sink_(event);
      };
      summaries[i] = Compare(table, targets_[i], status, sink);
      held[i].Close();
    });
    absl::Status outcome;
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (!summaries[i]) continue;
      outcome.Update(held[i].Release(held, sink_));
      Record(targets_[i], *summaries[i]);
      if (outcome.ok()) outcome = sink_(ToEvent(*std::move(summaries[i])));
    }
    return outcome;
  }

  v1::Summary Compare(const std::string& table, Target& target, absl::Status obstacle,
                      const EventSink& sink) {
    obstacle.Update(target.absence);
    v1::Summary summary =
        obstacle.ok() ? CompareTable([&] { return OpenSides(target.name); },
                                     OptionsFor(table, target.name), fleet_.node.pool(), sink)
                      : IncompleteSummary(table, target.name, obstacle);
    if (!summary.has_failure()) return summary;
    if (stop_.stop_requested()) *summary.mutable_failure() = ToFailure(Cancelled());
    if (ReasonNamed(summary.failure().reason()) == Reason::kPeerUnavailable)
      target.absence = ToStatus(summary.failure());
    return summary;
  }

  void Record(const Target& target, v1::Summary& summary) const {
    summary.set_source_node(source_);
    // The failure's message is left out, since it may name keys.
    spdlog::info(
        "compared dataset={} table={} source={} peer={} verdict={} differing_rows={} "
        "seconds={:.3f}{}",
        request_.dataset(), Quoted(summary.table()), source_, summary.peer(),
        NameOf(summary.verdict()), DifferingRows(summary), summary.seconds(),
        summary.has_failure() ? " reason=" + summary.failure().reason() : "");
    fleet_.node.metrics().RecordComparison(request_.dataset(), summary);
    if (target.tracked) fleet_.results.Record(request_.dataset(), summary);
  }

  const Fleet& fleet_;
  const Config& config_;
  const DatasetConfig& dataset_;
  const v1::ReconcileRequest& request_;
  const EventSink& sink_;
  const std::stop_token& stop_;
  const absl::Time not_before_;
  const uint64_t call_ = Random<uint64_t>();
  const std::shared_ptr<ApplierHistory> appliers_ = std::make_shared<ApplierHistory>();
  std::string source_;
  std::vector<Target> targets_;
};

}  // namespace

absl::Status Reconcile(const Fleet& fleet, const v1::ReconcileRequest& request,
                       const EventSink& sink, const std::stop_token& stop) {
  return Run(fleet, request, sink, stop).CompareAll();
}

}  // namespace reckon
