// Reading one table in parts, so that several connections can share the work and none need hold a
// snapshot for long. There are two kinds of part:
//
// - A *piece* is a stretch of the table's storage. It is as cheap as any scan, and needs neither a
//   key nor a sound index. But a write can move a row from one piece to another, so all pieces must
//   be read as of one moment.
// - A *key range* can be read at any moment, since each key belongs to exactly one.
#pragma once

#include <algorithm>
#include <any>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/source/database.h"

namespace reckon {

// How a table is best read.
struct TableSurvey {
  enum class Way { kOneRead, kPieces, kKeyRanges };

  Way way = Way::kOneRead;
  // For kPieces: where each piece but the last ends.
  std::vector<KeyCursor> cuts;
  // Set if parts are much harder on the server than one read is: about how long that would take.
  std::optional<absl::Duration> time_of_gentler_read;
  // More connections than this would cost more than they save, or strain the server.
  size_t max_connections = 1;
  // Whether to start over in key ranges if the read takes too long. It is false if no index serves
  // them, or if the read holds no snapshot throughout anyway.
  bool can_resort_to_key_ranges = true;
  // Reading a part may keep others from committing, so no pause may fall within one.
  bool reads_block_writers = false;
  // From before any row is read, if the engine has one.
  std::string position;
};

// One connection's view of the pieces that are left.
class PieceQueue {
 public:
  virtual ~PieceQueue() = default;

  // The first connection calls this before it takes a piece, with what the others need in order to
  // see the table as it does.
  virtual void Share(std::any snapshot) = 0;
  // Null once this connection has no more to read.
  virtual absl::StatusOr<const TablePart*> Take() = 0;
};

// The side of a Database that divides tables. It uses that database's connection. Not thread-safe.
class PartReader {
 public:
  virtual ~PartReader() = default;

  // The estimate is that of Describe(), and may be wrong. It lets a small table skip the questions.
  virtual absl::StatusOr<TableSurvey> Survey(const RowRequest& request, uint64_t estimated_rows,
                                             const std::stop_token& stop) = 0;

  // A place about `rows` rows into a key range, at which Database::Scan() can end one part and
  // begin the next. Empty if the range has fewer rows, or cannot be divided.
  virtual absl::StatusOr<KeyCursor> FindCut(const RowRequest& request, const TablePart& range,
                                            uint64_t rows, const std::stop_token& stop) = 0;

  // Reads pieces until the queue has no more. `snapshot` is empty for the first connection, and for
  // the others it is what that one shared. One that cannot see the same fails before it takes any.
  virtual absl::Status ScanPieces(const RowRequest& /*request*/, const std::any& /*snapshot*/,
                                  PieceQueue& /*queue*/, const RowConsumer& /*consume*/,
                                  const std::stop_token& /*stop*/) {
    return Fail(Reason::kDatabaseError, "the engine cannot read a table in pieces");
  }
};

// Whether a row stays in its key range for as long as it keeps the key by which it is compared.
// Otherwise a write could move it into a range that has been read, and neither side would see it.
inline bool RowsStayInKeyRanges(const Layout& layout) {
  const auto compared = std::span(layout.read_order()).first(layout.key_width());
  const std::vector<size_t>& own = layout.table().key;
  return !own.empty() && std::ranges::all_of(own, [&](size_t column) {
    return std::ranges::count(compared, column) > 0;
  });
}

}  // namespace reckon
