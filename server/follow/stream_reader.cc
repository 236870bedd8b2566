#include "server/follow/stream_reader.h"

#include <algorithm>
#include <map>
#include <utility>

namespace reckon {
namespace {

// How soon a waiting comparison is noticed while the stream is silent.
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);
// Each delivery is a write for each table that changed.
constexpr absl::Duration kDeliveryInterval = absl::Milliseconds(200);
// This often, the stores are synced along with their shared marks.
constexpr absl::Duration kPersistInterval = absl::Seconds(3);
// A transaction whose changes take more than this is delivered in parts.
constexpr size_t kMaxPendingBytes = 32 << 20;
// Storing fewer changes takes too little time to be worth a thread.
constexpr size_t kMinChangesForThread = 2'000;

absl::Status SaveSharedMark(const v1::SharedMark& mark, Store& store) {
  const std::string bytes = mark.SerializeAsString();
  ASSIGN_OR_RETURN(const std::string stored, store.Get(kSharedMarkKey));
  if (bytes != stored) RETURN_IF_ERROR(store.Set(kSharedMarkKey, bytes));
  return store.Sync();
}

}  // namespace

absl::Status StreamReader::Start(const std::stop_token& stop) {
  LogPosition earliest;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    ASSIGN_OR_RETURN(const LogPosition needed, table->Resume(stream_, stop));
    if (!needed.empty()) database_.status.NoteStillStarting();
    if (!needed.empty() && (earliest.empty() || database_.log.Includes(earliest, needed)))
      earliest = needed;
  }
  RETURN_IF_ERROR(stream_.Start(earliest));
  position_ = stream_.position();
  database_.status.NoteRunning(stream_.history());
  RefreshRoutes();
  return absl::OkStatus();
}

absl::StatusOr<bool> StreamReader::Step(const std::stop_token& stop) {
  const bool is_awaited = !database_.log.Includes(position_, wanted_);
  ASSIGN_OR_RETURN(const bool received, stream_.Read(kPollInterval, is_awaited, *this));
  const bool is_full =
      pending_changes_ >= max_pending_changes_ || pending_bytes_ >= kMaxPendingBytes;
  if (transaction_ && !is_full) return received;
  if (!transaction_) RefreshRoutes();
  position_ = stream_.position();
  if (const uint64_t wants = database_.status.wants(); std::exchange(seen_wants_, wants) != wants)
    wanted_ = database_.status.wanted();

  const absl::Time now = clock_();
  // A server that is shutting down may wait until all that it has sent is released.
  const bool persist =
      now - last_persist_ >= (stream_.wants_release() ? kDeliveryInterval : kPersistInterval);
  if (is_full || persist || IsDeliveryDue(now)) RETURN_IF_ERROR(Deliver(persist, stop));
  return received;
}

bool StreamReader::IsDeliveryDue(absl::Time now) const {
  const LogOrder& order = database_.log;
  return (!order.Includes(delivered_, wanted_) && order.Includes(position_, wanted_)) ||
         (position_ != delivered_ && now - last_delivery_ >= kDeliveryInterval);
}

void StreamReader::RefreshRoutes() {
  if (const uint64_t changes = database_.status.table_changes();
      std::exchange(seen_table_changes_, changes) == changes)
    return;
  std::map<const CapturedTable*, Route> earlier;
  for (Route& route : routes_) {
    const CapturedTable* const captured = route.builder->table().get();
    earlier.emplace(captured, std::move(route));
  }
  routes_.clear();
  ChangeStream::Tables captures;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    const std::shared_ptr<const CapturedTable> captured = table->captured();
    if (captured == nullptr) continue;
    if (auto kept = earlier.extract(captured.get())) {
      routes_.push_back(std::move(kept.mapped()));
    } else {
      // This table has had no delivery yet, so one is due even if the stream is idle.
      routes_.push_back({table, std::make_unique<BatchBuilder>(captured), /*is_due=*/true});
      delivered_ = {};
    }
    captures.push_back(captured->capture);
  }
  // A table that gets no more changes must not take the stream's progress for its own.
  for (const auto& [captured, route] : earlier) route.table->Suspend(*captured);
  due_.clear();
  for (Route& route : routes_) {
    if (route.is_due) due_.push_back(&route);
  }
  stream_.SetTables(std::move(captures));
}

void StreamReader::Begin(Transaction transaction) {
  RefreshRoutes();
  transaction_ = std::move(transaction);
}

void StreamReader::Commit() {
  for (Route* route : joined_) {
    route->builder->Commit();
    route->has_joined = false;
  }
  joined_.clear();
  transaction_.reset();
}

BatchBuilder* StreamReader::Join(size_t table, size_t bytes) {
  Route& route = routes_[table];
  if (!std::exchange(route.has_joined, true)) joined_.push_back(&route);
  if (!std::exchange(route.is_due, true)) due_.push_back(&route);
  BatchBuilder* const builder = route.builder.get();
  if (!builder->Join(*transaction_, database_.log)) return nullptr;
  pending_changes_ += bytes > 0 ? 1 : 0;
  pending_bytes_ += bytes;
  return builder;
}

void StreamReader::Put(size_t table, std::string_view row) {
  BatchBuilder* const builder = Join(table, row.size());
  if (builder == nullptr) return;
  if (absl::Status put = builder->Put(row); !put.ok()) Spoil(table, std::move(put));
}

void StreamReader::Touch(size_t table, std::string_view key) {
  if (BatchBuilder* const builder = Join(table, key.size())) builder->Touch(key);
}

void StreamReader::Remove(size_t table, std::string_view key) {
  if (BatchBuilder* const builder = Join(table, key.size())) builder->Remove(key);
}

void StreamReader::Truncate(size_t table) {
  if (BatchBuilder* const builder = Join(table)) builder->Truncate();
}

void StreamReader::CountWrites(size_t table, Writes writes) {
  if (BatchBuilder* const builder = Join(table)) builder->CountWrites(writes);
}

void StreamReader::Doubt(size_t table, std::string why) {
  // A doubt is consulted only in a proof. For a table that needs none, it has to end the state.
  if (!routes_[table].builder->table()->capture->needs_proof())
    return Spoil(table, MakeFailure(Reason::kInconsistentState, why));
  if (BatchBuilder* const builder = Join(table)) builder->Doubt(std::move(why));
}

void StreamReader::Spoil(size_t table, absl::Status cause) {
  if (transaction_ && Join(table) == nullptr) return;
  routes_[table].table->Spoil(*routes_[table].builder->table(), cause);
}

absl::Status StreamReader::LookUpTouchedRows(const std::stop_token& stop) {
  if (std::ranges::none_of(due_, &BatchBuilder::needs_lookups, &Route::builder))
    return absl::OkStatus();
  RETURN_IF_ERROR(stream_.AwaitVisible(stop));
  const bool has_shared_offsets = database_.log.SharedOffset(position_).has_value();
  for (const Route* route : due_) {
    const std::unique_ptr<BatchBuilder>& builder = route->builder;
    if (!builder->needs_lookups()) continue;
    const absl::Status read = builder->LookUp(database_.access, has_shared_offsets, stop);
    if (read.ok()) continue;
    // The state is still right, and the next run brings what was not delivered.
    if (stop.stop_requested() || ReasonOf(read) == Reason::kDatabaseUnavailable) return read;
    route->table->Spoil(*builder->table(), read);
  }
  return absl::OkStatus();
}

absl::Status StreamReader::Deliver(bool persist, const std::stop_token& stop) {
  struct Delivery {
    std::shared_ptr<FollowedTable> table;
    std::shared_ptr<const CapturedTable> captured;
    ChangeBatch batch;
  };
  RETURN_IF_ERROR(LookUpTouchedRows(stop));
  std::vector<Delivery> deliveries;
  for (Route* route : due_) {
    deliveries.push_back({route->table, route->builder->table(), route->builder->Take(position_)});
    // One that is within a transaction has yet to hear of its end.
    route->is_due = route->has_joined;
  }
  due_ = joined_;
  auto store = [this, all = std::move(deliveries), position = position_]() mutable {
    for (Delivery& each : all) each.table->Deliver(*each.captured, std::move(each.batch));
    database_.status.NoteDelivered(std::move(position));
  };
  AwaitStored();
  if (pending_changes_ >= kMinChangesForThread) {
    storing_ = std::async(std::launch::async, std::move(store));
  } else {
    store();
  }
  delivered_ = position_;
  pending_changes_ = pending_bytes_ = 0;
  if (persist) RETURN_IF_ERROR(ReleaseLog());
  last_delivery_ = clock_();
  if (persist) last_persist_ = last_delivery_;
  return absl::OkStatus();
}

void StreamReader::AwaitStored() {
  if (storing_.valid()) storing_.get();
}

absl::Status StreamReader::ReleaseLog() {
  AwaitStored();
  const auto hold_back = [this](const LogPosition& needed, LogPosition& position) {
    if (database_.log.Includes(position, needed)) position = needed;
  };
  struct Shared {
    LogPosition position;
    v1::SharedMark mark;
  };
  // A dataset that closes waits for its tables, so these must outlast the use of their stores.
  const FollowedTables tables = tables_();
  std::map<std::shared_ptr<Store>, Shared> stores;
  LogPosition unneeded = delivered_;
  for (const std::shared_ptr<FollowedTable>& table : tables) {
    const std::optional<FollowedTable::Progress> progress = table->progress();
    if (!progress) continue;
    hold_back(progress->position, unneeded);
    if (progress->volume == nullptr) continue;
    Shared& shared =
        stores.try_emplace(progress->volume->store(), Shared{progress->position}).first->second;
    hold_back(progress->position, shared.position);
    shared.mark.add_volumes(progress->volume->id());
    shared.mark.add_accesses(progress->accesses);
  }
  for (auto& [store, shared] : stores) {
    shared.mark.set_position(shared.position.bytes);
    // A store that fails is damaged, and its tables then need no log.
    SaveSharedMark(shared.mark, *store).IgnoreError();
  }
  return stream_.Release(unneeded);
}

}  // namespace reckon
