#include "server/follow/pump.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/signals.h"

namespace reckon {
namespace {

// How soon a waiting comparison is noticed while the stream is silent.
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);
// Each delivery is a synced write for each table that changed.
constexpr absl::Duration kDeliveryInterval = absl::Milliseconds(200);
// This often, idle tables store their offset too, which lets the slot move on.
constexpr absl::Duration kPersistInterval = absl::Seconds(3);
// A transaction larger than this is delivered in parts.
constexpr size_t kMaxPendingChanges = 50'000;
constexpr size_t kMaxPendingBytes = 32 << 20;

constexpr const char* kOpenQuery =
    "SELECT FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND transactionid::text = "
    "ANY ($1::text[])";

}  // namespace

absl::Status Pump::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    ASSIGN_OR_RETURN(const bool received,
                     stream_.Receive(kPollInterval, [this](std::string_view bytes) -> absl::Status {
                       ASSIGN_OR_RETURN(const postgres::StreamMessage message,
                                        postgres::ParseStreamMessage(bytes));
                       std::visit([this](const auto& each) { Take(each); }, message);
                       pending_bytes_ += bytes.size();
                       return absl::OkStatus();
                     }));
    const absl::Time now = SteadyNow();
    if (!transaction_) RefreshRoutes();
    // A server that is shutting down asks for replies until all that it sent is confirmed.
    const bool persist =
        now - last_persist_ >= (reply_wanted_ ? kDeliveryInterval : kPersistInterval);
    if (IsDeliveryDue(now) || (persist && !transaction_)) {
      RETURN_IF_ERROR(Deliver(persist, stop));
    } else if (!received && upstream_.wanted() > offset_) {
      RETURN_IF_ERROR(SendFeedback(/*wants_reply=*/true));
    }
  }
  return Cancelled();
}

bool Pump::IsDeliveryDue(absl::Time now) const {
  if (pending_changes_ >= kMaxPendingChanges || pending_bytes_ >= kMaxPendingBytes) return true;
  if (transaction_) return false;
  const uint64_t wanted = upstream_.wanted();
  return (delivered_ < wanted && offset_ >= wanted) ||
         (offset_ != delivered_ && now - last_delivery_ >= kDeliveryInterval);
}

void Pump::RefreshRoutes() {
  if (const uint64_t changes = upstream_.feed_changes();
      std::exchange(feed_changes_, changes) == changes)
    return;
  std::list<Route> routes;
  for (const std::shared_ptr<FollowedTable>& table : tables_()) {
    const std::shared_ptr<const Feed> feed = table->feed();
    const auto known =
        std::ranges::find(routes_, feed, [](const Route& route) { return route.reader.feed(); });
    if (known != routes_.end()) {
      routes.splice(routes.end(), routes_, known);
    } else if (feed != nullptr) {
      routes.push_back({table, FeedReader(feed)});
      // It has had no delivery yet.
      delivered_ = 0;
    }
  }
  routes_ = std::move(routes);
  routes_by_relation_.clear();
  for (Route& route : routes_) {
    for (const postgres::Leaf& leaf : route.reader.feed()->inspection.leaves)
      routes_by_relation_.emplace(leaf.id, &route);
  }
}

void Pump::Take(const postgres::Keepalive& keepalive) {
  if (!transaction_) offset_ = std::max(offset_, keepalive.offset);
  reply_wanted_ = reply_wanted_ || keepalive.wants_reply;
}

void Pump::Take(const postgres::Begin& begin) {
  RefreshRoutes();
  transaction_ = {begin};
}

void Pump::Take(const postgres::Commit& commit) {
  transaction_.reset();
  offset_ = std::max(offset_, commit.end_offset);
}

void Pump::Take(const postgres::Origin& origin) {
  if (transaction_) transaction_ = {transaction_->begin, std::string(origin.name), origin.offset};
}

void Pump::Take(const postgres::Relation& relation) {
  relations_[relation.id] = relation;
  for (Route& route : routes_) route.reader.Forget(relation.id);
}

void Pump::Take(const postgres::RowChange& change) {
  if (!transaction_) return;
  ++pending_changes_;
  for (auto [next, end] = routes_by_relation_.equal_range(change.relation); next != end; ++next) {
    Route& route = *next->second;
    const absl::Status added = route.reader.Add(*transaction_, relations_[change.relation], change);
    if (!added.ok()) route.table->Spoil(*route.reader.feed(), added);
  }
}

void Pump::Take(const postgres::Truncate& truncate) {
  if (!transaction_) return;
  for (Route& route : routes_) {
    const absl::Status added = route.reader.Add(*transaction_, truncate);
    if (!added.ok()) route.table->Spoil(*route.reader.feed(), added);
  }
}

absl::Status Pump::Deliver(bool persist, const std::stop_token& stop) {
  uint64_t stored = offset_;
  for (auto& [table, reader] : routes_) {
    const absl::StatusOr<v1::ReadPoint> read = ReadUnread(reader, stop);
    // What was not delivered comes again in the next run.
    if (!read.ok() &&
        (stop.stop_requested() || ReasonOf(read.status()) == Reason::kDatabaseUnavailable))
      return read.status();
    if (!read.ok()) table->Spoil(*reader.feed(), read.status());
    Delivery delivery = reader.Take();
    delivery.read = read.value_or(v1::ReadPoint());
    delivery.offset = offset_;
    if (transaction_ && reader.has_changes_of(*transaction_))
      delivery.partial = transaction_->begin.commit_offset;
    delivery.persist = persist;
    table->Deliver(*reader.feed(), std::move(delivery));
  }
  delivered_ = offset_;
  pending_changes_ = pending_bytes_ = 0;
  last_delivery_ = SteadyNow();
  if (!persist) return absl::OkStatus();
  for (const std::shared_ptr<FollowedTable>& table : tables_())
    stored = std::min(stored, table->stored_offset());
  confirmed_ = std::max(confirmed_, stored);
  last_persist_ = last_delivery_;
  // The reply tells an idle stream from a frozen one.
  return SendFeedback(/*wants_reply=*/!std::exchange(reply_wanted_, false));
}

absl::StatusOr<v1::ReadPoint> Pump::ReadUnread(FeedReader& reader, const std::stop_token& stop) {
  if (reader.unread().empty()) return v1::ReadPoint();
  std::vector<std::string> transactions;
  for (const uint32_t id : reader.unread_transactions()) transactions.push_back(std::to_string(id));
  // A commit that waits for a synchronous standby is in the stream before it is visible.
  for (absl::Duration pause = absl::Milliseconds(1);;
       pause = std::min(2 * pause, kDeliveryInterval)) {
    ASSIGN_OR_RETURN(const postgres::Result open,
                     upstream_.Ask(stop, [&](postgres::Connection& connection) {
                       return connection.Query(kOpenQuery, {postgres::ArrayOf(transactions)});
                     }));
    if (open.rows() == 0) break;
    RETURN_IF_ERROR(Sleep(pause, stop) ? SendFeedback(/*wants_reply=*/false) : Cancelled());
  }
  const TablePlan& plan = reader.feed()->plan;
  size_t next = 0;
  RETURN_IF_ERROR(
      TableReader(database_, plan, pool_, stop)
          .ReadRows(reader.unread(), {}, /*share_values=*/false, [&](const CurrentRow& row) {
            reader.Complete(next++, row);
            return absl::OkStatus();
          }));
  return ReadPointNow(upstream_, plan.table, stop);
}

absl::Status Pump::SendFeedback(bool wants_reply) {
  return stream_.Reply(postgres::FeedbackMessage(offset_, confirmed_, wants_reply));
}

}  // namespace reckon
