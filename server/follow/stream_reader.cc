#include "server/follow/stream_reader.h"

#include <algorithm>
#include <map>
#include <utility>

namespace reckon {
namespace {

// How soon a waiting comparison is noticed while the stream is silent.
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);
// Each delivery is a synced write for each table that changed.
constexpr absl::Duration kDeliveryInterval = absl::Milliseconds(200);
// This often, idle tables store their position too, which lets the server drop its log.
constexpr absl::Duration kPersistInterval = absl::Seconds(3);
// A transaction whose changes take more than this is delivered in parts.
constexpr size_t kMaxPendingBytes = 32 << 20;
// Storing fewer changes takes too little time to be worth a thread.
constexpr size_t kMinChangesForThread = 2'000;

}  // namespace

absl::Status StreamReader::Start(const std::stop_token& stop) {
  LogPosition earliest;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    ASSIGN_OR_RETURN(const LogPosition needed, table->Resume(stream_, stop));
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
  std::map<const CapturedTable*, std::unique_ptr<BatchBuilder>> builders;
  for (Route& route : routes_) {
    const CapturedTable* const captured = route.builder->table().get();
    builders[captured] = std::move(route.builder);
  }
  routes_.clear();
  ChangeStream::Tables captures;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    const std::shared_ptr<const CapturedTable> captured = table->captured();
    if (captured == nullptr) continue;
    std::unique_ptr<BatchBuilder> builder = std::move(builders[captured.get()]);
    if (builder == nullptr) {
      builder = std::make_unique<BatchBuilder>(captured);
      // This table has had no delivery yet, so one is due even if the stream is idle.
      delivered_ = {};
    }
    routes_.push_back({table, std::move(builder)});
    captures.push_back(captured->capture);
  }
  stream_.SetTables(std::move(captures));
}

void StreamReader::Begin(Transaction transaction) {
  RefreshRoutes();
  transaction_ = std::move(transaction);
}

void StreamReader::Commit() {
  for (BatchBuilder* builder : joined_) builder->Commit();
  joined_.clear();
  transaction_.reset();
}

BatchBuilder* StreamReader::Join(size_t table, size_t bytes) {
  BatchBuilder* const builder = routes_[table].builder.get();
  if (std::ranges::find(joined_, builder) == joined_.end()) joined_.push_back(builder);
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

void StreamReader::CountWrites(size_t table, uint64_t writes) {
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
  if (std::ranges::none_of(routes_, &BatchBuilder::needs_lookups, &Route::builder))
    return absl::OkStatus();
  RETURN_IF_ERROR(stream_.AwaitVisible(stop));
  const bool has_shared_offsets = database_.log.SharedOffset(position_).has_value();
  for (const auto& [table, builder] : routes_) {
    if (!builder->needs_lookups()) continue;
    const absl::Status read = builder->LookUp(database_.access, has_shared_offsets, stop);
    if (read.ok()) continue;
    // The state is still right, and the next run brings what was not delivered.
    if (stop.stop_requested() || ReasonOf(read) == Reason::kDatabaseUnavailable) return read;
    table->Spoil(*builder->table(), read);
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
  for (const auto& [table, builder] : routes_) {
    deliveries.push_back({table, builder->table(), builder->Take(position_)});
    deliveries.back().batch.persist = persist;
  }
  auto store = [all = std::move(deliveries)]() mutable {
    for (Delivery& each : all) each.table->Deliver(*each.captured, std::move(each.batch));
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
  LogPosition unneeded = delivered_;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    const std::optional<LogPosition> stored = table->stored_position();
    if (stored && database_.log.Includes(unneeded, *stored)) unneeded = *stored;
  }
  return stream_.Release(unneeded);
}

}  // namespace reckon
