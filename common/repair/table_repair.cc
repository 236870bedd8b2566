#include "common/repair/table_repair.h"

#include <unordered_map>

#include "common/base/units.h"
#include "common/base/workers.h"
#include "common/compare/evidence.h"
#include "common/compare/repair_policy.h"
#include "common/repair/script.h"
#include "common/repair/shelved_writes.h"
#include "common/repair/stored_form.h"
#include "common/repair/unblocking.h"
#include "common/repair/verbatim_rows.h"
#include "common/repair/write_planner.h"
#include "common/source/applier_log.h"

namespace reckon::repair {
namespace {

// Deleting more than this many rows, if that is also more than a tenth of the table, looks like a
// mistake.
constexpr uint64_t kManyDeletes = 1000;
constexpr uint64_t kLargeShareDivisor = 10;
// How long a commit waits for the source's open writers. It is short, because the target's rows are
// locked meanwhile.
constexpr absl::Duration kSourceWriterWait = absl::Milliseconds(50);

}  // namespace

v1::Summary TableRepair::Find(std::optional<std::vector<Suspect>> only, Filter is_wanted) {
  std::optional<RowDescriber> describer;
  FindingSorter keyless(context_.target.pool);
  // Only the first comparison counts towards the limit, since later ones find the same rows.
  const bool is_first = work_.summary.table().empty();
  const auto add = [&](const Schema& schema, const Evidence& evidence,
                       const std::array<CurrentRow, 2>& rows, bool settled) {
    if (!describer) describer.emplace(schema);
    v1::Row row = describer->Describe(evidence.key(), rows[kSource], rows[kTarget]);
    if (!settled) row.set_change(v1::CHANGE_UNSETTLED);
    if (!is_wanted(row)) return absl::OkStatus();
    Finding finding{.key = evidence.key(),
                    .bytes = rows[kSource].values.size() + rows[kTarget].values.size(),
                    .settled = settled,
                    .is_changing = !evidence.StoodStill(kSource)};
    for (const Role role : {kSource, kTarget}) {
      finding.stored_keys[role] = evidence.Wanted(role, /*insist=*/false).stored_key;
      finding.states[role] = RowState::Of(rows[role]);
    }
    RETURN_IF_ERROR(CheckSize(is_first ? context_.write_count += finding.write_count() : 0, 0));
    RETURN_IF_ERROR(work_.Add(std::move(finding), row));
    if (describer->has_key()) return absl::OkStatus();
    return keyless.Note(*describer, "", std::max(rows[kSource].values, rows[kTarget].values));
  };
  const auto keep_stop = [&](const StoppedReplication& stopped) {
    if (is_first) work_.stopped = stopped;
  };
  v1::Summary summary = comparer_.Compare(std::move(only), add, keep_stop, context_.progress);
  MarkBlockingRows(work_);
  if (const absl::Status sorted = keyless.Sort(work_.findings); !sorted.ok())
    MakeIncomplete(sorted, summary);
  return summary;
}

void TableRepair::Compare() {
  if (!only_) {
    work_.summary = Find(std::nullopt, [](const v1::Row&) { return true; });
    return;
  }
  const EarlierReport::Listing& listing = only_->listing;
  // Without canonical keys, any row of the scan may be a listed one under another spelling. All
  // rows are then reported, and AddWrites() skips those that the report does not list.
  work_.summary = Find(only_->suspects, [&](const v1::Row& row) {
    return !listing.canonical_keys || listing.Has(row);
  });
  work_.summary.set_partial(listing.canonical_keys.has_value());
  if (!only_->is_whole)
    work_.caveat = Fail(Reason::kBadInput,
                        "the report does not list all rows that may differ, and only those that it "
                        "lists may be written");
  // Daemons keep their seed, so between them a hash names the same row in every job.
  if (listing.is_hashed() && work_.summary.peer().empty())
    work_.GiveUp(
        Fail(Reason::kBadInput,
             "the report names this table's rows only by hash; set share_values, or repair "
             "without --from"));
}

void TableRepair::CompareAgain() {
  const auto has_moved = [](const Finding& each) {
    return each.written > 0 || (each.skip && each.skip->is_transient());
  };
  // While replication is stopped, comparing again would show no more than reading the written rows
  // back has shown.
  if (work_.stopped || !work_.is_writable() || std::ranges::none_of(work_.findings, has_moved))
    return;
  std::vector<Suspect> suspects;
  suspects.reserve(work_.findings.size());
  // Abseil's could not destroy its strings once it had run out of memory.
  std::unordered_map<std::string_view, Skip> skips;
  for (const Finding& each : work_.findings) {
    const uint64_t copies = each.states[each.written > 0 ? kSource : kTarget].copies;
    suspects.push_back({each.key,
                        {each.states[kSource].copies, each.stored_keys[kSource]},
                        {copies, each.stored_keys[kTarget]}});
    if (each.skip) skips.emplace(each.key, *each.skip);
  }
  // They alone tell what was written, so they are set aside only once those two lists are made.
  // Swapping leaves each finding where it is.
  std::deque<Finding> earlier;
  earlier.swap(work_.findings);
  const v1::Summary again = Find(std::move(suspects), [](const v1::Row&) { return true; });
  work_.summary.set_seconds(work_.summary.seconds() + again.seconds());
  work_.summary.set_cleared(0);
  *work_.summary.mutable_columns() = again.columns();
  work_.summary.set_hint(again.hint());
  work_.summary.clear_failure();
  if (again.has_failure()) *work_.summary.mutable_failure() = again.failure();
  if (!work_.is_writable()) {
    work_.findings = std::move(earlier);
    return;
  }
  for (Finding& each : work_.findings) {
    const auto skip = skips.find(each.key);
    each.skip = skip != skips.end() ? skip->second : Skip{Skip::Why::kMoved, "it differs again"};
    if (!each.settled) each.skip.reset();
  }
  for (Finding& each : earlier) {
    if (each.written > 0) work_.written.push_back(std::move(each));
  }
}

absl::Status TableRepair::CheckReplication() {
  const v1::Failure& failure = work_.summary.failure();
  const Reason reason = ReasonNamed(failure.reason());
  const bool lags = reason == Reason::kReplicaBehind || reason == Reason::kLagUnknown;
  const bool has_stopped = reason == Reason::kReplicationStopped;
  if (!lags && !has_stopped && (!work_.is_writable() || work_.findings.empty()))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(relation_, comparer_.Relate());
  RETURN_IF_ERROR(CheckDirection(relation_));
  if (reason == Reason::kReplicaBehind)
    return Fail(reason, "replication has to be running and to catch up first");
  if (has_stopped && !context_.can_unblock)
    return Fail(reason, "replication has stopped, and no write is sure to unblock it");
  if (context_.options.mode != Options::Mode::kPlan)
    RETURN_IF_ERROR(CheckWritable(relation_, comparer_.wait_policy(), work_.summary));
  work_.is_being_unblocked = has_stopped && work_.stopped && work_.stopped->follower == kTarget &&
                             work_.stopped->applier.has_position();
  return lags ? MakeFailure(reason, failure.message()) : absl::OkStatus();
}

absl::StatusOr<bool> TableRepair::SourceIsEmpty() {
  if (!work_.summary.partial()) return work_.summary.source_rows() == 0;
  const auto is_in_source = [](const Finding& each) { return each.states[kSource].copies > 0; };
  if (std::ranges::any_of(work_.findings, is_in_source)) return false;
  return source_->IsEmpty(context_.stop);
}

absl::Status TableRepair::CheckDeletes() {
  if (!work_.target || !work_.is_writable()) return absl::OkStatus();
  uint64_t deletes = 0;
  const std::optional<uint64_t>& allowed = context_.options.max_deletes;
  for (const Finding& each : work_.findings) {
    // A row that blocks the target's replication is no sign of swapped arguments.
    if (each.is_open() && each.is_delete() && (allowed || each.blocking == nullptr))
      deletes += each.write_count();
  }
  if (deletes <= allowed.value_or(0)) return absl::OkStatus();
  const uint64_t rows =
      work_.summary.partial() ? work_.target->plan.estimated_rows : work_.summary.target_rows();
  ASSIGN_OR_RETURN(const bool is_empty, SourceIsEmpty());
  if (!allowed && !is_empty && (deletes <= kManyDeletes || deletes <= rows / kLargeShareDivisor))
    return absl::OkStatus();
  return Fail(Reason::kLimitExceeded,
              "{}{} of {} rows would be deleted; if the source and the target are the right way "
              "round, give --max-deletes {}",
              is_empty ? "the source is empty, and " : "", FormatCount(deletes),
              rows >= deletes ? FormatCount(rows) : "its", deletes);
}

absl::Status TableRepair::Open() {
  if (work_.target) return absl::OkStatus();
  ASSIGN_OR_RETURN(OpenedTable opened, comparer_.Open());
  if (opened.source->layout().schema().Id() != opened.target.layout.schema().Id())
    return Fail(Reason::kSchemaChanged, "the table's columns or key have changed");
  source_ = std::move(opened.source);
  source_is_filtered_ = opened.source_is_filtered;
  ASSIGN_OR_RETURN(work_.target, TargetTable::Open(context_.target.writer, std::move(opened.target),
                                                   context_.options.fire_triggers));
  work_.target->stays_local = relation_[kSource].from == Inflow::From::kOtherSide;
  return work_.target->TakeSamples(context_.target.database, context_.stop);
}

absl::Status TableRepair::SkipFilteredKeys(std::vector<Finding*>& open) {
  TablePlan whole = work_.target->plan;
  if (std::exchange(whole.table.options.filter, "").empty() || whole.layout.key_width() == 0)
    return absl::OkStatus();
  std::vector<Finding*> missing;
  std::ranges::copy_if(open, std::back_inserter(missing),
                       [](const Finding* each) { return each->states[kTarget].copies == 0; });
  TableReader reader(context_.target.database, whole, context_.target.pool, context_.stop);
  RETURN_IF_ERROR(
      ReadVerbatim(reader, kTarget, missing, [](Finding& finding, const VerbatimRow& row) {
        if (row.state.copies > 0)
          finding.skip = {Skip::Why::kRefused,
                          "the target has this key in a row outside of the filter"};
        return absl::OkStatus();
      }));
  std::erase_if(open, [](const Finding* each) { return each->skip.has_value(); });
  return absl::OkStatus();
}

void TableRepair::Plan(std::vector<RowWrite>& writes) {
  const size_t known = writes.size();
  if (work_.is_writable()) work_.GiveUp(AddWrites(writes));
  if (!work_.is_writable()) writes.resize(known);
}

absl::Status TableRepair::SkipIfUnwanted(Finding& finding) {
  if (finding.is_delete() && !context_.options.deletes)
    finding.skip = {Skip::Why::kNeedsDelete, "only --delete removes rows"};
  const bool may_be_unlisted = only_ && !only_->listing.canonical_keys;
  const bool needs_consent = !finding.skip && finding.is_delete() && only_ && only_->may_delete;
  if (!may_be_unlisted && !needs_consent) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::Row row, work_.DescriptionOf(finding));
  if (may_be_unlisted && !only_->listing.Has(row)) {
    finding.skip = {
        Skip::Why::kUnlisted,
        "the report does not list this key, and may have had other rules; make a new one"};
  } else if (needs_consent && !only_->may_delete(row)) {
    finding.skip = {Skip::Why::kUnlisted, "the job did not show this delete; make a new plan"};
  }
  return absl::OkStatus();
}

absl::Status TableRepair::AddWrites(std::vector<RowWrite>& writes) {
  std::vector<Finding*> open;
  for (Finding& each : work_.findings) {
    if (!each.is_open()) continue;
    each.skip.reset();
    RETURN_IF_ERROR(SkipIfUnwanted(each));
    if (!each.skip) open.push_back(&each);
  }
  if (open.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Open());
  RETURN_IF_ERROR(SkipFilteredKeys(open));
  ASSIGN_OR_RETURN(const v1::Position position,
                   Within(NameOf(kSource), source_->ReadPosition(context_.stop)));
  source_mark_ = relation_[kTarget].from == Inflow::From::kNothing && !position.standby()
                     ? position.write_mark()
                     : "";
  WritePlanner planner(source_->layout(), source_is_filtered_, *work_.target);
  for (std::span<Finding* const> rest = open; !rest.empty();) {
    const std::span<Finding* const> some = FirstRead(rest);
    RETURN_IF_ERROR(PlanRead(some, planner, writes));
    rest = rest.subspan(some.size());
  }
  return absl::OkStatus();
}

absl::Status TableRepair::PlanRead(std::span<Finding* const> findings, WritePlanner& planner,
                                   std::vector<RowWrite>& writes) {
  PagePool& pool = context_.target.pool;
  std::array rows = {VerbatimRows(pool), VerbatimRows(pool)};
  std::array<absl::Status, 2> reads;
  TableReader reader(context_.target.database, work_.target->plan, pool, context_.stop);
  InParallel(2, 2, [&](size_t side) {
    const auto role = static_cast<Role>(side);
    const auto keep = [&](Finding&, const VerbatimRow& row) { return rows[role].Add(row); };
    reads[role] =
        Within(NameOf(role), role == kSource ? source_->ReadVerbatim(findings, keep, context_.stop)
                                             : ReadVerbatim(reader, role, findings, keep));
  });
  for (const absl::Status& read : reads) RETURN_IF_ERROR(read);
  for (size_t i = 0; i < findings.size(); ++i) {
    ASSIGN_OR_RETURN(const VerbatimRow source, rows[kSource].At(i));
    ASSIGN_OR_RETURN(const VerbatimRow target, rows[kTarget].At(i));
    ASSIGN_OR_RETURN(std::optional<RowWrite> write, planner.Plan(*findings[i], source, target));
    if (write) RETURN_IF_ERROR(AddWrite(*std::move(write), target, writes));
  }
  return absl::OkStatus();
}

absl::Status TableRepair::AddWrite(RowWrite write, const VerbatimRow& target,
                                   std::vector<RowWrite>& writes) {
  const TargetTable& table = *work_.target;
  Finding& finding = *write.finding;
  const bool is_scripted = context_.options.mode == Options::Mode::kScript;
  if (const absl::Status kept =
          is_scripted ? CheckKept(context_.target.writer, write) : absl::OkStatus();
      !kept.ok()) {
    finding.skip = {Skip::Why::kInexact, MessageOf(kept)};
    return absl::OkStatus();
  }
  finding.stored_keys[kTarget] =
      write.before.empty() ? ScannedRow(table, SplitValues(write.after), table.key().size())
                           : LeadingValues(target.values, table.key().size());
  return AddShelved(std::move(write), work_.shelf, writes);
}

absl::StatusOr<std::vector<const RowWrite*>> TableRepair::FindOutdated(
    std::span<const RowWrite* const> writes, const std::stop_token& stop) {
  RETURN_IF_ERROR(comparer_.AwaitSource(relation_, stop));
  std::vector<const RowWrite*> outdated;
  if (!source_mark_.empty()) {
    ASSIGN_OR_RETURN(const v1::Position now, Within(NameOf(kSource), source_->ReadPosition(stop)));
    if (now.write_mark() == source_mark_) return outdated;
  }
  std::vector<WantedRow> wanted;
  std::vector<const RowWrite*> copied;
  for (const RowWrite* write : writes) {
    if (write->finding->is_left_to_replication()) continue;
    copied.push_back(write);
    wanted.push_back(write->finding->Wanted(kSource));
  }
  if (copied.empty()) return outdated;
  auto next = copied.begin();
  const auto check = [&](const CurrentRow& row) {
    const RowWrite* write = *next++;
    if (row.unsteady || RowState::Of(row) != write->finding->states[kSource])
      outdated.push_back(write);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      Within(NameOf(kSource), source_->ReadStates(wanted, kSourceWriterWait, check, stop)));
  return outdated;
}

absl::Status TableRepair::CheckStillStopped() {
  ASSIGN_OR_RETURN(const auto database, context_.target.database.Borrow(context_.stop));
  return reckon::CheckStillStopped(*database, work_.target->plan.table.name, work_.stopped->applier,
                                   context_.stop);
}

void TableRepair::NoteLaggingSequences() {
  if (work_.is_writable()) comparer_.AddLaggingSequences(work_.summary).IgnoreError();
}

}  // namespace reckon::repair
