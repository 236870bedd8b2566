// What the change stream brings one table.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "common/row/row_encoder.h"
#include "common/source/postgres/stream/inspection.h"
#include "common/source/postgres/stream/pgoutput.h"
#include "common/table/table_reader.h"
#include "server/store/batch.h"

namespace reckon {

// How a table's changes are to be read, for as long as its catalog stays as it is. Immutable.
struct Feed {
  TablePlan plan;
  std::string publication;
  postgres::Table table;
  postgres::TableInspection inspection;
  // Commits before this are in the table's state, or in the scan that builds it.
  uint64_t start = 0;
};

// The changes since the last delivery, in their order.
struct Delivery {
  // The table was emptied before them, by the commit at this offset. Otherwise zero.
  uint64_t truncated = 0;
  std::vector<Change> changes;
  // As in a StreamMark.
  uint64_t offset = 0;
  uint64_t partial = 0;
  uint64_t origin = 0;
  // The tokens whose rows had to be read from the table, and when that was done.
  std::vector<Token> read_tokens;
  v1::ReadPoint read;
  // Store the offset, even if nothing changed.
  bool persist = false;
};

// Turns one feed's messages into deliveries. Not thread-safe.
class FeedReader {
 public:
  struct Transaction {
    postgres::Begin begin;
    std::string origin_name;
    uint64_t origin_offset = 0;
  };

  explicit FeedReader(std::shared_ptr<const Feed> feed)
      : feed_(std::move(feed)), encoder_(feed_->plan.layout, feed_->plan.hasher) {}

  // A failure of either means that the state cannot be kept current.
  absl::Status Add(const Transaction& transaction, const postgres::Relation& relation,
                   const postgres::RowChange& change);
  absl::Status Add(const Transaction& transaction, const postgres::Truncate& truncate);

  // The relation has been described again.
  void Forget(uint32_t relation) { places_.erase(relation); }

  // The stream gave only the keys of these rows. Complete() takes each in turn, once the
  // transactions are visible.
  const std::vector<WantedRow>& unread() const { return unread_; }
  const std::set<uint32_t>& unread_transactions() const { return unread_transactions_; }
  void Complete(size_t unread, const CurrentRow& row);

  // Its place in the stream is for the caller to fill in.
  Delivery Take();

  const std::shared_ptr<const Feed>& feed() const { return feed_; }
  bool has_changes_of(const Transaction& transaction) const {
    return last_commit_ == transaction.begin.commit_offset;
  }

 private:
  static constexpr size_t kAbsent = SIZE_MAX;

  // For each column of the layout, its place in the relation's tuples.
  const std::vector<size_t>& PlacesIn(const postgres::Relation& relation);
  // Writes the first `count` columns to row_, taking omitted ones from `earlier`. Returns how many
  // of them the stream gave before one that it did not.
  absl::StatusOr<size_t> Decode(std::span<const size_t> places, size_t count,
                                std::span<const postgres::Field> fields,
                                std::span<const postgres::Field> earlier);
  uint64_t NoteTransaction(const Transaction& transaction);

  std::shared_ptr<const Feed> feed_;
  RowEncoder encoder_;
  std::map<uint32_t, std::vector<size_t>> places_;
  ByteWriter row_;
  uint64_t last_commit_ = 0;
  Delivery delivery_;
  std::vector<WantedRow> unread_;
  // Where each of those is among the changes.
  std::vector<size_t> unread_places_;
  std::set<uint32_t> unread_transactions_;
};

}  // namespace reckon
