// One followed table of a MySQL or MariaDB server.
#pragma once

#include <absl/synchronization/mutex.h>

#include "common/source/mysql/stream/blind_spots.h"
#include "common/source/mysql/stream/change_router.h"
#include "common/source/mysql/stream/session_pool.h"
#include "common/source/mysql/stream/table_catalog.h"
#include "common/source/table_capture.h"

namespace reckon::mysql {

// The binary log lacks cascades and whatever ran under `sql_log_bin = 0`. So this also reads the
// performance schema's count of writes, which the log has to explain: see WatchedTable. The pool
// and the listings must outlive it. Thread-safe.
class BinlogCapture final : public TableCapture {
 public:
  // With `for_scan`, it may wait for up to a second, until any later DDL is sure to show.
  static absl::StatusOr<std::shared_ptr<const BinlogCapture>> Make(
      SessionPool& sessions, InnodbListings& listings, const TableName& table, const Layout& layout,
      bool for_scan, const std::stop_token& stop);
  BinlogCapture(SessionPool& sessions, InnodbListings& listings)
      : sessions_(sessions), listings_(listings) {}

  // As those of ChangeLog.
  static absl::StatusOr<std::vector<absl::StatusOr<TableFacts>>> InspectAll(
      Session& session, InnodbListings& listings, ChangeLog::Captures captures);
  static absl::StatusOr<std::vector<WriteCount>> CountAllWrites(Session& session,
                                                                ChangeLog::Captures captures);

  const TableFacts& facts() const override { return facts_; }
  absl::StatusOr<TableFacts> Inspect(const std::stop_token& stop) const override;
  bool needs_proof() const override { return true; }
  absl::StatusOr<WriteCount> CountWrites(bool at_rest, const std::stop_token& stop) const override;

  // Null if facts() has obstacles.
  const std::shared_ptr<const WatchedTable>& watched() const { return watched_; }

 private:
  absl::Status Describe(Session& session, const TableName& table, const Layout& layout);
  absl::StatusOr<TableFacts> ReadFacts(Session& session) const;
  absl::StatusOr<TableFacts> FactsFrom(CatalogSurvey& survey) const;
  absl::StatusOr<TableCatalog> RecallCatalog(CatalogSurvey& survey) const;
  // For this table alone.
  absl::StatusOr<CountSheet> ReadSheet(Session& session) const;
  absl::StatusOr<WriteCount> CountFrom(const Session& session, CountSheet& sheet) const;
  absl::StatusOr<WriteCount> CountAgain(Session& session) const;
  // Changes the count's `counter` with each commit that it is seen to lack.
  absl::Status NoteSilentCommits(Session& session, CountSheet& sheet,
                                 absl::FunctionRef<absl::StatusOr<bool>()> have_writers_ended,
                                 WriteCount& count) const;
  // Whether every transaction whose writes are among the count has ended.
  absl::StatusOr<bool> HaveWritersEnded(CountSheet& sheet, const WriteCount& count) const;
  absl::Status SeekRest(Session& session, CountSheet& sheet, WriteCount& count) const;

  SessionPool& sessions_;
  InnodbListings& listings_;
  // The table itself, and then its ancestors.
  std::vector<QualifiedName> names_;
  TableFacts facts_;
  std::shared_ptr<const WatchedTable> watched_;
  mutable BlindSpots blind_spots_;

  mutable absl::Mutex mutex_;
  // It holds for as long as the server's history and mark of definitions are `catalog_mark_`.
  mutable TableCatalog catalog_ ABSL_GUARDED_BY(mutex_);
  mutable std::string catalog_mark_ ABSL_GUARDED_BY(mutex_);
  // The last count that HaveWritersEnded() saw, and the open transactions whose writes may be among
  // it.
  mutable WriteCount last_count_ ABSL_GUARDED_BY(mutex_);
  mutable std::set<std::string> last_writers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon::mysql
