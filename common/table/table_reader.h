#pragma once

#include <memory>
#include <stop_token>

#include "common/index/bucket_sorter.h"
#include "common/protocol/replica.h"
#include "common/source/database_pool.h"
#include "common/table/paced_scan.h"

namespace reckon {

// A table, and how its rows become entries.
struct TablePlan {
  TableView table;
  Layout layout;
  Hasher hasher;
  uint64_t estimated_rows = 0;
  // As in TableInfo, from when the table was described.
  std::string write_mark;
  Pace pace;
  // As in a RowRequest. Only a repair asks for any.
  std::vector<size_t> verbatim;

  RowRequest values_only() const { return {table, layout}; }
  RowRequest whole_rows() const { return {table, layout, /*with_versions=*/true, verbatim}; }
};

struct ScannedTable {
  std::unique_ptr<BucketSorter> entries;
  // It has no generation yet.
  Boundary boundary;
};

class RowCatcher;

// Reads one table of a database as canonical rows. What it is given must outlive it.
// Not thread-safe.
class TableReader {
 public:
  TableReader(DatabasePool& database, const TablePlan& plan, PagePool& pool, std::stop_token stop)
      : database_(database), plan_(plan), pool_(pool), stop_(std::move(stop)) {}

  absl::StatusOr<ScannedTable> Scan(const ScanObserver& observer);

  // As those of Replica.
  absl::Status ReadRows(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                        bool share_values, RowVisitor visit);
  absl::StatusOr<v1::Position> ReadPosition();
  absl::Status Diagnose(const v1::Diagnose& question, bool share_values, v1::Diagnosis& answer);

 private:
  // Calls `start` before each attempt, for a consumer that has seen nothing.
  absl::StatusOr<std::string> ScanUntilWhole(ScanConnections connections, const RowRequest& request,
                                             absl::FunctionRef<RowConsumer()> start);
  // Gives the catcher the wanted rows, in the cheapest way that finds them all.
  absl::Status Catch(Database& database, std::span<const WantedRow> wanted, bool sees_uncommitted,
                     RowCatcher& catcher);
  absl::StatusOr<bool> LookUp(Database& database, std::span<const WantedRow> wanted,
                              RowCatcher& catcher);
  // For very many rows that no index finds: one scan then serves every read until the next write.
  absl::Status ReadFromCopy(Database& database, std::span<const WantedRow> wanted,
                            RowCatcher& catcher);

  DatabasePool& database_;
  const TablePlan& plan_;
  PagePool& pool_;
  std::stop_token stop_;
  // Each entry has its whole stored row in place of a stored key.
  std::shared_ptr<const Snapshot> copy_;
  std::string copy_write_mark_;
};

}  // namespace reckon
