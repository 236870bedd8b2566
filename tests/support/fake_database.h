// A database of one table and its log, held in memory, with no thread, socket or clock.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/source/change_stream.h"
#include "server/follow/table_access.h"
#include "tests/support/stored_table.h"

namespace reckon {

// Its positions count transactions, and are decimal text so that nothing can take them for offsets.
// Tests set the public members as they please. Not thread-safe.
class FakeDatabase final : public ChangeLog, public TableAccess {
 public:
  struct LoggedTransaction {
    StoredTable::Edits edits;
    // Comes before the edits.
    bool truncates = false;
    bool is_local = false;
    // If set, the log gives this in place of the edits.
    std::string doubt;
  };

  static LogPosition PositionAfter(size_t transactions) { return {std::to_string(transactions)}; }
  static absl::Time TimeOf(size_t transaction) { return absl::FromUnixSeconds(transaction); }
  static TablePlan Plan();

  void Commit(LoggedTransaction transaction);
  // The server counts these, and its log lacks them.
  void WriteUnlogged(const StoredTable::Edits& edits);
  void RollBack() { ++counted_writes; }

  FakeRows rows;
  std::vector<LoggedTransaction> log;
  // So many of the first transactions can no longer be read.
  size_t purged = 0;
  std::string history = "first";
  TableFacts facts{.catalog = "first", .files = "first"};

  // The stream gives only keys, and the log needs proof.
  bool is_incomplete = false;
  uint64_t counted_writes = 0;
  uint64_t accesses = 0;
  // Of the counted writes, those that are not committed yet.
  uint64_t open_writes = 0;

  // Called when a reader of the log would get on, with whether someone is already waiting for it.
  std::function<void(bool is_awaited)> on_idle = [](bool) {};
  // Called just before a scan reads the rows, and again just after.
  std::function<void()> around_scan = [] {};
  int scans = 0;
  size_t rows_looked_up = 0;
  absl::Status lookup_failure;
  LogPosition released;

  bool Includes(const LogPosition& later, const LogPosition& earlier) const override;
  std::string Format(const LogPosition& position) const override { return position.bytes; }
  uint64_t BytesBetween(const LogPosition& from, const LogPosition& to) const override;
  absl::StatusOr<Connected> Connect(const std::function<void(std::string)>& on_wait,
                                    const std::stop_token& stop) override;
  absl::StatusOr<std::shared_ptr<const TableCapture>> Capture(const TableName& table,
                                                              const Layout& layout,
                                                              bool may_prepare,
                                                              const std::stop_token& stop) override;
  absl::StatusOr<LogPosition> ReadPosition(const std::stop_token& stop) override;
  void Hasten(const LogPosition& /*position*/, const std::stop_token& /*stop*/) override {
    on_idle(/*is_awaited=*/true);
  }
  absl::StatusOr<bool> MayGoOn(const std::stop_token& /*stop*/) override { return true; }
  absl::StatusOr<ServerFindings> Check(const std::stop_token& /*stop*/) override {
    return ServerFindings();
  }

  absl::StatusOr<bool> AwaitWriters(const TablePlan& /*plan*/, absl::Duration /*patience*/,
                                    const std::stop_token& /*stop*/) override {
    return true;
  }
  absl::StatusOr<ScannedTable> Scan(const TablePlan& plan, const ScanObserver& observer,
                                    const std::stop_token& stop) override;
  absl::Status LookUp(const TablePlan& plan, std::span<const WantedRow> wanted, RowVisitor visit,
                      const std::stop_token& stop) override;

 private:
  PagePool pool_{64 << 20, ""};
};

}  // namespace reckon
