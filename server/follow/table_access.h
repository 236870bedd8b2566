#pragma once

#include "common/table/table_reader.h"

namespace reckon {

// How following reads the tables themselves, as opposed to their log. Thread-safe.
class TableAccess {
 public:
  virtual ~TableAccess() = default;

  // As Database::AwaitWriters().
  virtual absl::StatusOr<bool> AwaitWriters(const TablePlan& plan, absl::Duration patience,
                                            const std::stop_token& stop) = 0;
  virtual absl::StatusOr<ScannedTable> Scan(const TablePlan& plan, const ScanObserver& observer,
                                            const std::stop_token& stop) = 0;
  // Visits the rows in the order asked. It never waits for a scan, since a scan's state is not
  // finished until the stream has moved on.
  virtual absl::Status LookUp(const TablePlan& plan, std::span<const WantedRow> wanted,
                              RowVisitor visit, const std::stop_token& stop) = 0;
};

// Scans over the connections that the datasets share, and looks rows up over one of its own. What
// it is given must outlive it.
class DatabaseTableAccess final : public TableAccess {
 public:
  DatabaseTableAccess(const std::string& url, DatabasePool& shared, PagePool& pool)
      : shared_(shared), lookups_(url, 1), pool_(pool) {}

  absl::StatusOr<bool> AwaitWriters(const TablePlan& plan, absl::Duration patience,
                                    const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const auto database, shared_.Borrow(stop));
    return database->AwaitWriters(plan.table.name, patience, stop);
  }

  absl::StatusOr<ScannedTable> Scan(const TablePlan& plan, const ScanObserver& observer,
                                    const std::stop_token& stop) override {
    return TableReader(shared_, plan, pool_, stop).Scan(observer);
  }

  absl::Status LookUp(const TablePlan& plan, std::span<const WantedRow> wanted, RowVisitor visit,
                      const std::stop_token& stop) override {
    return TableReader(lookups_, plan, pool_, stop)
        .ReadRows(wanted, /*writer_wait=*/{}, /*share_values=*/false, visit);
  }

  void CloseIdleConnections() {
    shared_.CloseIfUnusedFor(absl::ZeroDuration());
    lookups_.CloseIfUnusedFor(absl::ZeroDuration());
  }

 private:
  DatabasePool& shared_;
  DatabasePool lookups_;
  PagePool& pool_;
};

}  // namespace reckon
