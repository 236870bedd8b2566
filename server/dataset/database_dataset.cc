#include "server/dataset/database_dataset.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/protocol/header.h"
#include "common/protocol/messages.h"
#include "common/protocol/roots.h"
#include "common/table/dataset_tables.h"
#include "common/table/heartbeat.h"
#include "server/dataset/dataset_catalog.h"
#include "server/store/state_folder.h"

namespace reckon {
namespace {

// How often a dataset that is kept fresh looks for new tables, and for obstacles that have gone.
constexpr absl::Duration kListingInterval = absl::Seconds(5);
// Each change to the stream's tables takes time for all of them, and a wait for the stream.
constexpr size_t kTablesAttachedAtOnce = 100;

}  // namespace

DatabaseDataset::DatabaseDataset(const std::string& name, DatabasePool& database,
                                 Follower* follower, const Resources& resources)
    : name_(name),
      config_(resources.config.datasets.at(name)),
      resources_(resources),
      database_(database),
      follower_(follower),
      hasher_(resources.config.seed, config_.hash),
      state_(std::make_shared<DatasetState>(resources.storage,
                                            DatabaseStateRoot(resources.config.state_dir) / name)) {
  absl::MutexLock lock(&mutex_);
  for (const std::string& label : state_->tables()) {
    AddTable(label);
    if (!config_.table.empty() && label != config_.table)
      tables_.extract(label).mapped()->Discard();
  }
  TellFollower(/*complete=*/false);
}

DatabaseDataset::~DatabaseDataset() {
  if (follower_ == nullptr) return;
  follower_->SetTables(name_, {}, /*complete=*/true);
  for (const auto& [label, table] : tables()) {
    // The stream keeps a table until the transaction that it is reading has ended.
    while (table->followed().use_count() > 1) Sleep(absl::Milliseconds(10), {});
  }
}

absl::StatusOr<std::vector<std::string>> DatabaseDataset::ListTables(const std::stop_token& stop) {
  std::vector<std::string> labels = {config_.table};
  if (config_.table.empty()) {
    ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
    ASSIGN_OR_RETURN(const MembersPtr members, ListMembers(*database, stop));
    ASSIGN_OR_RETURN(labels, members->CheckedLabels(*database, stop));
  }
  SetTables(labels);
  return labels;
}

absl::StatusOr<DatabaseDataset::MembersPtr> DatabaseDataset::ListMembers(
    Database& database, const std::stop_token& stop) const {
  const absl::Time start = SteadyNow();
  ASSIGN_OR_RETURN(DatasetMembers listed, DatasetMembers::List(config_, database, stop));
  auto members = std::make_shared<const DatasetMembers>(std::move(listed));
  absl::MutexLock lock(&mutex_);
  if (config_.table.empty() && start > listed_at_) {
    members_ = members;
    listed_at_ = start;
  }
  return members;
}

absl::StatusOr<DatabaseDataset::MembersPtr> DatabaseDataset::MembersWith(
    const std::string& label, Database& database, const std::stop_token& stop) const {
  if (absl::MutexLock lock(&mutex_);
      listed_at_ > SteadyNow() - kListingInterval && members_->Find(label).ok())
    return members_;
  return ListMembers(database, stop);
}

absl::StatusOr<TablePlan> DatabaseDataset::Plan(const std::string& label,
                                                const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
  ASSIGN_OR_RETURN(const MembersPtr members, MembersWith(label, *database, stop));
  return members->Plan(label, hasher_, *database, stop);
}

absl::StatusOr<std::unique_ptr<Replica>> DatabaseDataset::Open(const std::string& table,
                                                               std::stop_token stop) {
  if (table.empty() && config_.table.empty()) {
    return Fail(Reason::kIncompatible, "dataset {} has `table` on the caller and `tables` here",
                name_);
  }
  const absl::Time opened = SteadyNow();
  ASSIGN_OR_RETURN(TablePlan plan, Plan(table.empty() ? config_.table : table, stop));
  std::shared_ptr<DatabaseTable> found =
      TableOf(config_.table.empty() ? plan.table.name.label() : config_.table);
  return DatabaseTable::Open(std::move(found), std::move(plan), opened, std::move(stop));
}

absl::StatusOr<v1::Position> DatabaseDataset::ReadPosition(const std::string& table,
                                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
  const std::string& label = table.empty() ? config_.table : table;
  // A wait for the dataset as a whole names no table, and no listing would have that one.
  const MembersPtr members =
      label.empty() ? nullptr : MembersWith(label, *database, stop).value_or(nullptr);
  return database->ReadPosition(members ? members->Find(label).value_or(TableView()) : TableView(),
                                stop);
}

absl::StatusOr<v1::Position> DatabaseDataset::ReadWholePosition(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
  return database->ReadPosition(EveryTable(), stop);
}

absl::Status DatabaseDataset::ReadRoots(const v1::GetRoots& request, v1::Roots& roots,
                                        const std::stop_token& stop) {
  const absl::Time not_before = SteadyNow() - FromMicros(request.max_age_micros());
  // Each table that is asked for and followed, with the place of its answer.
  FollowedTables followed;
  std::vector<std::pair<TableName, TableRoot*>> answers;
  {
    absl::MutexLock lock(&mutex_);
    if (follower_ == nullptr || members_ == nullptr)
      return Fail(Reason::kNoState, "dataset {} follows no list of tables", name_);
    for (const std::string& label : request.tables()) {
      TableRoot* const answer = roots.add_tables();
      absl::StatusOr<TableView> view = members_->Find(label);
      const auto table = view.ok() ? tables_.find(view->name.label()) : tables_.end();
      if (table == tables_.end()) continue;
      followed.push_back(table->second->followed());
      answers.emplace_back(std::move(view->name), answer);
    }
  }
  const ScanObserver unobserved = [](uint64_t, uint64_t) { return absl::OkStatus(); };
  ASSIGN_OR_RETURN(const std::vector<FollowedTable::Pinned> pins,
                   FollowedTable::PinAll(followed, not_before,
                                         {FromMicros(request.timeout_micros()), unobserved, stop}));
  Identity identity{name_, {}, hasher_, resources_.instance, "", config_.share_values};
  *roots.mutable_header() = MakeHeader(identity);
  for (size_t i = 0; i < pins.size(); ++i) {
    const auto& [name, answer] = answers[i];
    // The label may have come to mean another table than the one that is followed.
    if (pins[i].snapshot == nullptr || pins[i].captured->plan.table.name.sql() != name.sql())
      continue;
    identity.schema = pins[i].captured->plan.layout.schema();
    *answer = MakeTableRoot(identity, *pins[i].snapshot, pins[i].root.digest, pins[i].root.hash);
    if (const std::optional<CutOff>& cut_off = config_.SpecFor(name.label()).ignore_newer)
      answer->set_ignore_newer(cut_off->text());
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Heartbeat> DatabaseDataset::ReadHeartbeat(const std::stop_token& stop) {
  const std::string& heartbeat = config_.spec.wait_policy.heartbeat;
  if (heartbeat.empty())
    return Fail(Reason::kBadInput, "dataset {} has `heartbeat` on the caller, and not here", name_);
  return reckon::ReadHeartbeat(database_, heartbeat, stop);
}

absl::Status DatabaseDataset::ReadCatalog(const v1::ReadCatalogRequest& request,
                                          v1::Catalog& catalog, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto database, database_.Borrow(stop));
  ASSIGN_OR_RETURN(catalog, ReadDatasetCatalog(config_, request, *database, stop));
  return absl::OkStatus();
}

absl::Status DatabaseDataset::Refresh(RefreshSink sink, const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, ListTables(stop));
  for (const std::string& label : labels) {
    v1::RefreshResponse event;
    const auto observer = [&](uint64_t rows, uint64_t estimated_rows) {
      v1::Progress& progress = *event.mutable_progress();
      progress.set_table(ValidUtf8(label));
      progress.set_phase(v1::Progress::PHASE_SCAN);
      progress.set_done(rows);
      progress.set_total(estimated_rows);
      return sink(event);
    };
    const std::shared_ptr<DatabaseTable> table = TableOf(label);
    const absl::Status status = table->Refresh(start, /*background=*/false, observer, stop);
    table->Describe(*event.mutable_table());
    if (!status.ok()) *event.mutable_table()->mutable_failure() = ToFailure(status);
    RETURN_IF_ERROR(sink(event));
  }
  return absl::OkStatus();
}

absl::Status DatabaseDataset::Maintain(const std::stop_token& stop) {
  // A store that cannot be opened does not say which tables have to be built again.
  const bool listing_due =
      (config_.refresh != absl::InfiniteDuration() || !state_->load_failure().ok()) &&
      SteadyNow() >= next_listing_;
  if (!listing_due && std::ranges::none_of(tables(), [](const auto& table) {
        return table.second->NeedsMaintenance();
      }))
    return absl::OkStatus();
  const absl::Time start = SteadyNow();
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, ListTables(stop));
  absl::Status outcome;
  for (std::span rest(labels); !rest.empty() && !stop.stop_requested();) {
    const std::span group = rest.first(std::min(rest.size(), kTablesAttachedAtOnce));
    rest = rest.subspan(group.size());
    if (follower_ != nullptr) {
      FollowedTables followed;
      for (const std::string& label : group) followed.push_back(TableOf(label)->followed());
      FollowedTable::AttachAll(followed, stop);
    }
    for (const std::string& label : group)
      outcome.Update(Within(Quoted(label), TableOf(label)->Maintain(stop)));
  }
  next_listing_ =
      SteadyNow() + std::clamp(20 * (SteadyNow() - start), kListingInterval, absl::Minutes(1));
  return outcome;
}

void DatabaseDataset::Describe(v1::DatasetStatus& status) {
  for (const auto& [label, table] : tables()) table->Describe(*status.add_tables());
  if (follower_ != nullptr) follower_->Describe(status);
}

std::shared_ptr<DatabaseTable> DatabaseDataset::TableOf(const std::string& label) {
  absl::MutexLock lock(&mutex_);
  if (AddTable(label)) TellFollower(/*complete=*/false);
  return tables_[label];
}

bool DatabaseDataset::AddTable(const std::string& label) {
  std::shared_ptr<DatabaseTable>& table = tables_[label];
  if (table != nullptr) return false;
  const auto planner = [this, label](const std::stop_token& stop) { return Plan(label, stop); };
  table = std::make_shared<DatabaseTable>(name_, label, state_, planner, database_, follower_,
                                          resources_);
  return true;
}

DatabaseDataset::Tables DatabaseDataset::tables() const {
  absl::MutexLock lock(&mutex_);
  return tables_;
}

void DatabaseDataset::SetTables(std::span<const std::string> labels) {
  const std::set<std::string_view> kept(labels.begin(), labels.end());
  absl::MutexLock lock(&mutex_);
  for (const std::string& label : labels) AddTable(label);
  std::erase_if(tables_, [&](const auto& known) {
    const auto& [label, table] = known;
    // One that is in use waits for the next time.
    if (kept.contains(label) || table.use_count() > 1) return false;
    if (table->followed() != nullptr) table->followed()->Suspend();
    table->Discard();
    return true;
  });
  TellFollower(/*complete=*/true);
}

void DatabaseDataset::TellFollower(bool complete) {
  if (follower_ == nullptr) return;
  FollowedTables followed;
  for (const auto& [label, table] : tables_) followed.push_back(table->followed());
  follower_->SetTables(name_, std::move(followed), complete);
}

}  // namespace reckon
