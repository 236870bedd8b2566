#pragma once

#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "server/follow/followed_table.h"

namespace reckon {

// Reads one run of a change stream, and delivers it to the tables in batches. What it is given must
// outlive it. Not thread-safe.
class StreamReader final : private ChangeSink {
 public:
  // A transaction with more changes than this is delivered in parts.
  static constexpr size_t kMaxPendingChanges = 50'000;

  // `clock` is steady.
  StreamReader(ChangeStream& stream, const FollowedDatabase& database,
               std::function<FollowedTables()> tables, std::function<absl::Time()> clock,
               size_t max_pending_changes = kMaxPendingChanges)
      : stream_(stream),
        database_(database),
        tables_(std::move(tables)),
        clock_(std::move(clock)),
        max_pending_changes_(max_pending_changes) {}

  // Resumes the tables that have stored state, starts the stream, and announces the run.
  absl::Status Start(const std::stop_token& stop);

  // Reads the next message, and delivers batches if they are due. Returns whether there was a
  // message. A failure ends the run.
  absl::StatusOr<bool> Step(const std::stop_token& stop);

 private:
  struct Route {
    std::shared_ptr<FollowedTable> table;
    std::unique_ptr<BatchBuilder> builder;
    // Whether it is among `due_`, and among `joined_`.
    bool is_due = false;
    bool has_joined = false;
  };

  void Begin(Transaction transaction) override;
  void Commit() override;
  void Put(size_t table, std::string_view row) override;
  void Touch(size_t table, std::string_view key) override;
  void Remove(size_t table, std::string_view key) override;
  void Truncate(size_t table) override;
  void CountWrites(size_t table, Writes writes) override;
  void Doubt(size_t table, std::string why) override;
  void Spoil(size_t table, absl::Status cause) override;

  // The table's builder, or null if its state already has the transaction under way. `bytes` is
  // about what the change will add to the batch.
  BatchBuilder* Join(size_t table, size_t bytes = 0);
  // Only between transactions.
  void RefreshRoutes();
  bool IsDeliveryDue(absl::Time now) const;
  absl::Status Deliver(bool persist, const std::stop_token& stop);
  absl::Status LookUpTouchedRows(const std::stop_token& stop);
  // Waits until the tables have stored every batch so far.
  void AwaitStored();
  // Stores how far the tables have come, and lets the server drop its log before that.
  absl::Status ReleaseLog();

  ChangeStream& stream_;
  const FollowedDatabase database_;
  const std::function<FollowedTables()> tables_;
  const std::function<absl::Time()> clock_;
  const size_t max_pending_changes_;

  // In the order of ChangeStream::SetTables().
  std::vector<Route> routes_;
  std::optional<Transaction> transaction_;
  // The routes that have joined it, and those that the next delivery has a batch for.
  std::vector<Route*> joined_;
  std::vector<Route*> due_;

  // Copies of what the status holds, and its counters as they were then.
  LogPosition wanted_;
  std::optional<uint64_t> seen_wants_;
  std::optional<uint64_t> seen_table_changes_;

  // How far the stream has been read, and how far it has been delivered.
  LogPosition position_;
  LogPosition delivered_;
  size_t pending_changes_ = 0;
  size_t pending_bytes_ = 0;
  absl::Time last_delivery_;
  absl::Time last_persist_;
  // Large batches are stored on another thread, while the next ones are read and looked up.
  std::future<void> storing_;
};

}  // namespace reckon
