#include "common/source/postgres/stream/slot_stream.h"

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/table_decoder.h"

namespace reckon::postgres {
namespace {

constexpr const char* kOpenTransactionsQuery =
    "SELECT FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND transactionid::text = "
    "ANY ($1::text[])";
constexpr absl::Duration kLongestPause = absl::Milliseconds(200);
// A unix socket holds about 270 messages, which the server sends in three times as long.
constexpr absl::Duration kGatherPause = absl::Microseconds(250);

// A server that is restored from a copy of its disk keeps its system id, its timeline and its
// slots. Only the time of its start shows it.
absl::StatusOr<std::string> ReadHistory(Connection& connection) {
  ASSIGN_OR_RETURN(const Result system, connection.Query("IDENTIFY_SYSTEM"));
  ASSIGN_OR_RETURN(
      const Result started,
      connection.Query("SELECT EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time())"));
  return fmt::format("{}:{}:{}", system.At(0, 0), system.At(0, 1), started.At(0, 0));
}

class SlotStream final : public ChangeStream {
 public:
  SlotStream(Connection connection, SlotToRead slot, std::string history, SharedSessions& sessions,
             std::atomic<bool>& is_stuck)
      : connection_(std::move(connection)),
        slot_(std::move(slot)),
        history_(std::move(history)),
        sessions_(sessions),
        is_stuck_(is_stuck),
        released_(slot_.confirmed) {}

  std::string history() const override { return history_; }
  bool Retains(const LogPosition& position) const override {
    return position.offset() >= slot_.confirmed;
  }

  absl::Status Start(const LogPosition& from) override {
    // Starting as late as possible spares the server work, and passes over changes from before one
    // of the publications existed, on which it would fail.
    offset_ = from.offset();
    if (from.empty()) {
      ASSIGN_OR_RETURN(const Result flushed,
                       connection_.Query("SELECT pg_catalog.pg_current_wal_flush_lsn()"));
      offset_ = std::max(slot_.confirmed, ParseOffset(flushed.At(0, 0)));
    }
    std::vector<std::string> names;
    for (const std::string& name : slot_.publications) names.push_back(SqlIdentifier(name));
    return connection_.StartStream(
        fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names "
                    "'{}', binary 'true')",
                    slot_.name, FormatOffset(offset_),
                    absl::StrReplaceAll(fmt::format("{}", fmt::join(names, ",")), {{"'", "''"}})));
  }

  void SetTables(Tables tables) override {
    decoders_.clear();
    decoders_by_relation_.clear();
    for (const std::shared_ptr<const TableCapture>& table : tables) {
      const size_t index = decoders_.size();
      const TableDescription& description =
          decoders_.emplace_back(std::static_pointer_cast<const PostgresCapture>(table), index)
              .description();
      std::set<uint32_t> relations(description.parents.begin(), description.parents.end());
      for (const Leaf& leaf : description.inspection.leaves) relations.insert(leaf.id);
      for (const uint32_t relation : relations) decoders_by_relation_.emplace(relation, index);
    }
  }

  absl::StatusOr<bool> Read(absl::Duration patience, bool is_awaited, ChangeSink& sink) override {
    const absl::StatusOr<bool> received =
        Receive(patience, [&](std::string_view bytes) -> absl::Status {
          ASSIGN_OR_RETURN(const StreamMessage message, ParseStreamMessage(bytes));
          std::visit([&](const auto& each) { Take(each, sink); }, message);
          return absl::OkStatus();
        });
    // Such as a publication that was missing for a while.
    if (!received.ok() && ReasonOf(received.status()) == Reason::kDatabaseError) is_stuck_ = true;
    RETURN_IF_ERROR(received.status());
    // The reply says how far the server has read its log.
    if (!*received && is_awaited) RETURN_IF_ERROR(SendFeedback(/*wants_reply=*/true));
    // Release() may not come during a long transaction, and the server would give up on the stream.
    if (transaction_id_ && std::exchange(server_wants_reply_, false))
      RETURN_IF_ERROR(SendFeedback(/*wants_reply=*/false));
    return *received;
  }

  LogPosition position() const override { return LogPosition::AtOffset(offset_); }

  // A commit that waits for a synchronous standby is in the stream before it is visible.
  absl::Status AwaitVisible(const std::stop_token& stop) override {
    std::vector<std::string> ids;
    for (const uint32_t id : std::exchange(touching_transactions_, {}))
      ids.push_back(std::to_string(id));
    for (absl::Duration pause = absl::Milliseconds(1);;
         pause = std::min(2 * pause, kLongestPause)) {
      ASSIGN_OR_RETURN(const Result open, sessions_.Ask(stop, [&](Connection& connection) {
        return connection.Query(kOpenTransactionsQuery, {ArrayOf(ids)});
      }));
      if (open.rows() == 0) return absl::OkStatus();
      RETURN_IF_ERROR(Sleep(pause, stop) ? SendFeedback(/*wants_reply=*/false) : Cancelled());
    }
  }

  absl::Status Release(const LogPosition& stored) override {
    released_ = std::max(released_, stored.offset());
    // The server's reply tells an idle stream from a frozen one.
    return SendFeedback(/*wants_reply=*/!std::exchange(server_wants_reply_, false));
  }
  bool wants_release() const override { return server_wants_reply_; }

 private:
  // The server sends each message alone. Waking up for each would cost both sides more than the
  // message does, so a stream that has just run dry is given a moment to fill up.
  absl::StatusOr<bool> Receive(absl::Duration patience,
                               absl::FunctionRef<absl::Status(std::string_view)> visit) {
    if (is_flowing_) {
      ASSIGN_OR_RETURN(const bool received, connection_.Receive(absl::ZeroDuration(), visit));
      if (received) return true;
      absl::SleepFor(kGatherPause);
    }
    ASSIGN_OR_RETURN(is_flowing_, connection_.Receive(patience, visit));
    return is_flowing_;
  }

  void Take(const Keepalive& keepalive, ChangeSink& /*sink*/) {
    if (!transaction_id_) offset_ = std::max(offset_, keepalive.offset);
    server_wants_reply_ = server_wants_reply_ || keepalive.wants_reply;
  }

  void Take(const Begin& begin, ChangeSink& /*sink*/) {
    transaction_id_ = begin.transaction;
    // An offset includes the commits that start before it.
    unannounced_ = {LogPosition::AtOffset(begin.commit_offset + 1), begin.commit_time};
  }

  void Take(const Origin& origin, ChangeSink& /*sink*/) {
    if (!unannounced_) return;
    unannounced_->is_local = false;
    unannounced_->origin = origin.name;
    unannounced_->source_offset = origin.offset;
  }

  void Take(const Commit& commit, ChangeSink& sink) {
    if (Announce(sink)) sink.Commit();
    transaction_id_.reset();
    offset_ = std::max(offset_, commit.end_offset);
  }

  void Take(const Relation& relation, ChangeSink& /*sink*/) {
    relations_[relation.id] = relation;
    for (auto [next, end] = decoders_by_relation_.equal_range(relation.id); next != end; ++next)
      decoders_[next->second].Forget(relation.id);
  }

  void Take(const RowChange& change, ChangeSink& sink) {
    if (!Announce(sink)) return;
    for (auto [next, end] = decoders_by_relation_.equal_range(change.relation); next != end;
         ++next) {
      if (decoders_[next->second].Decode(relations_[change.relation], change, sink))
        touching_transactions_.insert(*transaction_id_);
    }
  }

  void Take(const Truncate& truncate, ChangeSink& sink) {
    if (!Announce(sink)) return;
    for (const TableDecoder& decoder : decoders_) decoder.Decode(truncate, sink);
  }

  void Take(std::monostate /*nothing*/, ChangeSink& /*sink*/) {}

  // A transaction's origin comes in a message after its first, so the sink hears of the transaction
  // only with its first change. Returns false if none is under way.
  bool Announce(ChangeSink& sink) {
    if (unannounced_) sink.Begin(*std::exchange(unannounced_, std::nullopt));
    return transaction_id_.has_value();
  }

  absl::Status SendFeedback(bool wants_reply) {
    return connection_.Reply(FeedbackMessage(offset_, released_, wants_reply));
  }

  Connection connection_;
  const SlotToRead slot_;
  const std::string history_;
  SharedSessions& sessions_;
  std::atomic<bool>& is_stuck_;

  std::vector<TableDecoder> decoders_;
  std::multimap<uint32_t, size_t> decoders_by_relation_;
  std::map<uint32_t, Relation> relations_;

  // Of the transaction under way.
  std::optional<uint32_t> transaction_id_;
  std::optional<Transaction> unannounced_;
  std::set<uint32_t> touching_transactions_;

  // Every commit before the first has been read, and the slot need keep none before the second.
  uint64_t offset_ = 0;
  uint64_t released_;
  bool server_wants_reply_ = false;
  bool is_flowing_ = false;
};

}  // namespace

absl::StatusOr<Connection> OpenReplication(const std::string& url, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Open(url, /*replication=*/true, stop));
  // With this timeout the server drops a daemon that has frozen, and its temporary slot.
  RETURN_IF_ERROR(
      connection.Query("SET wal_sender_timeout = '60s'; SET statement_timeout = 0").status());
  // These two are set only where the server's version has them.
  RETURN_IF_ERROR(
      connection
          .Query("SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.pg_settings "
                 "WHERE name IN ('transaction_timeout', 'idle_session_timeout')")
          .status());
  return connection;
}

absl::StatusOr<std::unique_ptr<ChangeStream>> OpenSlotStream(Connection connection, SlotToRead slot,
                                                             SharedSessions& sessions,
                                                             std::atomic<bool>& is_stuck) {
  ASSIGN_OR_RETURN(std::string history, ReadHistory(connection));
  return std::make_unique<SlotStream>(std::move(connection), std::move(slot), std::move(history),
                                      sessions, is_stuck);
}

}  // namespace reckon::postgres
