#include "server/dataset/database_table.h"

#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/compare/wait_policy.h"
#include "common/index/scan_index.h"
#include "common/source/file_options.h"
#include "server/store/scan_time.h"

namespace reckon {
namespace {

// The pace of a followed table's periodic rescan: a tenth of what one connection can deliver.
constexpr uint64_t kRescanRowsPerSecond = 200'000;

// A file's rows depend on whether the other side is a file too, so its state says which it is for.
constexpr std::string_view kAgainstFileMark = ";against a file";

// The settings that change a table's elements without changing its schema id. Stored state is
// trusted only under the same list, so a new setting must add nothing while it is at its default.
std::vector<std::string> Settings(const std::string& url, const std::string& label,
                                  const TableSpec& spec) {
  const ReadOptions& read = spec.readings[kSource];
  std::vector<std::string> settings = {url, label, read.filter, read.encoding, read.null_text};
  for (const auto& [from, to] : spec.rules.renames) settings.insert(settings.end(), {from, to});
  for (const auto& [column, type] : spec.rules.types)
    settings.insert(settings.end(), {column, NameOf(type)});
  std::ranges::copy(DialectSettings(read), std::back_inserter(settings));
  if (!read.query.empty()) settings.push_back("query=" + read.query);
  return settings;
}

std::string StateIdOf(const TablePlan& plan) {
  std::string id = plan.layout.StateId();
  if (plan.table.options.against_file) id += kAgainstFileMark;
  return id;
}

absl::Status Unobserved(uint64_t /*rows*/, uint64_t /*estimated_rows*/) { return absl::OkStatus(); }

}  // namespace

class DatabaseTable::TableReplica final : public Replica {
 public:
  TableReplica(std::shared_ptr<DatabaseTable> table, TablePlan plan, absl::Time opened,
               std::stop_token stop)
      : table_(std::move(table)),
        plan_(std::move(plan)),
        identity_{table_->dataset_, plan_.layout.schema(),
                  plan_.hasher,     table_->resources_.instance,
                  plan_.write_mark, table_->config_.share_values},
        opened_(opened),
        stop_(std::move(stop)),
        reader_(table_->database_, plan_, table_->resources_.pool, stop_) {}

  const Identity& identity() const override { return identity_; }

  absl::Status Accept(const Terms& terms) override {
    if (terms.between_files && !table_->config_.is_file)
      return Fail(Reason::kSchemaChanged, "dataset {} is no longer a file", table_->dataset_);
    plan_.table.options.against_file = terms.between_files;
    if (terms.between_files)
      RETURN_IF_ERROR(CheckFirstLine(plan_.layout.table(), table_->spec_.rules));
    // With the values in hand, the caller applies its cut-off itself.
    if (terms.ignore_newer.empty() || identity_.shares_values) return absl::OkStatus();
    // A cut-off of the caller's choosing would let it find out values by trying one after another.
    const std::optional<CutOff>& own = table_->spec_.ignore_newer;
    if (!own || own->text() != terms.ignore_newer) {
      return Fail(Reason::kIncompatible,
                  "dataset {} has ignore_newer = {} on the caller, so it needs the same here, or "
                  "`share_values`",
                  table_->dataset_, Quoted(terms.ignore_newer));
    }
    is_newer_.emplace(*own, table_->spec_.rules.values);
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(const Freshness& freshness,
                                                      const ScanObserver& observer) override {
    if (freshness.at) return Fail(Reason::kBoundaryGone, "only a pushed dataset has watermarks");
    if (freshness.by_key)
      return std::make_shared<ScanIndex>(table_->resources_.pool, Boundary{absl::Now()});
    timeout_ = freshness.timeout;
    not_before_ = table_->EarliestFor(freshness.call, opened_ - freshness.max_age);
    ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot,
                     PinFollowed(not_before_, std::nullopt, observer));
    is_followed_ = snapshot != nullptr;
    if (!is_followed_) {
      ASSIGN_OR_RETURN(snapshot, table_->Freshen(plan_, not_before_, observer, stop_));
    }
    return table_->resources_.leases.Grant(std::move(snapshot));
  }

  absl::StatusOr<std::shared_ptr<const Snapshot>> Align(uint64_t offset,
                                                        const ScanObserver& observer) override {
    ASSIGN_OR_RETURN(std::shared_ptr<const Snapshot> snapshot,
                     PinFollowed(not_before_, offset, observer));
    if (snapshot == nullptr) return Fail(Reason::kNoState, "the table is not followed");
    return table_->resources_.leases.Grant(std::move(snapshot));
  }

  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                        RowVisitor visit) override {
    if (!is_followed_ || std::ranges::none_of(wanted, &WantedRow::seen)) {
      return ReadFromTable(wanted, writer_wait, visit);
    }
    // The stream tells which of the rows that have vanished were deleted, which spares a scan.
    ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> now,
                     PinFollowed(absl::InfinitePast(), std::nullopt, Unobserved));
    std::vector<WantedRow> unexplained(wanted.begin(), wanted.end());
    if (now != nullptr) {
      std::set<std::string> present;
      RETURN_IF_ERROR(
          now->Find(TokensOf(wanted, plan_.hasher), [&](std::span<const Entry> entries) {
            for (const Entry& entry : entries) present.emplace(entry.key);
            return absl::OkStatus();
          }));
      for (WantedRow& row : unexplained) row.seen = row.seen && present.contains(row.key);
    }
    return ReadFromTable(unexplained, writer_wait, visit);
  }

  absl::StatusOr<v1::Position> ReadPosition() override { return reader_.ReadPosition(); }

  absl::Status Diagnose(const v1::Diagnose& question, v1::Diagnosis& answer) override {
    return reader_.Diagnose(question, identity_.shares_values, answer);
  }

 private:
  absl::Status ReadFromTable(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                             RowVisitor visit) {
    if (!is_newer_) return reader_.ReadRows(wanted, writer_wait, identity_.shares_values, visit);
    const auto withhold_values = [&](CurrentRow row) -> absl::Status {
      ASSIGN_OR_RETURN(const bool is_newer, (*is_newer_)(identity_.schema, row.values));
      row.values = is_newer ? kWithheldNewerRow : "";
      return visit(row);
    };
    return reader_.ReadRows(wanted, writer_wait, /*share_values=*/true, withhold_values);
  }

  // Null if the table is not followed.
  absl::StatusOr<std::shared_ptr<const Snapshot>> PinFollowed(absl::Time not_before,
                                                              std::optional<uint64_t> source_offset,
                                                              const ScanObserver& observer) {
    if (table_->followed_ == nullptr) return nullptr;
    return table_->followed_->Pin(plan_.layout.StateId(), not_before, source_offset,
                                  {timeout_, observer, stop_});
  }

  std::shared_ptr<DatabaseTable> table_;
  TablePlan plan_;
  Identity identity_;
  absl::Time opened_;
  std::stop_token stop_;
  TableReader reader_;
  absl::Duration timeout_;
  absl::Time not_before_;
  bool is_followed_ = false;
  // Set where this side has to apply the cut-off, because it shares no values.
  std::optional<NewerThan> is_newer_;
};

DatabaseTable::DatabaseTable(const std::string& dataset, const std::string& label,
                             std::shared_ptr<DatasetState> state, Planner planner,
                             DatabasePool& database, Follower* follower, const Resources& resources)
    : dataset_(dataset),
      config_(resources.config.datasets.at(dataset)),
      spec_(config_.SpecFor(label)),
      resources_(resources),
      planner_(std::move(planner)),
      database_(database),
      follower_(follower),
      state_(std::make_shared<TableState>(std::move(state), label,
                                          SettingsId(Hasher(resources.config.seed, config_.hash),
                                                     Settings(config_.url, label, spec_)))) {
  if (follower == nullptr) return;
  Metrics& metrics = resources.metrics;
  const auto on_scan = [&metrics, dataset](uint64_t rows) { metrics.CountScan(dataset, rows); };
  const auto on_disagreement = [&metrics, dataset, label](uint32_t buckets) {
    spdlog::error("followed_state_was_wrong dataset={} table={} buckets={}", dataset, Quoted(label),
                  buckets);
    metrics.CountDisagreements(dataset, ValidUtf8(label), 1);
  };
  metrics.CountDisagreements(dataset, ValidUtf8(label), 0);
  followed_ = std::make_shared<FollowedTable>(
      follower->database(),
      FollowedTable::Context{label, state_, planner_, on_scan, on_disagreement});
}

std::unique_ptr<Replica> DatabaseTable::Open(std::shared_ptr<DatabaseTable> table, TablePlan plan,
                                             absl::Time opened, std::stop_token stop) {
  return std::make_unique<TableReplica>(std::move(table), std::move(plan), opened, std::move(stop));
}

absl::StatusOr<EpochPtr> DatabaseTable::Freshen(const TablePlan& plan, absl::Time not_before,
                                                const ScanObserver& observer,
                                                const std::stop_token& stop) {
  const auto fresh = [&, schema_id = StateIdOf(plan)]() -> EpochPtr {
    const EpochPtr epoch = state_->Ready().value_or(nullptr);
    // Followed state is good only once it has caught up and been checked.
    if (epoch == nullptr || epoch->head().schema_id() != schema_id ||
        epoch->head().mark().has_stream())
      return nullptr;
    return ScanTimeOf(epoch->head()) >= not_before ? epoch : nullptr;
  };
  if (EpochPtr epoch = fresh()) return epoch;
  const auto on_wait = [&] {
    if (followed_ != nullptr) followed_->StopAwaitingWriters();
    return HeartbeatOf(observer)();
  };
  ASSIGN_OR_RETURN(const TableState::Turn turn, state_->TakeTurn(on_wait, stop));
  if (EpochPtr epoch = fresh()) return epoch;
  if (followed_ != nullptr) followed_->GiveUp();
  state_->NoteBuilding();
  absl::StatusOr<EpochPtr> scanned = Scan(plan, observer, stop);
  state_->NoteBuilt(scanned.status());
  return scanned;
}

absl::StatusOr<EpochPtr> DatabaseTable::Scan(const TablePlan& plan, const ScanObserver& observer,
                                             const std::stop_token& stop) {
  v1::Head head;
  SetScanTime(SteadyNow(), head);
  ASSIGN_OR_RETURN(const ScannedTable table,
                   TableReader(database_, plan, resources_.pool, stop).Scan(observer));
  resources_.metrics.CountScan(dataset_, table.entries->rows());
  head.set_schema_id(StateIdOf(plan));
  head.mutable_mark()->set_as_of_unix_micros(absl::ToUnixMicros(table.boundary.as_of));
  head.mutable_mark()->set_position(table.boundary.position);
  return state_->Replace(*table.entries, std::move(head), /*keep_cells=*/false, stop);
}

absl::Time DatabaseTable::EarliestFor(uint64_t call, absl::Time not_before) {
  constexpr size_t kMaxCalls = 64;
  if (call == 0) return not_before;
  absl::MutexLock lock(&calls_mutex_);
  for (auto& [known, earliest] : recent_calls_) {
    if (known == call) return earliest = std::min(earliest, not_before);
  }
  if (recent_calls_.size() == kMaxCalls) recent_calls_.pop_front();
  return recent_calls_.emplace_back(call, not_before).second;
}

bool DatabaseTable::HasStateAgainstFile() {
  const absl::StatusOr<EpochPtr> epoch = state_->Ready();
  return epoch.ok() && (*epoch)->head().schema_id().ends_with(kAgainstFileMark);
}

absl::Time DatabaseTable::LastScan() {
  const absl::StatusOr<EpochPtr> epoch = state_->Ready();
  return epoch.ok() ? ScanTimeOf((*epoch)->head()) : absl::InfinitePast();
}

absl::Status DatabaseTable::Refresh(absl::Time not_before, bool background,
                                    const ScanObserver& observer, const std::stop_token& stop) {
  if (followed_ != nullptr) {
    std::optional<FollowedTable::Rescan> rescan;
    if (followed_->is_following() && LastScan() < not_before) rescan = {spec_.pace};
    if (rescan && background && rescan->pace.rows_per_second == 0)
      rescan->pace.rows_per_second = kRescanRowsPerSecond;
    const absl::StatusOr<bool> built = followed_->Build(rescan, {kDefaultTimeout, observer, stop});
    if (!built.ok()) state_->NoteBuilt(built.status());
    if (built.value_or(true)) return built.status();
    // Followed state is not thrown away for a stream that may come back.
    if (background && !state_->IsStale() && LastScan() >= not_before) return absl::OkStatus();
  }
  absl::StatusOr<TablePlan> plan = planner_(stop);
  if (!plan.ok()) {
    state_->NoteBuilt(plan.status());
    return plan.status();
  }
  // The next comparison will most likely be with the same kind of peer as the last.
  plan->table.options.against_file = config_.is_file && HasStateAgainstFile();
  return Freshen(*plan, not_before, observer, stop).status();
}

bool DatabaseTable::NeedsMaintenance() {
  return state_->IsStale() || (config_.refresh != absl::InfiniteDuration() &&
                               LastScan() < SteadyNow() - config_.refresh);
}

absl::Status DatabaseTable::Maintain(const std::stop_token& stop) {
  if (!NeedsMaintenance() && (followed_ == nullptr || followed_->is_following()))
    return absl::OkStatus();
  return Refresh(SteadyNow() - config_.refresh, /*background=*/true, Unobserved, stop);
}

void DatabaseTable::Describe(v1::TableStatus& status) {
  state_->Describe(status);
  if (followed_ != nullptr) followed_->Describe(follower_->server_position(), status);
}

}  // namespace reckon
