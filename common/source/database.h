#pragma once

#include <absl/time/time.h>

#include <any>
#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/row/layout.h"
#include "common/source/row_batch.h"
#include "common/source/table_view.h"
#include "reckon/v1/position.pb.h"

namespace reckon {

class ApplierLog;
class CatalogReader;
class PartReader;

struct TableInfo {
  // With the primary key, or else the narrowest unique index whose columns cannot be NULL.
  Schema schema;
  // Zero if unknown.
  uint64_t estimated_rows = 0;
  // Changes with every commit. Empty if that cannot be told.
  std::string write_mark;
  // For delimited text whose lines end in anything but LF.
  std::string line_end;
};

// A read of this many keys is likely to be one of several. Without an index, the table is then
// better copied than searched for each.
inline constexpr size_t kManyKeys = 100'000;

// A place in some order of a table's rows. Only the engine that made it can read it.
using KeyCursor = std::any;

// The rows that one call of Scan() reads. An engine without a PartReader is only ever asked for the
// whole table.
struct TablePart {
  // It begins after one place and ends with another. An empty one leaves that end open.
  KeyCursor after;
  KeyCursor last;
  // The places are keys, so writes elsewhere in the table do not disturb the read.
  bool by_key = false;
};

inline bool IsBounded(const TablePart& part) {
  return part.after.has_value() || part.last.has_value();
}

inline const TablePart kWholeTable;

struct PartEnd {
  // Set if the engine ended a part by key early, to let writers in. The rest begins after it.
  KeyCursor stopped_at;
};

// A sequence that fills a column of a unique key, and would give a value that is in use.
struct LaggingSequence {
  std::string name;
  std::string column;
  std::string next;
  std::string used;
};

// Something that stands in the way.
struct Obstacle {
  std::string problem;
  // SQL, where there is any that removes it.
  std::string fix;

  std::string text() const { return fix.empty() ? problem : problem + "; to fix that: " + fix; }
};

// Read-only access to one database. It connects when first used, and again after a failure, and
// holds no snapshot or lock between calls. No message carries a password. Not thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  // Connects now, unless it is connected, so that a refusal comes before any work is begun.
  virtual absl::Status Connect(const std::stop_token& /*stop*/) { return absl::OkStatus(); }

  // Everything that can be read as a table, less the system's own.
  virtual absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& stop) = 0;

  // Fails if there may be tables that ListTables() does not show to this user.
  virtual absl::Status CheckAllTablesShow(const std::stop_token& /*stop*/) {
    return absl::OkStatus();
  }

  virtual absl::StatusOr<TableInfo> Describe(const TableView& table,
                                             const std::stop_token& stop) = 0;

  // Gives `consume` each row of the part once. Fails if rows may be hidden, or if the table is no
  // longer what the layout was made for. After kScanInterrupted, smaller parts may succeed.
  virtual absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& part,
                                       const RowConsumer& consume, const std::stop_token& stop) = 0;

  // Reads the rows with these stored keys in one snapshot, by the database's idea of equality: a
  // row may come twice, or unasked. Returns false if only a scan can find them.
  virtual absl::StatusOr<bool> Lookup(const RowRequest& request,
                                      std::span<const std::string_view> keys,
                                      const RowConsumer& consume, const std::stop_token& stop) = 0;

  // Waits for the transactions that are now writing to the table. Returns whether they all ended.
  // An engine that does not show them has none to wait for.
  virtual absl::StatusOr<bool> AwaitWriters(const TableName& /*table*/, absl::Duration /*patience*/,
                                            const std::stop_token& /*stop*/) {
    return true;
  }

  // For an engine that shows no writers but can show what they have written: while this is on,
  // Scan() and Lookup() read what is not committed yet. Any other engine returns false.
  virtual bool SeeUncommitted(bool /*on*/) { return false; }

  // The table need not exist.
  virtual absl::StatusOr<v1::Position> ReadPosition(const TableView& table,
                                                    const std::stop_token& stop) = 0;

  // Null for an engine that reads only whole tables. It lasts as long as this database.
  virtual PartReader* part_reader() { return nullptr; }

  // Null for an engine that does not replicate. It lasts as long as this database.
  virtual ApplierLog* applier_log() { return nullptr; }

  // Null for a file. It lasts as long as this database.
  virtual CatalogReader* catalog_reader() { return nullptr; }

  // An engine whose counters follow explicit keys has none.
  virtual absl::StatusOr<std::vector<LaggingSequence>> FindLaggingSequences(
      const TableName& /*table*/, const std::stop_token& /*stop*/) {
    return std::vector<LaggingSequence>();
  }

  // What would make a scan of the table fail or do harm, beyond what Describe() finds. It reads no
  // row.
  virtual absl::StatusOr<std::vector<Obstacle>> Check(const TableName& /*table*/,
                                                      const std::stop_token& /*stop*/) {
    return std::vector<Obstacle>();
  }
};

inline absl::Status CheckUnchanged(const Layout& layout, const Schema& now) {
  if (layout.table() == now) return absl::OkStatus();
  return Fail(Reason::kSchemaChanged, "the table's columns or key changed during the comparison");
}

}  // namespace reckon
