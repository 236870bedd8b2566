// What an engine knows about one followed table. change_stream.h shows how it is used.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/source/database.h"
#include "common/source/log_position.h"

namespace reckon {

// What the catalog says of a table at one moment.
struct TableFacts {
  // If there are any, the table is scanned instead of followed, and status shows the first.
  std::vector<Obstacle> obstacles;
  // Stands for everything whose change can alter rows without a word in the stream, or alter how
  // the stream is decoded. When it changes, the state is built again.
  std::string catalog;
  // Stands for the files that hold the rows. A change has the same effect, unless the stream has
  // brought a Truncate() since the last look. An engine that can also truncate without logging it
  // must leave this empty, and put the files into `catalog`.
  std::string files;
  // The database's own replication writes to the table, so any other write is worth remembering.
  bool is_replica = false;
};

// What a server counts of the writes to a table, and its log has to explain. The arithmetic wraps.
struct Writes {
  uint64_t rows = 0;
  // The write locks that statements took. Where a server may count a statement's rows as reads, it
  // still counts these. Zero elsewhere.
  uint64_t locks = 0;

  Writes operator+(const Writes& other) const { return {rows + other.rows, locks + other.locks}; }
  Writes operator-(const Writes& other) const { return {rows - other.rows, locks - other.locks}; }
  Writes& operator+=(const Writes& other) { return *this = *this + other; }
  bool operator==(const Writes&) const = default;
};

// One reading of the server's own count of the rows written to a table. Where the log may be
// incomplete, this count is what can prove that it is not.
struct WriteCount {
  // Why there is no count, such as instrumentation that is off. The rest is then ignored.
  std::string obstacle;
  // Two counts can be compared only if this is the same. It changes whenever the count may have
  // started again or missed a write.
  std::string counter;
  // Read before `writes`, so that `writes` holds every write that is logged up to here.
  LogPosition position;
  // Also holds the writes that were rolled back, were not logged, or are not committed yet.
  Writes writes;
  // Never falls while the count lasts, and rises with a scan. It reveals a count that has started
  // again although `counter` is the same.
  uint64_t accesses = 0;
  // No writer was open, and none committed between the readings of `position` and `writes`.
  bool is_at_rest = false;
};

// Where the database stands, in the terms of LogOrder::SharedOffset().
struct SharedOffsets {
  uint64_t own = 0;
  // The most that the table can have received of its source's log. Zero if it has no single source.
  uint64_t source = 0;
};

// How one table appears in the log, for as long as its catalog stays as it was when this was made.
// A stream may downcast the captures that its own ChangeLog made. The ChangeLog must outlive it.
// Thread-safe.
class TableCapture {
 public:
  virtual ~TableCapture() = default;

  // As they were when this was made.
  virtual const TableFacts& facts() const = 0;
  // As they are now. It may fail with kTableMissing.
  virtual absl::StatusOr<TableFacts> Inspect(const std::stop_token& stop) const = 0;

  // The running stream cannot bring this table's changes, but the next one will.
  virtual bool needs_new_stream() const { return false; }

  // Whether rows can change without a word in the log, although the facts stay the same. The state
  // then counts as current only where CountWrites() agrees with the writes that the stream brought.
  virtual bool needs_proof() const { return false; }

  // With `at_rest`, it makes one attempt at a count that is_at_rest; the caller repeats it.
  // Without, it should be as quick as it can be, since a busy table takes hundreds of readings for
  // a proof.
  virtual absl::StatusOr<WriteCount> CountWrites(bool /*at_rest*/,
                                                 const std::stop_token& /*stop*/) const {
    return WriteCount{.obstacle = "the database does not count writes"};
  }

  // These two matter only to an engine that has shared offsets.
  virtual absl::StatusOr<SharedOffsets> ReadSharedOffsets(const std::stop_token& /*stop*/) const {
    return SharedOffsets();
  }
  // Names the one origin whose transactions carry offsets of this table's source. Empty if none.
  virtual std::string_view source_origin() const { return {}; }
};

}  // namespace reckon
