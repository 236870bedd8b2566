#include "common/source/postgres/position.h"

#include <charconv>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/source/bound_sql.h"

namespace reckon::postgres {
namespace {

// The insert position, since an asynchronous commit is visible before it is written.
constexpr const char* kOffsetQuery = R"(
  SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_insert_lsn() END,
         wal_block_size, bytes_per_wal_segment
  FROM pg_catalog.pg_control_init())";

constexpr const char* kServerQuery = R"(
  SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.txid_current_snapshot(),
         pg_catalog.current_database(), pg_catalog.quote_ident(current_user))";

constexpr const char* kLogQuery = R"(
  SELECT (pg_catalog.pg_control_system()).system_identifier,
         CASE WHEN standby THEN pg_catalog.pg_is_wal_replay_paused() END,
         CASE WHEN standby THEN (pg_catalog.pg_control_checkpoint()).timeline_id
              ELSE ('x' || pg_catalog.left(pg_catalog.pg_walfile_name(
                      pg_catalog.pg_current_wal_lsn()), 8))::bit(32)::int END
  FROM pg_catalog.pg_is_in_recovery() standby)";

// These extensions apply changes under replication origins, as subscriptions do under pg_…. What
// Reckon itself keeps in a database is named reckon_….
constexpr const char* kCatalogQuery = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_subscription_rel),
         EXISTS (SELECT FROM pg_catalog.pg_replication_origin WHERE roname !~ '^(pg|reckon)_') AND
         EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname IN ('pglogical', 'spock', 'bdr', 'pgactive')),
         EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname !~ '^reckon_'),
         (SELECT pg_catalog.count(DISTINCT srsubid) > 1 FROM pg_catalog.pg_subscription_rel))";

// A row of NULLs stands for a standby that has no slot.
constexpr const char* kSlotsQuery = R"(
  SELECT NULL, NULL, NULL, NULL FROM pg_catalog.pg_stat_get_wal_senders()
  WHERE pid NOT IN (SELECT active_pid FROM pg_catalog.pg_replication_slots WHERE active)
  UNION ALL
  SELECT slot_name, confirmed_flush_lsn, active, plugin FROM pg_catalog.pg_replication_slots
  WHERE (database IS NULL OR database = pg_catalog.current_database())
    AND slot_name !~ '^reckon_.*_[0-9a-f]{12}$')";

// The leader of the apply workers is the one that reports offsets. A view or a query may read any
// table, so every subscription counts for it.
constexpr const char* kSubscriptionsQuery = R"(
  SELECT s.subslotname, pg_catalog.bool_and(r.srsubstate = 'r'), pg_catalog.max(r.srsublsn),
         pg_catalog.count(w.pid) > 0, pg_catalog.max(w.latest_end_lsn), pg_catalog.max(w.received_lsn),
         s.oid, s.subname, s.subenabled
  FROM pg_catalog.pg_subscription_rel r JOIN pg_catalog.pg_subscription s ON s.oid = r.srsubid
       LEFT JOIN pg_catalog.pg_stat_subscription w ON w.subid = s.oid AND w.relid IS NULL
  WHERE r.srrelid IN (SELECT oid FROM family UNION
                      SELECT pg_catalog.pg_partition_ancestors(pg_catalog.to_regclass($1)))
     OR $2 OR EXISTS (SELECT FROM pg_catalog.pg_class
                      WHERE oid = pg_catalog.to_regclass($1) AND relkind = 'v')
  GROUP BY s.oid, s.subslotname, s.subname, s.subenabled)";

// These counts are all that a subscriber shows of its errors. With `disable_on_error`, a failure of
// a table's first copy stops the whole subscription too.
constexpr int kCountsErrorsSince = 150000;
constexpr const char* kErrorsQuery = R"(
  SELECT s.oid, apply_error_count, subdisableonerr AND apply_error_count + sync_error_count > 0
  FROM pg_catalog.pg_subscription s JOIN pg_catalog.pg_stat_subscription_stats ON subid = s.oid)";

constexpr const char* kWritersQuery = R"(
  SELECT DISTINCT virtualtransaction FROM pg_catalog.pg_locks
  WHERE mode = 'RowExclusiveLock' AND granted AND relation IN (SELECT oid FROM family) AND database = (
    SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))";

uint64_t OffsetIn(const Result& result) {
  constexpr uint64_t kPageHeaderBytes = 24;
  constexpr uint64_t kSegmentHeaderBytes = 40;
  const uint64_t offset = ParseOffset(result.At(0, 0));
  // After a record that fills its page, the insert position skips the next page's header. No
  // replica would reach it until something more is written.
  if (offset % result.Number(0, 2) == kSegmentHeaderBytes) return offset - kSegmentHeaderBytes;
  return offset % result.Number(0, 1) == kPageHeaderBytes ? offset - kPageHeaderBytes : offset;
}

absl::Status AddLog(Connection& connection, v1::Position& position) {
  ASSIGN_OR_RETURN(const std::optional<Result> log, TryQuery(connection, kLogQuery));
  if (!log) return absl::OkStatus();
  position.set_log(log->Text(0, 0));
  position.set_paused(log->Flag(0, 1));
  position.set_timeline(static_cast<uint32_t>(log->Number(0, 2)));
  return absl::OkStatus();
}

absl::Status AddSlots(Connection& connection, bool publishes, v1::Position& position) {
  ASSIGN_OR_RETURN(const std::optional<Result> slots, TryQuery(connection, kSlotsQuery));
  position.set_can_feed(!slots);
  if (!slots) return absl::OkStatus();
  position.set_has_replicas(slots->rows() > 0);
  for (int row = 0; row < slots->rows(); ++row) {
    const bool is_logical = !slots->IsNull(row, 3);
    // A subscriber may also read from a standby. Other plugins need no publication.
    if (publishes || (is_logical && slots->At(row, 3) != "pgoutput")) position.set_can_feed(true);
    if (!is_logical) continue;
    v1::Position::Slot& slot = *position.add_slots();
    slot.set_name(slots->Text(row, 0));
    slot.set_confirmed(ParseOffset(slots->At(row, 1)));
    slot.set_active(slots->Flag(row, 2));
  }
  return absl::OkStatus();
}

// `row` is one of kSubscriptionsQuery's.
v1::Applier ApplierOf(const Result& subscriptions, int row, const std::optional<Result>& errors) {
  v1::Applier applier;
  applier.set_name(ValidUtf8(subscriptions.At(row, 7)));
  bool may_have_disabled_itself = false;
  for (int each = 0; errors && each < errors->rows(); ++each) {
    if (errors->At(each, 0) != subscriptions.At(row, 6)) continue;
    applier.set_errors(errors->Number(each, 1));
    may_have_disabled_itself = errors->Flag(each, 2);
  }
  const bool is_enabled = subscriptions.Flag(row, 8);
  if (!is_enabled) {
    applier.set_state(may_have_disabled_itself ? v1::Applier::STATE_FAILED
                                               : v1::Applier::STATE_PAUSED);
  } else if (!subscriptions.Flag(row, 3)) {
    applier.set_state(v1::Applier::STATE_RESTARTING);
  }
  if (applier.errors() > 0 || may_have_disabled_itself) {
    applier.set_error(fmt::format(
        "subscription {} {} (apply_error_count is {}), and only the server's log has the error",
        Quoted(subscriptions.At(row, 7)),
        is_enabled ? "keeps failing" : "has failed and is disabled", applier.errors()));
  }
  return applier;
}

// Returns false if the user may not see them.
absl::StatusOr<bool> AddSubscriptions(Connection& connection, const TableView& view,
                                      v1::Position& position) {
  const TableName& table = view.name;
  const bool is_query = view.is_query();
  if (table.name.empty() && !is_query) return true;
  ASSIGN_OR_RETURN(const std::optional<Result> found,
                   TryQuery(connection, std::string(kFamilySql) + kSubscriptionsQuery,
                            {is_query ? "none" : table.sql(), is_query ? "t" : "f"}));
  if (!found) return false;
  const Result& rows = *found;
  std::optional<Result> errors;
  if (rows.rows() > 0 && connection.server_version() >= kCountsErrorsSince) {
    ASSIGN_OR_RETURN(errors, TryQuery(connection, kErrorsQuery));
  }
  for (int row = 0; row < rows.rows(); ++row) {
    v1::Position::Subscription& subscription = *position.add_subscriptions();
    subscription.set_slot(rows.Text(row, 0));
    subscription.set_ready(rows.Flag(row, 1));
    subscription.set_copied(ParseOffset(rows.At(row, 2)));
    subscription.set_running(rows.Flag(row, 3));
    subscription.set_applied(ParseOffset(rows.At(row, 4)));
    subscription.set_received(ParseOffset(rows.At(row, 5)));
    *subscription.mutable_applier() = ApplierOf(rows, row, errors);
  }
  return true;
}

}  // namespace

absl::StatusOr<std::optional<Result>> TryQuery(Connection& connection, const std::string& sql,
                                               const Connection::Parameters& parameters) {
  const std::string savepoint = "SAVEPOINT attempt;";
  if (!parameters.empty()) RETURN_IF_ERROR(connection.Query(savepoint).status());
  absl::StatusOr<Result> result =
      connection.Query(parameters.empty() ? savepoint + sql : sql, parameters);
  if (result.ok()) return *std::move(result);
  const Reason reason = ReasonOf(result.status());
  if (reason != Reason::kAccessDenied && reason != Reason::kDatabaseError) return result.status();
  std::vector<uint64_t> rows;
  RETURN_IF_ERROR(connection.RunPipelined(std::array{BoundSql{"ROLLBACK TO attempt"}}, rows));
  return std::nullopt;
}

uint64_t ParseOffset(std::string_view text) {
  uint32_t high = 0;
  uint32_t low = 0;
  const char* const slash = std::from_chars(text.begin(), text.end(), high, 16).ptr;
  if (slash == text.end() || *slash != '/') return 0;
  std::from_chars(slash + 1, text.end(), low, 16);
  return uint64_t{high} << 32 | low;
}

std::string FormatOffset(uint64_t offset) {
  return fmt::format("{:X}/{:X}", offset >> 32, offset & UINT32_MAX);
}

absl::StatusOr<uint64_t> ReadOffset(Connection& connection) {
  ASSIGN_OR_RETURN(const Result result, connection.Query(kOffsetQuery));
  return OffsetIn(result);
}

absl::StatusOr<uint64_t> ReadOffsetIfShown(Connection& connection) {
  ASSIGN_OR_RETURN(const std::optional<Result> result, TryQuery(connection, kOffsetQuery));
  return result ? OffsetIn(*result) : 0;
}

absl::StatusOr<v1::Position> ReadPosition(Connection& connection, const TableView& table) {
  v1::Position position;
  position.set_engine(v1::Position::ENGINE_POSTGRESQL);
  ASSIGN_OR_RETURN(const Result server, connection.Query(kServerQuery));
  position.set_standby(server.Flag(0, 0));
  position.set_write_mark(server.Text(0, 1));
  position.set_database(ValidUtf8(server.At(0, 2)));
  RETURN_IF_ERROR(AddLog(connection, position));

  ASSIGN_OR_RETURN(const std::optional<Result> catalog, TryQuery(connection, kCatalogQuery));
  const bool subscribes = catalog && catalog->Flag(0, 0);
  position.set_fed_indirectly((catalog && catalog->Flag(0, 1)) ||
                              (subscribes && position.standby()));
  position.set_may_reorder(catalog && (catalog->Flag(0, 1) || catalog->Flag(0, 3)));
  bool shows_feeds = catalog.has_value();
  if (subscribes && !position.standby()) {
    ASSIGN_OR_RETURN(shows_feeds, AddSubscriptions(connection, table, position));
  }
  if (!shows_feeds) {
    position.set_missing_grant(fmt::format(
        "GRANT SELECT ON pg_subscription_rel, pg_stat_subscription, pg_replication_origin, "
        "pg_publication TO {};",
        ValidUtf8(server.At(0, 3))));
  }
  RETURN_IF_ERROR(AddSlots(connection, !catalog || catalog->Flag(0, 2), position));
  ASSIGN_OR_RETURN(const uint64_t offset, ReadOffsetIfShown(connection));
  position.set_offset(offset);
  return position;
}

absl::StatusOr<std::vector<std::string>> ListWriters(Connection& connection,
                                                     const TableName& table) {
  if (table.name.empty()) return std::vector<std::string>();
  ASSIGN_OR_RETURN(const Result rows,
                   connection.Query(std::string(kFamilySql) + kWritersQuery, {table.sql()}));
  std::vector<std::string> writers;
  for (int row = 0; row < rows.rows(); ++row) writers.push_back(rows.Text(row, 0));
  return writers;
}

}  // namespace reckon::postgres
