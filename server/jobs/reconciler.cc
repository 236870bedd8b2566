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
#include "server/jobs/held_rows.h"
#include "server/jobs/lineup.h"
#include "server/jobs/node_catalogs.h"
#include "server/jobs/round.h"
#include "server/jobs/table_listing.h"
#include "server/jobs/table_options.h"

namespace reckon {
namespace {

using Names = std::vector<std::string>;
using Target = Lineup::Target;

// One job's comparisons.
class Run {
 public:
  Run(const Fleet& fleet, const v1::Job& job, const EventsSink& sink, const std::stop_token& stop)
      : fleet_(fleet),
        config_(fleet.node.config()),
        dataset_(config_.datasets.at(job.request().dataset())),
        request_(job.request()),
        is_periodic_(job.periodic()),
        is_frequent_(IsFrequent(config_, job)),
        sink_([&sink](const v1::ReconcileResponse& event) {
          return sink({&event, 1});
        }),
        summaries_(sink),
        stop_(stop),
        not_before_(SteadyNow() -
                    (request_.has_max_age() ? ToDuration(request_.max_age()) : dataset_.max_age)) {}

  absl::Status CompareAll() {
    RETURN_IF_ERROR(LineUp());
    std::vector<TableList> lists(targets_.size());
    InParallel(targets_.size(), kMaxNodesAtOnce,
               [&](size_t i) { lists[i] = ListTables(targets_[i]); });
    ASSIGN_OR_RETURN(const std::set<std::string> tables,
                     KeepChosen(lists, {request_.tables().begin(), request_.tables().end()}));
    findings_.resize(targets_.size());
    found_at_once_.resize(targets_.size());
    CompareAtOnce(tables, lists);
    absl::Status outcome;
    for (const std::string& table : tables) outcome.Update(CompareOnAll(table, lists, outcome));
    outcome.Update(summaries_.Flush());
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (findings_[i] && outcome.ok())
        outcome = findings_[i]->ReportDatabase(targets_[i].name, sink_);
    }
    if (stop_.stop_requested()) return Cancelled();
    InParallel(targets_.size(), kMaxNodesAtOnce, [&](size_t i) { Deliver(targets_[i]); });
    return outcome;
  }

 private:
  absl::Status LineUp() {
    absl::StatusOr<Lineup> lineup = ChooseLineup(fleet_.node, fleet_.peers, request_, stop_);
    if (ReasonOf(lineup.status()) == Reason::kNoSource && dataset_.source == kAutoSource)
      fleet_.results.Record(request_.dataset(), IncompleteSummary("", "", lineup.status()));
    RETURN_IF_ERROR(lineup.status());
    source_ = std::move(lineup->source);
    targets_ = std::move(lineup->targets);
    // The source may have been a target until a failover, and those results no longer hold.
    if (lineup->source_is_own) fleet_.results.KeepOnly(request_.dataset(), source_, {});
    if (source_ == config_.node && dataset_.source == kAutoSource)
      fleet_.results.Receive(request_.dataset(), {});
    return absl::OkStatus();
  }

  // Also forgets the results and the history of the tables that are gone.
  TableList ListTables(Target& target) {
    const auto await = [&] { return AwaitTarget(target).value_or(false); };
    PairedListing listing =
        ListPairs(fleet_, request_.dataset(), dataset_, source_, target, await, stop_);
    target.between_files = listing.between_files;
    if (listing.is_whole) {
      Names labels;
      for (const auto& [label, status] : listing.tables) labels.push_back(ValidUtf8(label));
      if (target.tracked) fleet_.results.KeepOnly(request_.dataset(), target.name, labels);
      fleet_.history.KeepOnly(SubjectOf("", target), labels);
    }
    return std::move(listing.tables);
  }

  absl::StatusOr<bool> AwaitTarget(const Target& target) {
    return AwaitSchema([&] { return OpenSides(target.name); }, OptionsFor("", target));
  }

  DriftHistory::Subject SubjectOf(const std::string& table, const Target& target) const {
    return DriftHistory::Subject::Of(request_.dataset(), source_, target.name, ValidUtf8(table));
  }

  absl::StatusOr<Sides> OpenSides(const std::string& target) {
    ASSIGN_OR_RETURN(Side source_side, OpenSide(fleet_.node, fleet_.peers, source_, stop_));
    ASSIGN_OR_RETURN(Side target_side, OpenSide(fleet_.node, fleet_.peers, target, stop_));
    return Sides{std::move(source_side), std::move(target_side)};
  }

  ComparisonOptions OptionsFor(const std::string& table, const Target& target) const {
    ComparisonOptions options = TableOptionsFor(dataset_, request_, table, target.name, stop_);
    // Counting the age from the start of the call lets one scan of the source serve every target.
    options.exchange.freshness.max_age = SteadyNow() - not_before_;
    options.exchange.freshness.call = call_;
    options.exchange.terms.between_files = target.between_files;
    options.appliers = appliers_;
    return options;
  }

  // Whether a round could find any table the same. It compares nothing but the latest roots.
  bool IsWorthARound(const Target& target) const {
    const bool takes_part = source_ == config_.node || target.name == config_.node;
    return dataset_.table.empty() && (dataset_.follow || !takes_part) && target.absence.ok() &&
           !request_.has_at() && !request_.strong() && !StepOf(request_.strategy());
  }

  // What the round finds is recorded at once, and reported when the table's turn comes.
  void CompareAtOnce(const std::set<std::string>& tables, std::span<const TableList> lists) {
    std::vector<size_t> asked;
    const auto can_compare = [](const auto& table) { return table.second.ok(); };
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (IsWorthARound(targets_[i]) && std::ranges::any_of(lists[i], can_compare))
        asked.push_back(i);
    }
    if (asked.empty()) return;
    const uint64_t number = fleet_.history.NumberComparison();
    std::vector<absl::StatusOr<SameTables>> found;
    // Reading the catalogs of many tables takes about as long as the round.
    InParallel(asked.size() + 1, kMaxNodesAtOnce + 1, [&](size_t task) {
      if (task == 0) {
        found = FindSameTables(RoundOf(tables, asked));
      } else {
        Inspect(asked[task - 1], lists[asked[task - 1]], /*both_answer=*/true);
      }
    });
    for (size_t place = 0; place < asked.size(); ++place) {
      const size_t i = asked[place];
      if (ReasonOf(found[place].status()) == Reason::kPeerUnavailable)
        targets_[i].absence = found[place].status();
      SameTables& same = found_at_once_[i] = std::move(found[place]).value_or(SameTables());
      std::erase_if(same, [&](const auto& table) {
        return !lists[i].contains(table.first) || !lists[i].at(table.first).ok() ||
               !CheckRowCounts(dataset_.SpecFor(table.first), table.second).ok();
      });
      for (auto& [table, summary] : same) {
        summary.set_peer(targets_[i].name);
        DriftHistory::Entry(fleet_.history, SubjectOf(table, targets_[i]), number).Finish(summary);
        Record(targets_[i], /*logs_only_news=*/is_periodic_, summary);
      }
    }
  }

  Round RoundOf(const std::set<std::string>& tables, std::span<const size_t> targets) {
    Round round{.source = source_, .options = OptionsFor("", targets_[targets.front()])};
    for (const size_t i : targets) round.targets.push_back(targets_[i].name);
    for (const std::string& table : tables) {
      const std::optional<CutOff>& cut_off = dataset_.SpecFor(table).ignore_newer;
      round.tables.push_back({table, cut_off ? cut_off->text() : ""});
    }
    round.open_side = [this](const std::string& name) {
      return OpenSide(fleet_.node, fleet_.peers, name, stop_);
    };
    return round;
  }

  // Reports one table on every target that lists it, after comparing it where the round has not. If
  // `so_far` is a failure, nothing is compared and each summary says why.
  absl::Status CompareOnAll(const std::string& table, std::span<const TableList> lists,
                            absl::Status so_far) {
    std::vector<std::optional<v1::Summary>> summaries(targets_.size());
    std::vector<HeldRows> held;
    std::vector<size_t> left;
    for (size_t i = 0; i < targets_.size(); ++i) {
      held.emplace_back(targets_[i].name, fleet_.node.pool());
      if (auto found = found_at_once_[i].extract(table)) summaries[i] = std::move(found.mapped());
      if (!summaries[i] && lists[i].contains(table)) left.push_back(i);
    }
    absl::Status outcome = left.empty() ? absl::OkStatus() : summaries_.Flush();
    so_far.Update(outcome);
    InParallel(left.size(), kMaxNodesAtOnce, [&](size_t place) {
      const size_t i = left[place];
      absl::Status status = stop_.stop_requested() ? Cancelled() : so_far;
      status.Update(lists[i].at(table));
      const EventSink sink = [&](const v1::ReconcileResponse& event) {
        return event.has_rows() && held.size() > 1 ? held[i].Add(event) : sink_(event);
      };
      summaries[i] = CompareAndDate(table, targets_[i], status, sink);
      held[i].Close();
      // Status and metrics are about rows, whatever else one job was asked to look at.
      Record(targets_[i], /*logs_only_news=*/is_frequent_, *summaries[i]);
      if (!findings_[i])
        Inspect(i, lists[i], !summaries[i]->has_failure() || summaries[i]->has_source());
    });
    for (size_t i = 0; i < targets_.size(); ++i) {
      if (!summaries[i]) continue;
      if (!left.empty()) outcome.Update(summaries_.Flush());
      outcome.Update(held[i].Release(held, sink_));
      if (findings_[i]) {
        findings_[i]->Annotate(*summaries[i]);
        for (const std::string& note : std::exchange(findings_[i]->not_compared, {}))
          summaries[i]->add_not_compared(note);
      }
      if (outcome.ok()) outcome = summaries_.Add(*std::move(summaries[i]));
    }
    return outcome;
  }

  // Looks at what one target holds beside rows. Unless the request asks for more than the tables
  // that replication leaves out, that waits until both sides are seen to answer.
  void Inspect(size_t i, const TableList& list, bool both_answer) {
    const Target& target = targets_[i];
    const Inspection asked{request_.definitions(), request_.sequences()};
    const bool is_asked = asked.definitions || asked.sequences;
    if (!target.absence.ok() || stop_.stop_requested()) return;
    if (!is_asked && (is_frequent_ || !both_answer)) return;
    Names labels;
    for (const auto& [label, status] : list) {
      if (status.ok()) labels.push_back(ValidUtf8(label));
    }
    CatalogSources sources = CatalogSourcesOf(
        fleet_, {request_.dataset(), {source_, target.name}, labels, !request_.tables().empty()},
        stop_);
    sources.await_target = [&] { return AwaitTarget(target); };
    findings_[i] = InspectCatalogs(sources, asked);
    Names& notes = findings_[i]->not_compared;
    std::ranges::copy(DescribeLeftOut(dataset_, labels), std::back_inserter(notes));
    if (findings_[i]->has_database)
      std::ranges::copy(DescribeUninspected(asked), std::back_inserter(notes));
  }

  v1::Summary CompareAndDate(const std::string& table, Target& target, const absl::Status& obstacle,
                             const EventSink& sink) {
    // A comparison at a watermark is about the past, and says nothing of how the table stands now.
    if (table.empty() || request_.has_at()) return Compare(table, target, obstacle, sink);
    DriftHistory::Entry entry(fleet_.history, SubjectOf(table, target));
    v1::Summary summary = Compare(table, target, obstacle, [&](v1::ReconcileResponse event) {
      if (event.has_rows()) entry.Date(*event.mutable_rows());
      return sink(event);
    });
    entry.Finish(summary);
    return summary;
  }

  v1::Summary Compare(const std::string& table, Target& target, absl::Status obstacle,
                      const EventSink& sink) {
    obstacle.Update(target.absence);
    v1::Summary summary = obstacle.ok()
                              ? CompareTable([&] { return OpenSides(target.name); },
                                             OptionsFor(table, target), fleet_.node.pool(), sink)
                              : IncompleteSummary(table, target.name, obstacle);
    if (const absl::Status enough = CheckRowCounts(dataset_.SpecFor(table), summary); !enough.ok())
      MakeIncomplete(enough, summary);
    if (!summary.has_failure()) return summary;
    if (stop_.stop_requested()) *summary.mutable_failure() = ToFailure(Cancelled());
    if (ReasonNamed(summary.failure().reason()) == Reason::kPeerUnavailable)
      target.absence = ToStatus(summary.failure());
    return summary;
  }

  void Record(const Target& target, bool logs_only_news, v1::Summary& summary) const {
    summary.set_source_node(source_);
    fleet_.node.metrics().RecordComparison(request_.dataset(), summary);
    const bool is_news = !target.tracked || fleet_.results.Record(request_.dataset(), summary);
    if (logs_only_news && !is_news) return;
    // The failure's message is left out, since it may name keys.
    spdlog::info(
        "compared dataset={} table={} source={} peer={} verdict={} differing_rows={} "
        "seconds={:.3f}{}",
        request_.dataset(), Quoted(summary.table()), source_, summary.peer(),
        NameOf(summary.verdict()), DifferingRows(summary), summary.seconds(),
        summary.has_failure() ? " reason=" + summary.failure().reason() : "");
  }

  // Lets the target show the results in its own status. A failure does not change them, and a peer
  // of an older release has no such call, so it is ignored.
  void Deliver(const Target& target) const {
    if (!target.tracked || !target.absence.ok() || target.name == config_.node) return;
    v1::DeliverResultsRequest delivery;
    delivery.set_dataset(request_.dataset());
    *delivery.mutable_results() = fleet_.results.OfTarget(request_.dataset(), target.name);
    fleet_.peers.Deliver(target.name, delivery, stop_).IgnoreError();
  }

  const Fleet& fleet_;
  const Config& config_;
  const DatasetConfig& dataset_;
  const v1::ReconcileRequest& request_;
  const bool is_periodic_;
  const bool is_frequent_;
  const EventSink sink_;
  SummaryBatch summaries_;
  const std::stop_token& stop_;
  const absl::Time not_before_;
  const uint64_t call_ = Random<uint64_t>();
  const std::shared_ptr<ApplierHistory> appliers_ = std::make_shared<ApplierHistory>();
  std::string source_;
  std::vector<Target> targets_;
  // For each target, once it has been inspected.
  std::vector<std::optional<CatalogFindings>> findings_;
  // For each target, until their turn to be reported.
  std::vector<SameTables> found_at_once_;
};

}  // namespace

absl::Status Reconcile(const Fleet& fleet, const v1::Job& job, const EventsSink& sink,
                       const std::stop_token& stop) {
  return Run(fleet, job, sink, stop).CompareAll();
}

bool IsFrequent(const Config& config, const v1::Job& job) {
  const auto dataset = config.datasets.find(job.request().dataset());
  return job.periodic() && dataset != config.datasets.end() &&
         dataset->second.interval < absl::Minutes(1);
}

}  // namespace reckon
