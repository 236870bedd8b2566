#include "common/source/sqlite/scanning.h"

#include <absl/synchronization/mutex.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "common/base/clock.h"
#include "common/base/condition.h"
#include "common/base/workers.h"
#include "common/source/sqlite/reading.h"
#include "common/source/sqlite/row_order.h"
#include "common/source/sqlite/row_values.h"

namespace reckon::sqlite {
namespace {

constexpr absl::Duration kLockTime = absl::Milliseconds(100);
// Pieces are small enough to even out the work, and large enough to be worth a statement.
constexpr uint64_t kUsualPieces = 64;
constexpr uint64_t kMinPieceRows = kMinRowsToDivide / 2;
constexpr uint64_t kMaxPieceRows = 500'000;

// A process's connections to a file share one lock. Were their transactions to overlap freely, it
// would never be released. So they read in rounds, each of which begins when the last has ended.
class Turn {
 public:
  // Joins the present round, or waits for the next.
  explicit Turn(const std::string& file) : round_(RoundAt(file)) {
    const absl::MutexLock lock(&round_.mutex);
    const auto is_open = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(round_.mutex) {
      return round_.readers == 0 || SteadyNow() < round_.end;
    };
    round_.left.Await(round_.mutex, is_open, {});
    if (round_.readers++ == 0) round_.end = SteadyNow() + kLockTime;
    end_ = round_.end;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const absl::MutexLock lock(&round_.mutex);
    if (--round_.readers == 0) round_.left.NotifyAll();
  }

  bool is_over() const { return SteadyNow() >= end_; }

 private:
  struct Round {
    absl::Mutex mutex;
    Condition left;
    size_t readers ABSL_GUARDED_BY(mutex) = 0;
    absl::Time end ABSL_GUARDED_BY(mutex);
  };

  static Round& RoundAt(const std::string& file) {
    static absl::Mutex mutex;
    static auto* const rounds = new std::map<std::string, Round>();
    const absl::MutexLock lock(&mutex);
    return (*rounds)[file];
  }

  Round& round_;
  absl::Time end_;
};

// Tells whether transactions that begin at different times see the same. SQLite cannot hand a
// snapshot from one connection to another, but one that stays out of both shows any commit in
// between. Thread-safe.
class Witness {
 public:
  static absl::StatusOr<std::shared_ptr<Witness>> Over(std::unique_ptr<Connection> connection) {
    RETURN_IF_ERROR(connection->Query("COMMIT").status());
    ASSIGN_OR_RETURN(Version version, connection->Query("PRAGMA data_version"));
    return std::make_shared<Witness>(std::move(connection), std::move(version));
  }

  using Version = std::vector<Connection::TextRow>;
  Witness(std::unique_ptr<Connection> connection, Version version)
      : connection_(std::move(connection)), version_(std::move(version)) {}

  // Fails unless the reader's transaction sees the file as it was when the witness came.
  absl::Status Vouch(const Connection& reader) {
    const absl::MutexLock lock(&mutex_);
    ASSIGN_OR_RETURN(const Version now, connection_->Query("PRAGMA data_version"));
    if (now == version_ && reader.file() == connection_->file() && !connection_->HasMoved())
      return absl::OkStatus();
    return Fail(Reason::kScanInterrupted, "the table was written to");
  }

 private:
  absl::Mutex mutex_;
  const std::unique_ptr<Connection> connection_ ABSL_PT_GUARDED_BY(mutex_);
  const Version version_;
};

// Reads parts of a table in one order. What it is given must outlive it.
class OrderedScan {
 public:
  OrderedScan(Connection& connection, const RowRequest& request, const RowOrder& order,
              const RowConsumer& consume)
      : connection_(connection), request_(request), order_(order), consume_(consume) {}

  // Returns the file's version, which changes if another connection commits.
  absl::StatusOr<Witness::Version> Begin() {
    RETURN_IF_ERROR(connection_.Query("BEGIN").status());
    return connection_.Query("PRAGMA data_version");
  }

  // Within a transaction. If the turn ends first, it returns the place at which it stopped.
  absl::StatusOr<KeyCursor> Read(const TablePart& part, const Turn* turn = nullptr) {
    ASSIGN_OR_RETURN(const OrderedRange range, OrderedRange::Of(order_, part));
    const bool needs_places = turn != nullptr || order_.may_hold_null;
    std::optional<RowFunction> function;
    if (order_.is_by_row_id && RowFunction::CanTake(request_)) function.emplace(connection_, rows_);
    ASSIGN_OR_RETURN(
        const Statement select,
        function ? PrepareRowFunction(connection_, request_, order_.terms[0], range.Bounds())
                 : PrepareSelect(connection_, request_, range.clauses(),
                                 needs_places ? range.more_columns() : std::vector<std::string>()));
    range.Bind(select.get());
    const Widths widths(request_);
    KeyCursor stopped_at;
    bool has_ended = false;
    const absl::Status read = connection_.ForEachRow(select, [&] {
      has_ended = order_.may_hold_null && range.IsPastEnd(select.get());
      if (has_ended) return Cancelled();
      if (!function) AppendRow(select.get(), widths, rows_);
      if (!rows_.full()) return absl::OkStatus();
      // An order that took a sort, as a filter's index may bring about, would take one each time.
      const bool can_let_go =
          turn != nullptr && sqlite3_stmt_status(select.get(), SQLITE_STMTSTATUS_SORT, 0) == 0;
      if (!can_let_go) rows_.MarkUrgent();
      RETURN_IF_ERROR(Submit());
      if (can_let_go && turn->is_over()) stopped_at = range.PlaceOf(select.get());
      has_ended = stopped_at.has_value();
      return has_ended ? Cancelled() : absl::OkStatus();
    });
    if (!has_ended) RETURN_IF_ERROR(read);
    return stopped_at;
  }

  using VersionCheck = absl::FunctionRef<absl::Status(const Witness::Version&)>;

  // As Read(), in a transaction and a turn of its own.
  absl::StatusOr<KeyCursor> ReadForATurn(const TablePart& part, VersionCheck check) {
    std::optional<Turn> turn;
    if (!order_.terms.empty()) turn.emplace(connection_.file());
    ASSIGN_OR_RETURN(const Witness::Version version, Begin());
    RETURN_IF_ERROR(check(version));
    ASSIGN_OR_RETURN(KeyCursor stopped_at, Read(part, turn ? &*turn : nullptr));
    RETURN_IF_ERROR(connection_.Query("COMMIT").status());
    return stopped_at;
  }

  absl::Status ReadInTurns(TablePart part, VersionCheck check) {
    do {
      ASSIGN_OR_RETURN(part.after, ReadForATurn(part, check));
    } while (part.after.has_value());
    return absl::OkStatus();
  }

  absl::Status Finish() {
    RETURN_IF_ERROR(Submit());
    return workers_.Finish();
  }

 private:
  absl::Status Submit() {
    RowBatch full = std::exchange(rows_, {});
    rows_.values().Room(full.bytes());
    return workers_.Submit([this, batch = std::move(full)] { return consume_(batch); });
  }

  Connection& connection_;
  const RowRequest& request_;
  const RowOrder& order_;
  const RowConsumer& consume_;
  RowBatch rows_;
  Workers workers_;
};

absl::Status AnyVersion(const Witness::Version& /*version*/) { return absl::OkStatus(); }

// Whether writes between two transactions cannot move a row from one range of storage to another.
bool IsStoredByKey(const TableOrders& orders, const Layout& layout) {
  return !orders.key.terms.empty() && orders.stored == orders.key && RowsStayInKeyRanges(layout);
}

absl::Status ScanWhole(Connection& connection, const RowRequest& request, const TableOrders& orders,
                       const RowConsumer& consume) {
  const RowOrder order = orders.is_in_wal_mode ? RowOrder() : orders.stored;
  OrderedScan scan(connection, request, order, consume);
  std::optional<Witness::Version> first;
  RETURN_IF_ERROR(scan.ReadInTurns(kWholeTable, [&](const Witness::Version& version) {
    if (!first || IsStoredByKey(orders, request.layout)) first = version;
    return version == *first ? absl::OkStatus()
                             : Fail(Reason::kScanInterrupted, "the table was written to");
  }));
  return scan.Finish();
}

// Such a filter may pick few rows, and each piece would then pay for all of them.
absl::StatusOr<bool> FiltersByIndex(Connection& connection, const TableView& table) {
  if (table.options.filter.empty()) return false;
  ASSIGN_OR_RETURN(const auto plan,
                   connection.Query("EXPLAIN QUERY PLAN SELECT * FROM " + table.RowsSql()));
  return std::ranges::any_of(
      plan, [](const Connection::TextRow& step) { return step.back().starts_with("SEARCH t "); });
}

absl::StatusOr<KeyCursor> Cut(Connection& connection, const RowRequest& request,
                              const RowOrder& order, const TablePart& range, uint64_t rows) {
  ASSIGN_OR_RETURN(const OrderedRange ordered, OrderedRange::Of(order, range));
  const Turn turn(connection.file());
  return ordered.FindCut(connection, request.table.name, rows);
}

}  // namespace

absl::StatusOr<PartEnd> ScanRows(Connection& connection, const RowRequest& request,
                                 const TablePart& part, const RowConsumer& consume) {
  ASSIGN_OR_RETURN(const TableOrders orders, ReadOrders(connection, request));
  if (!part.by_key) {
    RETURN_IF_ERROR(ScanWhole(connection, request, orders, consume));
    return PartEnd();
  }
  OrderedScan scan(connection, request, orders.key, consume);
  ASSIGN_OR_RETURN(KeyCursor stopped_at, scan.ReadForATurn(part, AnyVersion));
  RETURN_IF_ERROR(scan.Finish());
  return PartEnd{std::move(stopped_at)};
}

absl::StatusOr<TableSurvey> SurveyTable(Connection& connection, const RowRequest& request,
                                        uint64_t estimated_rows) {
  ASSIGN_OR_RETURN(const TableOrders orders, ReadOrders(connection, request));
  TableSurvey survey{.can_resort_to_key_ranges = orders.is_in_wal_mode && !orders.key.terms.empty(),
                     .reads_block_writers = !orders.is_in_wal_mode};
  ASSIGN_OR_RETURN(const bool picks_rows, FiltersByIndex(connection, request.table));
  if (picks_rows) return survey;
  ASSIGN_OR_RETURN(const KeyCursor beyond_few,
                   Cut(connection, request, orders.stored, kWholeTable, kMinRowsToDivide));
  if (!beyond_few.has_value()) return survey;

  survey.way = TableSurvey::Way::kPieces;
  if (IsStoredByKey(orders, request.layout)) survey.can_resort_to_key_ranges = false;
  for (TablePart rest;;) {
    // Without an estimate, pieces grow with the rows that have been passed.
    const uint64_t rows = std::max(estimated_rows, survey.cuts.size() * kMaxPieceRows / 8);
    ASSIGN_OR_RETURN(rest.after,
                     Cut(connection, request, orders.stored, rest,
                         std::clamp(rows / kUsualPieces, kMinPieceRows, kMaxPieceRows)));
    if (!rest.after.has_value()) break;
    survey.cuts.push_back(rest.after);
  }
  survey.max_connections = std::max<size_t>(survey.cuts.size(), 1);
  return survey;
}

absl::StatusOr<KeyCursor> FindCut(Connection& connection, const RowRequest& request,
                                  const TablePart& range, uint64_t rows) {
  ASSIGN_OR_RETURN(const TableOrders orders, ReadOrders(connection, request));
  return Cut(connection, request, orders.key, range, rows);
}

absl::Status ScanPieces(absl::FunctionRef<absl::StatusOr<std::unique_ptr<Connection>>()> open,
                        const RowRequest& request, const std::any& snapshot, PieceQueue& queue,
                        const RowConsumer& consume) {
  std::shared_ptr<Witness> witness;
  if (snapshot.has_value()) {
    witness = std::any_cast<std::shared_ptr<Witness>>(snapshot);
  } else {
    ASSIGN_OR_RETURN(auto own, open());
    ASSIGN_OR_RETURN(witness, Witness::Over(std::move(own)));
    queue.Share(witness);
  }
  ASSIGN_OR_RETURN(const auto connection, open());
  ASSIGN_OR_RETURN(const TableOrders orders, ReadOrders(*connection, request));
  OrderedScan scan(*connection, request, orders.stored, consume);
  const bool needs_one_moment = !IsStoredByKey(orders, request.layout);
  const auto check = [&](const Witness::Version& /*own*/) {
    return needs_one_moment ? witness->Vouch(*connection) : absl::OkStatus();
  };
  // Here a snapshot is in nobody's way, so one is kept. After a write no helper can join it.
  const bool keeps_snapshot = needs_one_moment && orders.is_in_wal_mode;
  if (keeps_snapshot) {
    ASSIGN_OR_RETURN(const Witness::Version version, scan.Begin());
    if (snapshot.has_value()) RETURN_IF_ERROR(check(version));
  }
  while (true) {
    ASSIGN_OR_RETURN(const TablePart* const piece, queue.Take());
    if (piece == nullptr) return scan.Finish();
    RETURN_IF_ERROR(keeps_snapshot ? scan.Read(*piece).status() : scan.ReadInTurns(*piece, check));
  }
}

}  // namespace reckon::sqlite
