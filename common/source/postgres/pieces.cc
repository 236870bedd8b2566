#include "common/source/postgres/pieces.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "common/source/postgres/key_range.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/reading.h"

namespace reckon::postgres {
namespace {

// A new session costs its server about as much as reading 3 MB does.
constexpr uint64_t kBytesPerConnection = 8 << 20;
// Pieces are small enough to even out the work and to let a connection go within a second, and
// large enough to be worth planning, which takes longer for each partition.
constexpr uint64_t kUsualPieces = 32;
constexpr uint64_t kMinPieceBytes = 4 << 20;
constexpr uint64_t kMaxPieceBytes = 64 << 20;
constexpr uint64_t kMinPieceBytesPerTable = 128 << 10;
// One connection takes minutes to read this much.
constexpr uint64_t kMaxBytesOfOneRead = uint64_t{16} << 30;
constexpr uint64_t kBytesPerSecond = 100 << 20;
// A server reads this much within a moment, and gets as much of its cache back as soon.
constexpr uint64_t kHarmlessBytes = 256 << 20;
// Below this, what pieces add to the time of a read is a few hundredths of a second.
constexpr uint64_t kQuickBytes = 64 << 20;
// Before it, a condition on `ctid` reads the whole table.
constexpr int kFirstVersionWithTidRanges = 140000;

constexpr const char* kMayBeLargeQuery = R"(
  SELECT FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass({})
    AND (relhassubclass OR pg_catalog.pg_table_size(oid) >= {}))";

// A row for the table and for each below it. The third column says whether it can be locked and
// read by `ctid`, which a grant on single columns does not cover. The last two are the locks that a
// reader takes on it, and the room for locks that all sessions share.
constexpr const char* kStorageQuery = R"(
  SELECT pg_catalog.pg_table_size(oid),
         pg_catalog.pg_relation_size(oid) / pg_catalog.current_setting('block_size')::pg_catalog.int8,
         (relkind = 'p' OR relkind = 'r' AND relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap')) AND
           relnamespace NOT IN (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = '_timescaledb_internal') AND
           (SELECT pg_catalog.has_table_privilege(pg_catalog.to_regclass($1), 'SELECT')),
         1 + (SELECT pg_catalog.count(*) FROM pg_catalog.pg_index WHERE indrelid = c.oid),
         pg_catalog.current_setting('max_locks_per_transaction')::pg_catalog.int8 *
           pg_catalog.current_setting('max_connections')::pg_catalog.int8
  FROM family JOIN pg_catalog.pg_class c USING (oid))";

// How many shared buffers there are, the size of each, and whether the client is on the same host.
// Behind a pooler or a tunnel that ends there, it only seems to be.
constexpr const char* kCacheQuery = R"(
  SELECT pg_catalog.pg_size_bytes(pg_catalog.current_setting('shared_buffers')) / size, size,
         pg_catalog.inet_client_addr() IS NOT DISTINCT FROM pg_catalog.inet_server_addr()
  FROM pg_catalog.pg_size_bytes(pg_catalog.current_setting('block_size')) size)";

// Of a table and all below it.
struct Storage {
  // With long values, which are kept apart from the pages.
  uint64_t bytes = 0;
  // Of each table.
  std::vector<uint64_t> pages;
  bool has_tids = true;
  size_t max_connections = 1;
};

Storage StorageIn(const Result& tables) {
  // The other side may be on the same server, and the application needs its locks too.
  constexpr uint64_t kShareOfLocks = 4;
  Storage storage;
  uint64_t locks = 0;
  for (int row = 0; row < tables.rows(); ++row) {
    storage.bytes += tables.Number(row, 0);
    storage.pages.push_back(tables.Number(row, 1));
    storage.has_tids = storage.has_tids && tables.Flag(row, 2);
    locks += tables.Number(row, 3);
  }
  if (locks == 0) return storage;
  storage.max_connections = std::max<uint64_t>(
      1,
      std::min(storage.bytes / kBytesPerConnection, tables.Number(0, 4) / kShareOfLocks / locks));
  return storage;
}

// Page numbers at which to cut. A piece takes the same pages of every table, so it needs no grant
// on a partition, and its range is narrow while many tables are still that long.
std::vector<KeyCursor> EvenCuts(Storage storage) {
  const uint64_t piece_bytes =
      std::max(std::clamp(storage.bytes / kUsualPieces, kMinPieceBytes, kMaxPieceBytes),
               storage.pages.size() * kMinPieceBytesPerTable);
  uint64_t all_pages = 0;
  for (const uint64_t pages : storage.pages) all_pages += pages;
  const uint64_t piece_pages = all_pages / std::max<uint64_t>(storage.bytes / piece_bytes, 1) + 1;

  std::vector<KeyCursor> cuts;
  std::ranges::sort(storage.pages);
  uint64_t page = 0;
  uint64_t in_piece = 0;
  for (size_t shortest = 0; shortest < storage.pages.size(); ++shortest) {
    const uint64_t tables = storage.pages.size() - shortest;
    while (page < storage.pages[shortest]) {
      if (in_piece >= piece_pages) {
        cuts.emplace_back(page);
        in_piece = 0;
      }
      const uint64_t step =
          std::min((piece_pages - in_piece + tables - 1) / tables, storage.pages[shortest] - page);
      page += step;
      in_piece += step * tables;
    }
  }
  return cuts;
}

// A sequential scan of more than a quarter of the shared buffers keeps to a small ring of them. A
// range of `ctid` never does: it pushes other data out, and costs the server a quarter more time.
// Spare cores make up for the time, so with them only the harm to the cache counts. If both share
// two cores, the time counts, however small the cache.
absl::StatusOr<bool> ArePiecesHardOnServer(Connection& connection, const Storage& storage) {
  ASSIGN_OR_RETURN(const std::optional<Result> cache, TryQuery(connection, kCacheQuery));
  if (!cache) return false;
  const uint64_t buffers = cache->Number(0, 0);
  uint64_t unringed = 0;
  for (const uint64_t pages : storage.pages) unringed += pages > buffers / 4 ? pages : 0;
  const bool shares_two_cores = cache->Flag(0, 2) && std::thread::hardware_concurrency() <= 2;
  const uint64_t page_bytes = cache->Number(0, 1);
  if (shares_two_cores) return unringed * page_bytes > kQuickBytes;
  return std::min(unringed, buffers) * page_bytes > kHarmlessBytes;
}

// Such a filter may pick few rows, and each piece would then pay for all of them.
absl::StatusOr<bool> FiltersByIndex(Connection& connection, const TableView& table) {
  if (table.options.filter.empty()) return false;
  ASSIGN_OR_RETURN(const std::optional<Result> plan,
                   TryQuery(connection, "EXPLAIN SELECT * FROM " + table.RowsSql()));
  for (int row = 0; plan && row < plan->rows(); ++row) {
    if (plan->At(row, 0).find("Index Cond: ") != std::string_view::npos) return true;
  }
  return !plan;
}

// The lock comes first, since under an older snapshot a table that was rewritten would look empty.
// A helper does not wait for it: it would be behind a change that waits for this very scan.
absl::Status EnterSnapshot(Connection& connection, const TableName& table, const std::any& snapshot,
                           PieceQueue& queue) {
  const std::string lock = fmt::format(
      "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL enable_tidscan = on; "
      "LOCK TABLE {} IN ACCESS SHARE MODE",
      table.sql());
  if (const auto* const name = std::any_cast<std::string>(&snapshot)) {
    return connection.Query(lock + " NOWAIT; SET TRANSACTION SNAPSHOT " + connection.Literal(*name))
        .status();
  }
  ASSIGN_OR_RETURN(const Result name,
                   connection.Query(lock + "; SELECT pg_catalog.pg_export_snapshot()"));
  queue.Share(name.Text(0, 0));
  return absl::OkStatus();
}

std::string PageBound(const char* sign, const KeyCursor& cut) {
  const auto* const page = std::any_cast<uint64_t>(&cut);
  return page == nullptr
             ? ""
             : fmt::format(" AND t.ctid OPERATOR(pg_catalog.{}) '({},0)'::pg_catalog.tid", sign,
                           *page);
}

}  // namespace

absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request) {
  TableSurvey survey;
  if (request.table.is_query()) return survey;
  const std::string name = request.table.name.sql();
  ASSIGN_OR_RETURN(const std::optional<Result> large,
                   TryQuery(connection, fmt::format(kMayBeLargeQuery, connection.Literal(name),
                                                    2 * kBytesPerConnection)));
  if (!large || large->rows() == 0) return survey;
  ASSIGN_OR_RETURN(const std::optional<Result> tables,
                   TryQuery(connection, std::string(kFamilySql) + kStorageQuery, {name}));
  const Storage storage = tables ? StorageIn(*tables) : Storage();
  if (storage.bytes < 2 * kBytesPerConnection) return survey;

  survey.max_connections = storage.max_connections;
  ASSIGN_OR_RETURN(survey.can_resort_to_key_ranges, IndexServesKeyRanges(connection, request));
  ASSIGN_OR_RETURN(const bool picks_rows, FiltersByIndex(connection, request.table));
  if (picks_rows) return survey;
  if (storage.has_tids && connection.server_version() >= kFirstVersionWithTidRanges) {
    survey.way = TableSurvey::Way::kPieces;
    survey.cuts = EvenCuts(storage);
    ASSIGN_OR_RETURN(const bool are_hard, ArePiecesHardOnServer(connection, storage));
    if (are_hard) survey.time_of_gentler_read = absl::Seconds(storage.bytes) / kBytesPerSecond;
  } else if (storage.bytes > kMaxBytesOfOneRead && survey.can_resort_to_key_ranges) {
    survey.way = TableSurvey::Way::kKeyRanges;
  }
  return survey;
}

absl::Status CopyPieces(Connection& connection, const RowRequest& request, const std::any& snapshot,
                        PieceQueue& queue, const RowConsumer& consume) {
  RETURN_IF_ERROR(EnterSnapshot(connection, request.table.name, snapshot, queue));
  ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection, request));
  const Selection whole = Select(request, table);
  while (true) {
    ASSIGN_OR_RETURN(const TablePart* const piece, queue.Take());
    if (piece == nullptr) return absl::OkStatus();
    Selection selection = whole;
    selection.query += PageBound(">=", piece->after) + PageBound("<", piece->last);
    RETURN_IF_ERROR(CopyRows(connection, selection, consume));
  }
}

}  // namespace reckon::postgres
