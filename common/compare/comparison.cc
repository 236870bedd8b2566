#include "common/compare/comparison.h"

#include <malloc.h>

#include <algorithm>
#include <set>

#include "common/base/exhaustion.h"
#include "common/base/text.h"
#include "common/compare/causes.h"
#include "common/compare/confirm.h"
#include "common/compare/sorted_suspects.h"
#include "common/compare/stop_inquiry.h"
#include "common/compare/stopped_confirmer.h"
#include "common/compare/subject.h"
#include "common/protocol/messages.h"
#include "common/source/topology_text.h"

namespace reckon {
namespace {

constexpr uint64_t kSuspectsPerProgress = 100'000;
// Confirming them takes over 100 MB.
constexpr uint64_t kManySuspects = 100'000;

constexpr absl::Duration kPollInterval = absl::Milliseconds(5);

// Polls quickly at first, and then for a tenth of the time waited so far.
auto Pausing(const Clock& clock) {
  return [&clock, start = clock.now()] {
    return clock.sleep(std::clamp((clock.now() - start) / 10, kPollInterval, 10 * kPollInterval));
  };
}

class Comparison {
 public:
  Comparison(Sides& sides, ComparisonOptions options, PagePool& pool, const EventSink& sink)
      : sides_(sides),
        options_(std::move(options)),
        pool_(pool),
        sink_(sink),
        exchange_(sides.source, sides.target, options_.exchange),
        watcher_(sides.source, sides.target, SubjectOf(options_), options_.clock,
                 *options_.appliers),
        suspects_(pool) {
    summary_.set_table(ValidUtf8(options_.table));
    summary_.set_peer(options_.peer);
  }

  // With `knows_of_stop`, an earlier attempt has just seen the applier fail again and again.
  v1::Summary Run(bool knows_of_stop) {
    absl::Status status = UnlessExhausted([&] { return FindSuspects(knows_of_stop); });
    for (const Step step : exchange_.steps()) summary_.add_steps(std::string(NameOf(step)));
    summary_.mutable_converted()->Add(exchange_.conversions().begin(),
                                      exchange_.conversions().end());
    summary_.set_bytes(exchange_.bytes());
    summary_.set_round_trips(exchange_.round_trips());
    summary_.mutable_costs()->Add(exchange_.costs().begin(), exchange_.costs().end());
    *summary_.mutable_effort() = exchange_.effort();
    if (status.ok()) status = FetchCauses();
    if (status.ok()) status = UnlessExhausted([&] { return stop_ ? ConfirmByLog() : Confirm(); });
    if (status.ok()) {
      summary_.set_verdict(DifferingRows(summary_) == 0 ? v1::VERDICT_SAME : v1::VERDICT_DIFFERENT);
    } else {
      MakeIncomplete(status, summary_);
    }
    return summary_;
  }

  // Whether a wait found replication stopped, which another attempt could explain by the log.
  bool was_surprised_by_stop() const {
    const Relation& relation = watcher_.relation();
    return ReasonNamed(summary_.failure().reason()) == Reason::kReplicationStopped && !stop_ &&
           DifferingRows(summary_) + summary_.unsettled() == 0 &&
           (relation.IsOneWay(kTarget) || relation.IsOneWay(kSource));
  }

 private:
  absl::Status FindSuspects(bool knows_of_stop) {
    RETURN_IF_ERROR(exchange_.Open([this](uint64_t rows, uint64_t estimated_rows) {
      ReportProgress(v1::Progress::PHASE_SCAN, rows, estimated_rows);
    }));
    const bool may_differ = exchange_.source_root().digest != exchange_.target_root().digest ||
                            !options_.more_suspects.empty();
    ASSIGN_OR_RETURN(stop_, InquireIntoStop(sides_, watcher_, options_, exchange_.schema(),
                                            {may_differ, knows_of_stop}));
    exchange_.ForgetOtherTraffic();
    if (!stop_) RETURN_IF_ERROR(Align());
    summary_.set_source_rows(exchange_.source_root().rows);
    summary_.set_target_rows(exchange_.target_root().rows);
    *summary_.mutable_source() = exchange_.source_root().boundary;
    *summary_.mutable_target() = exchange_.target_root().boundary;

    ReportProgress(v1::Progress::PHASE_EXCHANGE, 0, 0);
    const RowDescriber describer(exchange_.schema());
    // A row can block replication although both sides hold it alike.
    std::set<std::string_view> unsuspected;
    if (stop_) {
      for (const auto& [key, conflict] : stop_->conflicts) unsuspected.insert(key);
    }
    const auto add = [&](const Suspect& suspect) {
      unsuspected.erase(suspect.key);
      if ((suspects_.size() + 1) % kSuspectsPerProgress == 0) {
        ReportProgress(v1::Progress::PHASE_EXCHANGE, suspects_.size() + 1, 0);
      }
      return suspects_.Add(suspect, describer);
    };
    for (const Suspect& suspect : options_.more_suspects) RETURN_IF_ERROR(add(suspect));
    RETURN_IF_ERROR(exchange_.FindSuspects(add));
    while (!unsuspected.empty()) RETURN_IF_ERROR(add({*unsuspected.begin()}));
    return absl::OkStatus();
  }

  // Brings both snapshots to one moment, where the sides can do that.
  absl::Status Align() {
    const Root& source = exchange_.source_root();
    const Root& target = exchange_.target_root();
    if (source.boundary.has_watermark() && target.boundary.has_watermark()) {
      const uint64_t watermark = source.boundary.watermark();
      // A settling time says that the two producers' watermarks have nothing in common.
      if (options_.wait_policy.settle && !options_.exchange.freshness.at) return absl::OkStatus();
      if (target.boundary.watermark() != watermark && source.digest != target.digest)
        RETURN_IF_ERROR(exchange_.Align(watermark));
      if (target.boundary.has_watermark() && target.boundary.watermark() == watermark)
        common_moment_ = Basis::kWatermark;
      options_.wait_policy.settle = kDefaultSettle;
    }
    if (!source.exactness || !target.exactness || source.digest == target.digest)
      return absl::OkStatus();
    RETURN_IF_ERROR(watcher_.Relate());
    // The target's own writes count at once, so none of them may be on its way to the source.
    const Relation& relation = watcher_.relation();
    if (!relation.IsOneWay(kTarget) || relation.lag_is_unknown()) return absl::OkStatus();
    const uint64_t offset = source.exactness->offset;
    const absl::Time deadline = options_.clock.now() + options_.wait_policy.timeout;
    ASSIGN_OR_RETURN(const bool can_go_back,
                     watcher_.AwaitOffset(offset, deadline, Pausing(options_.clock)));
    if (!can_go_back) return absl::OkStatus();
    RETURN_IF_ERROR(exchange_.Align(offset));
    if (target.exactness && target.exactness->offset == offset) common_moment_ = Basis::kStream;
    return absl::OkStatus();
  }

  absl::Status FetchCauses() {
    if (suspects_.size() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(LocalWriteTimes local_writes, sides_.target.FetchLocalWrites());
    causes_.SetLocalWrites(std::move(local_writes));
    return absl::OkStatus();
  }

  bool IsProven(const Suspect& suspect) const {
    const auto is_inexact = [&](const Root& root) {
      return root.exactness &&
             std::ranges::binary_search(root.exactness->inexact_tokens, suspect.token);
    };
    // A cut-off has to see the row's values, and an observer the row as it is now.
    return common_moment_ && !options_.ignores && !options_.on_row &&
           !is_inexact(exchange_.source_root()) && !is_inexact(exchange_.target_root());
  }

  absl::Status Confirm() {
    const RowDescriber describer(exchange_.schema(), options_.lists_values);
    RowReport report(describer, pool_, row_sink_, summary_, options_.max_listed_rows);
    Confirmer confirmer(sides_.source, sides_.target, watcher_, options_, pool_, report);
    const Basis unread =
        suspects_.size() == 0 ? Basis::kSnapshot : common_moment_.value_or(Basis::kSnapshot);
    RETURN_IF_ERROR(VisitSuspects(
        [&](const Suspect& suspect) { return confirmer.Add(suspect, IsProven(suspect)); }));
    RETURN_IF_ERROR(confirmer.Finish());
    summary_.set_ignored(confirmer.ignored());
    summary_.set_cleared(confirmer.cleared());
    summary_.set_confirmed_by(std::string(NameOf(confirmer.basis().value_or(unread))));
    RETURN_IF_ERROR(report.Finish());
    if (summary_.unsettled() == 0) return absl::OkStatus();
    if (confirmer.basis() == Basis::kUnknown)
      return MakeFailure(Reason::kLagUnknown, DescribeUnknownLag(watcher_.relation()));
    return Fail(Reason::kUnsettled,
                "by the timeout, {} of the rows had neither agreed nor held still, or had a "
                "transaction open on them",
                summary_.unsettled());
  }

  // Replication has stopped, so no wait would end. It always fails, and says why.
  absl::Status ConfirmByLog() {
    const RowDescriber describer(exchange_.schema(), options_.lists_values);
    RowReport report(describer, pool_, row_sink_, summary_, options_.max_listed_rows);
    StoppedConfirmer confirmer(sides_, *stop_, options_, pool_, report);
    RETURN_IF_ERROR(VisitSuspects([&](const Suspect& suspect) { return confirmer.Add(suspect); }));
    RETURN_IF_ERROR(confirmer.Finish());
    summary_.set_ignored(confirmer.ignored());
    if (DifferingRows(summary_) > 0) summary_.set_confirmed_by(std::string(NameOf(Basis::kLog)));
    RETURN_IF_ERROR(report.Finish());
    if (options_.on_stopped) options_.on_stopped(confirmer.findings());
    return confirmer.Explain();
  }

  // Visits them in key order, once.
  absl::Status VisitSuspects(SuspectVisitor visit) {
    // The scans' threads have freed memory that large batches could otherwise not use.
    if (suspects_.size() >= kManySuspects) malloc_trim(0);
    uint64_t taken = 0;
    return suspects_.Drain([&](const Suspect& suspect) {
      if (taken++ % kSuspectsPerProgress == 0)
        ReportProgress(v1::Progress::PHASE_CONFIRM, taken - 1, suspects_.size());
      causes_.Note(suspect);
      return visit(suspect);
    });
  }

  // A listener that is gone also stops the sides, so a failure here needs no handling.
  void ReportProgress(v1::Progress::Phase phase, uint64_t done, uint64_t total) const {
    sink_(ProgressEvent(summary_.table(), summary_.peer(), phase, done, total)).IgnoreError();
  }

  Sides& sides_;
  ComparisonOptions options_;
  PagePool& pool_;
  const EventSink& sink_;
  Causes causes_{sink_};
  const EventSink row_sink_ = [this](const auto& event) { return causes_.Forward(event); };
  Exchange exchange_;
  LagWatcher watcher_;
  SortedSuspects suspects_;
  v1::Summary summary_;
  // How both snapshots came to show one moment, if they do.
  std::optional<Basis> common_moment_;
  std::optional<Stop> stop_;
};

bool MayBeSchemaLag(const v1::Summary& summary) {
  const Reason reason = ReasonNamed(summary.failure().reason());
  return DifferingRows(summary) + summary.unsettled() == 0 &&
         (reason == Reason::kIncompatible || reason == Reason::kTableMissing ||
          reason == Reason::kSchemaChanged);
}

}  // namespace

absl::StatusOr<bool> AwaitSchema(SideOpener open, const ComparisonOptions& options) {
  ASSIGN_OR_RETURN(Sides sides, open());
  LagWatcher watcher(sides.source, sides.target, SubjectOf(options), options.clock,
                     *options.appliers);
  RETURN_IF_ERROR(watcher.Relate());
  Waiter waiter(watcher, options);
  if (waiter.basis() <= Basis::kSettle && !options.wait_policy.settle) return false;
  const absl::Time deadline = options.clock.now() + options.wait_policy.timeout;
  for (const Role role : {kTarget, kSource})
    RETURN_IF_ERROR(waiter.Await(role, deadline, Pausing(options.clock)));
  return true;
}

v1::Summary CompareTable(SideOpener open, const ComparisonOptions& options, PagePool& pool,
                         const EventSink& sink) {
  const absl::Time start = options.clock.now();
  bool knows_of_stop = false;
  const auto attempt = [&] {
    v1::Summary result;
    const absl::Status began = UnlessExhausted([&]() -> absl::Status {
      ASSIGN_OR_RETURN(Sides sides, open());
      Comparison comparison(sides, options, pool, sink);
      result = comparison.Run(knows_of_stop);
      knows_of_stop = comparison.was_surprised_by_stop();
      return absl::OkStatus();
    });
    if (!began.ok()) result = IncompleteSummary(options.table, options.peer, began);
    result.set_seconds(absl::ToDoubleSeconds(options.clock.now() - start));
    return result;
  };
  v1::Summary summary = attempt();
  if (knows_of_stop) return attempt();
  if (!MayBeSchemaLag(summary)) return summary;
  const absl::StatusOr<bool> waited = AwaitSchema(open, options);
  if (waited.value_or(false) || ReasonNamed(summary.failure().reason()) == Reason::kSchemaChanged)
    return attempt();
  if (!waited.ok() && IsLag(ReasonOf(waited.status()))) {
    *summary.mutable_failure() =
        ToFailure(Within(summary.failure().message() + "; meanwhile", waited.status()));
  }
  return summary;
}

std::optional<Step> StepOf(v1::Strategy strategy) {
  switch (strategy) {
    case v1::STRATEGY_MERKLE:
      return Step::kMerkle;
    case v1::STRATEGY_BUCKETS:
      return Step::kBuckets;
    case v1::STRATEGY_IBLT:
      return Step::kIblt;
    case v1::STRATEGY_DETAIL:
      return Step::kDetail;
    default:
      return std::nullopt;
  }
}

}  // namespace reckon
