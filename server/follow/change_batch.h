// What the change stream brings one table.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/row/row_encoder.h"
#include "common/table/captured_table.h"
#include "server/follow/table_access.h"
#include "server/follow/write_ledger.h"
#include "server/store/batch.h"

namespace reckon {

// A table's changes since the batch before, in their order.
struct ChangeBatch {
  // If not empty, this transaction emptied the table before the changes.
  LogPosition truncated;
  std::vector<EntryChange> changes;
  // For the truncation, and for each change: the commit time in Unix microseconds if it was made
  // locally, and otherwise zero.
  int64_t truncated_locally = 0;
  std::vector<int64_t> changed_locally;

  // With this batch, the table has every transaction that the position includes.
  LogPosition position;
  // If not empty, it also has a part of this transaction.
  LogPosition partial;
  // Where the last of the source's transactions ends in the source's log.
  uint64_t source_offset = 0;

  // The tokens whose rows were looked up in the table, and where the database stood afterwards.
  // Only for an engine that has shared offsets.
  std::vector<Token> read_tokens;
  v1::ReadPoint read;

  // The whole transactions that counted writes, and the ledger's total with them.
  std::vector<WriteLedger::Entry> ledger_entries;
  Writes logged_writes;
  // As in ChangeSink::Doubt().
  std::string doubt;
};

// Collects one table's changes into batches. Not thread-safe.
class BatchBuilder {
 public:
  explicit BatchBuilder(std::shared_ptr<const CapturedTable> table)
      : table_(std::move(table)), encoder_(table_->plan.layout, table_->plan.hasher) {}

  // Makes this the transaction that the following calls belong to, and returns whether the table's
  // state still lacks it. If not, none of them may be made.
  bool Join(const Transaction& transaction, const LogOrder& order);
  // These are those of ChangeSink.
  absl::Status Put(std::string_view row);
  void Touch(std::string_view key);
  void Remove(std::string_view key);
  void Truncate();
  void CountWrites(Writes writes) { open_writes_ += writes; }
  void Doubt(std::string why) { batch_.doubt = std::move(why); }
  void Commit();

  bool needs_lookups() const { return !touched_.empty(); }
  // Gives the touched rows their values. Call it once their transactions are visible.
  absl::Status LookUp(TableAccess& access, bool has_shared_offsets, const std::stop_token& stop);

  ChangeBatch Take(LogPosition position);

  const std::shared_ptr<const CapturedTable>& table() const { return table_; }

 private:
  // Adds a change that removes the row, for the caller to alter.
  EntryChange& Add(std::string_view key);

  std::shared_ptr<const CapturedTable> table_;
  RowEncoder encoder_;
  ChangeBatch batch_;
  // Which of the batch's changes await a lookup.
  std::vector<size_t> touched_;
  Writes logged_writes_;

  // Of the transaction under way, if the table has joined it.
  LogPosition open_position_;
  bool is_wanted_ = false;
  uint64_t open_source_offset_ = 0;
  int64_t open_local_micros_ = 0;
  Writes open_writes_;
  // Its latest change is a Remove(), which a write to the same key then replaces.
  bool has_just_removed_ = false;
};

}  // namespace reckon
