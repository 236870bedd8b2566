#include "client/repair/table_repair.h"

#include <absl/container/flat_hash_map.h>

#include "client/diff/table_diff.h"
#include "client/repair/fitting.h"
#include "client/repair/script.h"
#include "client/repair/verbatim_rows.h"
#include "common/base/bytes_hash.h"
#include "common/base/units.h"
#include "common/base/workers.h"
#include "common/compare/evidence.h"
#include "common/compare/repair_policy.h"

namespace reckon {
namespace {

// More deletes than both of these look like a mistake.
constexpr uint64_t kManyDeletes = 1000;
constexpr uint64_t kLargeShareDivisor = 10;
// The target's rows are locked meanwhile.
constexpr absl::Duration kSourceWriterWait = absl::Milliseconds(50);

bool IsDelete(const Finding& finding) {
  return finding.states[kTarget].copies > finding.states[kSource].copies;
}

bool IsOpen(const Finding& finding) {
  return finding.settled && (!finding.skip || finding.skip->passes());
}

}  // namespace

v1::Summary TableRepair::Find(std::optional<std::vector<Suspect>> only, Filter is_wanted) {
  std::optional<RowDescriber> describer;
  const bool counts = work_.summary.table().empty();
  const auto add = [&](const Schema& schema, const Evidence& evidence,
                       const std::array<CurrentRow, 2>& rows, bool settled) {
    if (!describer) describer.emplace(schema);
    v1::Row row = describer->Describe(evidence.key(), rows[kSource], rows[kTarget]);
    if (!settled) row.set_change(v1::CHANGE_UNSETTLED);
    if (!is_wanted(row)) return absl::OkStatus();
    Finding& finding =
        work_.findings.emplace_back(Finding{.key = evidence.key(),
                                            .description = row.SerializeAsString(),
                                            .settled = settled,
                                            .is_changing = !evidence.StoodStill(kSource)});
    for (const Role role : {kSource, kTarget}) {
      finding.stored_keys[role] = evidence.Wanted(role, /*insist=*/false).stored_key;
      finding.states[role] = RowState::Of(rows[role]);
    }
    if (schema.key.empty()) {
      ByteWriter order;
      describer->WriteOrder("", std::max(rows[kSource].values, rows[kTarget].values), order);
      finding.order = order.view();
    }
    return CheckSize(counts ? context_.changes += finding.changes() : 0, 0);
  };
  v1::Summary summary =
      DiffTable(context_.databases, task_, {std::move(only), add}, context_.progress);
  if (describer && !describer->has_key()) std::ranges::sort(work_.findings, {}, &Finding::order);
  return summary;
}

void TableRepair::Compare(const EarlierReport* earlier) {
  if (earlier == nullptr) {
    work_.summary = Find(std::nullopt, [](const v1::Row&) { return true; });
    return;
  }
  ListedRows listed = ListedRows::Of(context_.databases, task_, *earlier);
  const EarlierReport::Listing& listing = listed.listing;
  // Rows that no key names can only be picked out of a scan. Without canonical keys, any row of the
  // scan may be a listed one under another spelling, so all are reported.
  work_.summary = Find(listed.suspects(), [&](const v1::Row& row) {
    return !listing.canonical_keys || listing.Has(row);
  });
  work_.summary.set_partial(listing.canonical_keys.has_value());
  if (!earlier->IsWhole(NameInReport(*earlier, task_)))
    work_.caveat = Fail(Reason::kBadInput,
                        "the report does not list all rows that may differ, and only those that it "
                        "lists may be written");
  if (listing.is_hashed())
    work_.GiveUp(
        Fail(Reason::kBadInput,
             "the report names this table's rows only by hash; set share_values, or repair "
             "without --from"));
  if (!listing.canonical_keys) only_listed_ = std::move(listed.listing);
}

void TableRepair::CompareAgain() {
  const auto has_moved = [](const Finding& each) {
    return each.written > 0 || (each.skip && each.skip->passes());
  };
  if (!work_.is_writable() || std::ranges::none_of(work_.findings, has_moved)) return;
  std::deque<Finding> earlier = std::exchange(work_.findings, {});
  std::vector<Suspect> suspects;
  absl::flat_hash_map<std::string_view, Skip, BytesHash> skips;
  for (const Finding& each : earlier) {
    const uint64_t copies = each.states[each.written > 0 ? kSource : kTarget].copies;
    suspects.push_back({each.key,
                        {each.states[kSource].copies, each.stored_keys[kSource]},
                        {copies, each.stored_keys[kTarget]}});
    if (each.skip) skips.emplace(each.key, *each.skip);
  }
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

absl::StatusOr<v1::Position> TableRepair::ReadPosition(Role role) {
  ASSIGN_OR_RETURN(const auto database, context_.databases.database(role).Borrow(context_.stop));
  return Within(NameOf(role), database->ReadPosition({*task_.tables[role]}, context_.stop));
}

absl::Status TableRepair::CheckReplication() {
  const v1::Failure& failure = work_.summary.failure();
  const Reason reason = ReasonNamed(failure.reason());
  const bool lags = reason == Reason::kReplicaBehind || reason == Reason::kLagUnknown;
  if (!lags && (!work_.is_writable() || work_.findings.empty())) return absl::OkStatus();
  ASSIGN_OR_RETURN(relation_, context_.databases.Relate(task_));
  RETURN_IF_ERROR(CheckDirection(relation_));
  if (reason == Reason::kReplicaBehind)
    return Fail(reason, "replication has to be running and to catch up first");
  const RepairOptions& options = context_.options;
  if (options.apply || !options.script.empty())
    RETURN_IF_ERROR(CheckWritable(relation_, task_.settings.wait_policy, work_.summary));
  return lags ? MakeFailure(reason, failure.message()) : absl::OkStatus();
}

absl::Status TableRepair::AwaitSource(const std::stop_token& stop) {
  const WaitPolicy& wait_policy = task_.settings.wait_policy;
  Sides sides =
      context_.databases.OpenSides({*source_, work_.target->plan}, wait_policy, /*scan=*/false);
  ComparisonOptions options = context_.databases.OptionsFor(task_.label, wait_policy);
  options.clock = Clock::Real(stop);
  return AwaitSourceOfRepair(sides, options, relation_);
}

absl::StatusOr<bool> TableRepair::SourceIsEmpty() {
  if (!work_.summary.partial()) return work_.summary.source_rows() == 0;
  const auto is_in_source = [](const Finding& each) { return each.states[kSource].copies > 0; };
  if (std::ranges::any_of(work_.findings, is_in_source)) return false;
  ASSIGN_OR_RETURN(const auto database, context_.databases.database(kSource).Borrow(context_.stop));
  std::atomic<bool> found = false;
  const auto stop_at_first = [&](const RowBatch& rows) {
    return rows.size() == 0 ? absl::OkStatus() : (found = true, Cancelled());
  };
  const auto read =
      database->Scan(source_->values_only(), kWholeTable, stop_at_first, context_.stop);
  if (!found) RETURN_IF_ERROR(read.status());
  return !found;
}

absl::Status TableRepair::CheckDeletes() {
  if (!work_.target || !work_.is_writable()) return absl::OkStatus();
  uint64_t deletes = 0;
  for (const Finding& each : work_.findings) {
    if (IsOpen(each) && IsDelete(each)) deletes += each.changes();
  }
  const std::optional<uint64_t>& allowed = context_.options.max_deletes;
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
  DatabasePair::Plans plans = context_.databases.Plan(task_);
  for (const Role role : {kSource, kTarget})
    RETURN_IF_ERROR(Within(NameOf(role), plans[role].status()));
  if (plans[kSource]->layout.schema().Id() != plans[kTarget]->layout.schema().Id())
    return Fail(Reason::kSchemaChanged, "the table's columns or key have changed");
  source_ = *std::move(plans[kSource]);
  source_->verbatim = source_->layout.read_order();
  // A row that has only left the filter of both sides is not one to delete.
  if (!plans[kTarget]->table.options.filter.empty() && source_->layout.key_width() > 0)
    source_->table.options.filter.clear();
  ASSIGN_OR_RETURN(work_.target, TargetTable::Open(context_.writer, *std::move(plans[kTarget]),
                                                   context_.options.fire_triggers));
  work_.target->stays_local = relation_[kSource].from == Inflow::From::kOtherSide;
  return work_.target->TakeSamples(context_.databases.database(kTarget), context_.stop);
}

absl::Status TableRepair::SkipFilteredKeys(std::vector<Finding*>& open) {
  TablePlan whole = work_.target->plan;
  if (std::exchange(whole.table.options.filter, "").empty() || whole.layout.key_width() == 0)
    return absl::OkStatus();
  std::vector<Finding*> missing;
  std::ranges::copy_if(open, std::back_inserter(missing),
                       [](const Finding* each) { return each->states[kTarget].copies == 0; });
  TableReader reader(context_.databases.database(kTarget), whole, context_.databases.pool(),
                     context_.stop);
  ASSIGN_OR_RETURN(const std::vector<VerbatimRow> rows, ReadVerbatim(reader, kTarget, missing));
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].state.copies > 0)
      missing[i]->skip = {Skip::Why::kRefused,
                          "the target has this key in a row outside of the filter"};
  }
  std::erase_if(open, [](const Finding* each) { return each->skip.has_value(); });
  return absl::OkStatus();
}

void TableRepair::Plan(std::vector<Change>& changes) {
  const size_t known = changes.size();
  if (work_.is_writable()) work_.GiveUp(AddChanges(changes));
  if (!work_.is_writable()) changes.resize(known);
}

absl::Status TableRepair::AddChanges(std::vector<Change>& changes) {
  std::vector<Finding*> open;
  for (Finding& each : work_.findings) {
    if (!IsOpen(each)) continue;
    each.skip.reset();
    if (IsDelete(each) && !context_.options.deletes)
      each.skip = {Skip::Why::kNeedsDelete, "only --delete removes rows"};
    if (only_listed_ && !only_listed_->Has(DescriptionOf(each))) {
      each.skip = {
          Skip::Why::kUnlisted,
          "the report does not list this key, and may have had other rules; make a new one"};
    }
    if (!each.skip) open.push_back(&each);
  }
  if (open.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Open());
  RETURN_IF_ERROR(SkipFilteredKeys(open));
  const TargetTable& table = *work_.target;
  ASSIGN_OR_RETURN(const v1::Position position, ReadPosition(kSource));
  source_mark_ = relation_[kTarget].from == Inflow::From::kNothing && !position.standby()
                     ? position.write_mark()
                     : "";

  std::array<absl::StatusOr<std::vector<VerbatimRow>>, 2> rows;
  InParallel(2, 2, [&](size_t side) {
    const auto role = static_cast<Role>(side);
    TableReader reader(context_.databases.database(role), role == kSource ? *source_ : table.plan,
                       context_.databases.pool(), context_.stop);
    rows[role] = Within(NameOf(role), ReadVerbatim(reader, role, open));
  });
  for (const auto& read : rows) RETURN_IF_ERROR(read.status());

  const Fitter fitter(source_->layout, table);
  const size_t width = table.plan.layout.read_order().size();
  for (size_t i = 0; i < open.size(); ++i) {
    Finding& finding = *open[i];
    const VerbatimRow source = std::move((*rows[kSource])[i]);
    const VerbatimRow target = std::move((*rows[kTarget])[i]);
    if (finding.is_changing || source.state != finding.states[kSource] ||
        target.state != finding.states[kTarget]) {
      finding.skip = {Skip::Why::kMoved, task_.settings.readings[kSource].filter.empty()
                                             ? "the row has changed"
                                             : "the row has changed, or is outside of the filter"};
      continue;
    }
    if (target.is_mixed) {
      finding.skip = {Skip::Why::kInexact,
                      "the target's copies of the row are equal, but spelled in several ways"};
      continue;
    }
    Change change{.table = &table, .finding = &finding, .copies = target.state.copies};
    const bool inserts = source.state.copies > target.state.copies;
    if (!inserts) change.before = target.values.substr(LeadingValues(target.values, width).size());
    if (!IsDelete(finding)) {
      absl::StatusOr<std::string> after = fitter.Fit(source.values, inserts ? "" : target.values);
      if (!after.ok()) {
        finding.skip = {Skip::Why::kInexact, MessageOf(after.status())};
        continue;
      }
      change.after = *std::move(after);
    }
    const bool is_scripted = !context_.options.script.empty();
    if (const absl::Status kept =
            is_scripted ? CheckKept(context_.writer, change) : absl::OkStatus();
        !kept.ok()) {
      finding.skip = {Skip::Why::kInexact, MessageOf(kept)};
      continue;
    }
    finding.stored_keys[kTarget] =
        inserts ? ScannedRow(table, SplitValues(change.after), table.key().size())
                : LeadingValues(target.values, table.key().size());
    for (uint64_t copy = 1; copy < finding.changes(); ++copy)
      change.copies = changes.emplace_back(change).copies_after();
    changes.push_back(std::move(change));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<const Change*>> TableRepair::FindOutdated(
    std::span<const Change* const> changes, const std::stop_token& stop) {
  RETURN_IF_ERROR(AwaitSource(stop));
  std::vector<const Change*> outdated;
  TablePlan plan = *source_;
  plan.verbatim.clear();
  TableReader reader(context_.databases.database(kSource), plan, context_.databases.pool(), stop);
  if (!source_mark_.empty()) {
    ASSIGN_OR_RETURN(const v1::Position now, reader.ReadPosition());
    if (now.write_mark() == source_mark_) return outdated;
  }
  std::vector<WantedRow> wanted;
  for (const Change* change : changes) wanted.push_back(change->finding->Wanted(kSource));
  auto next = changes.begin();
  const auto check = [&](const CurrentRow& row) {
    const Change* change = *next++;
    if (row.unsteady || RowState::Of(row) != change->finding->states[kSource])
      outdated.push_back(change);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(reader.ReadRows(wanted, kSourceWriterWait, /*share_values=*/false, check));
  return outdated;
}

}  // namespace reckon
