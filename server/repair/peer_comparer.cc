#include "server/repair/peer_comparer.h"

#include <functional>

#include "common/base/text.h"
#include "common/compare/local_channel.h"
#include "common/compare/repair_policy.h"
#include "common/compare/subject.h"
#include "common/protocol/messages.h"
#include "common/repair/lagging_sequences.h"
#include "server/jobs/table_options.h"

namespace reckon {

v1::ReconcileRequest ComparisonOf(const v1::RepairRequest& repair) {
  v1::ReconcileRequest comparison;
  comparison.set_dataset(repair.dataset());
  comparison.set_source(repair.source());
  *comparison.mutable_max_age() = repair.max_age();
  if (repair.has_timeout()) *comparison.mutable_timeout() = repair.timeout();
  if (repair.has_settle()) *comparison.mutable_settle() = repair.settle();
  return comparison;
}

PeerComparer::PeerComparer(const RepairSetting& setting, std::string label, absl::Status obstacle)
    : setting_(setting),
      label_(std::move(label)),
      spec_(setting.config.SpecFor(label_)),
      obstacle_(std::move(obstacle)),
      options_(TableOptionsFor(setting.config, ComparisonOf(setting.request), label_,
                               setting.node.config().node, setting.stop)) {
  options_.wait_policy.assume_drained = setting.request.assume_drained();
  // A repair lists its rows itself, once it knows what has become of them.
  options_.max_listed_rows = 0;
  options_.appliers = setting.appliers;
}

absl::StatusOr<Sides> PeerComparer::OpenSides() const {
  const auto open = [this](const std::string& name) {
    return OpenSide(setting_.node, setting_.peers, name, setting_.stop);
  };
  ASSIGN_OR_RETURN(Side source, open(setting_.source));
  ASSIGN_OR_RETURN(Side target, open(options_.peer));
  return Sides{std::move(source), std::move(target)};
}

v1::Summary PeerComparer::Compare(std::optional<std::vector<Suspect>> only, RowObserver on_row,
                                  repair::StopObserver on_stopped, const EventSink& progress) {
  if (!obstacle_.ok()) return IncompleteSummary(label_, options_.peer, obstacle_);
  ComparisonOptions options = options_;
  options.exchange.freshness.by_key = only.has_value();
  if (only) options.more_suspects = std::move(*only);
  options.on_row = std::move(on_row);
  options.on_stopped = std::move(on_stopped);
  v1::Summary summary =
      CompareTable([this] { return OpenSides(); }, options, setting_.node.pool(), progress);
  summary.set_partial(only.has_value());
  if (const absl::Status enough = CheckRowCounts(spec_, summary); !enough.ok())
    MakeIncomplete(enough, summary);
  return summary;
}

absl::StatusOr<Relation> PeerComparer::Relate() {
  ASSIGN_OR_RETURN(Sides sides, OpenSides());
  v1::ExchangeRequest request;
  *request.mutable_position() = SubjectOf(options_);
  const auto locate = [&](Role role) -> absl::StatusOr<Positions> {
    RETURN_IF_ERROR(sides[role].Ask(request));
    return sides[role].ReadPositions();
  };
  ASSIGN_OR_RETURN(const Survey survey, Survey::Take(locate));
  return reckon::Relate(survey);
}

absl::StatusOr<repair::OpenedTable> PeerComparer::Open() {
  ASSIGN_OR_RETURN(TablePlan target, setting_.dataset.Plan(label_, setting_.stop));
  ASSIGN_OR_RETURN(std::unique_ptr<PeerSource> source,
                   PeerSource::Open(setting_.link, options_.exchange.table, target, setting_.stop));
  source_ = source.get();
  target_ = target.table;
  return repair::OpenedTable{std::move(source), std::move(target), source_->is_filtered()};
}

absl::Status PeerComparer::AwaitSource(const Relation& checked, const std::stop_token& stop) {
  // Rows are locked meanwhile, so the table is not looked up anew for each reading.
  Host host = setting_.node.host();
  host.read_position = [this](const std::string&, const std::string&,
                              const std::stop_token& own) -> absl::StatusOr<v1::Position> {
    ASSIGN_OR_RETURN(const auto database, setting_.dataset.database().Borrow(own));
    return database->ReadPosition(target_, own);
  };
  ComparisonOptions options = options_;
  options.clock = Clock::Real(stop);
  return source_->WithSide(stop, [&](Side& source) {
    Sides sides{std::move(source),
                Side(options.peer, OpenLocalChannel(host, /*metered=*/false, stop))};
    absl::Status awaited = AwaitSourceOfRepair(sides, options, checked);
    source = std::move(sides.source);
    return awaited;
  });
}

absl::Status PeerComparer::AddLaggingSequences(v1::Summary& summary) {
  ASSIGN_OR_RETURN(const TablePlan plan, setting_.dataset.Plan(label_, setting_.stop));
  return repair::AddLaggingSequences(setting_.dataset.database(), plan.table.name, setting_.stop,
                                     summary);
}

repair::RowList PeerComparer::ListRows(const JobKeys& earlier) {
  const absl::StatusOr<repair::OpenedTable> opened = obstacle_.ok() ? Open() : obstacle_;
  source_ = nullptr;
  obstacle_ = opened.status();
  if (!opened.ok()) return {};
  const Layout& source = opened->source->layout();
  const std::string name = ValidUtf8(label_);
  if (const auto then = earlier.rules_ids.find(name);
      then != earlier.rules_ids.end() && then->second != source.schema().Id()) {
    obstacle_ = Fail(Reason::kSchemaChanged,
                     "the table's columns, key or rules have changed since job {}; make a new plan",
                     setting_.request.job());
    return {};
  }
  ListedRows listed(earlier.report.ListingOf(name, source.schema(), source.schema().Id()), &source,
                    &opened->target.layout);
  repair::RowList rows = repair::RowList::Of(std::move(listed), earlier.report.IsWhole(name));
  rows.may_delete = std::bind_front(&JobKeys::ShowsAsExtra, &earlier, name);
  return rows;
}

}  // namespace reckon
