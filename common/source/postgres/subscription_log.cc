#include "common/source/postgres/subscription_log.h"

#include <algorithm>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/slot_peek.h"

namespace reckon::postgres {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(20);

// One row for each publication. The braces take the two columns that older versions lack.
constexpr const char* kSubscriptionQuery = R"(
  SELECT 'pg_' || s.oid, pg_catalog.unnest(subpublications), pg_catalog.quote_ident(current_user), {}, {}
  FROM pg_catalog.pg_subscription s JOIN pg_catalog.pg_database d ON d.oid = subdbid
  WHERE subname = $1 AND datname = pg_catalog.current_database())";
constexpr int kHasSkipSince = 150000;
constexpr int kHasOriginSince = 160000;

// Each needs a grant of its own. Both give NULL or zero until something has been applied.
constexpr std::array kProgressQueries = {
    "SELECT pg_catalog.pg_replication_origin_progress($1, false)",
    "SELECT pg_catalog.max(remote_lsn) FROM pg_catalog.pg_replication_origin_status WHERE "
    "external_id = $1"};

// A subscriber checks no deferrable constraint, since that is done by a trigger.
constexpr const char* kUniqueKeysQuery = R"(
  SELECT i.indexrelid, a.attname FROM pg_catalog.pg_index i
  CROSS JOIN pg_catalog.unnest(i.indkey) WITH ORDINALITY AS k(number, place)
  JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
  WHERE i.indrelid = $1::pg_catalog.regclass AND i.indisunique AND i.indimmediate AND i.indisready
    AND i.indpred IS NULL AND i.indexprs IS NULL AND k.place <= i.indnkeyatts
  ORDER BY i.indexrelid, k.place)";

constexpr const char* kFlushQuery = R"(
  SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_flush_lsn() END, setting
  FROM pg_catalog.pg_settings WHERE name = 'wal_writer_delay')";

absl::Status AddOwnPosition(Connection& connection, const Result& subscription,
                            v1::ApplierDetail& detail) {
  for (const char* query : kProgressQueries) {
    ASSIGN_OR_RETURN(const std::optional<Result> progress,
                     TryQuery(connection, query, {subscription.Text(0, 0)}));
    if (!progress) continue;
    detail.set_position(ParseOffset(progress->At(0, 0)));
    return absl::OkStatus();
  }
  detail.set_obstacle(fmt::format(
      "to name the row that blocks it, run on the subscriber: GRANT EXECUTE ON FUNCTION "
      "pg_replication_origin_progress(text, boolean) TO {}",
      ValidUtf8(subscription.At(0, 2))));
  return absl::OkStatus();
}

absl::StatusOr<v1::ApplierDetail> Inspect(Connection& connection, const TableName& table,
                                          const std::string& name) {
  ASSIGN_OR_RETURN(const v1::Position position, ReadPosition(connection, {table}));
  const auto found = std::ranges::find(position.subscriptions(), name,
                                       [](const auto& each) { return each.applier().name(); });
  const int version = connection.server_version();
  ASSIGN_OR_RETURN(
      const Result rows,
      connection.Query(fmt::format(kSubscriptionQuery,
                                   version >= kHasSkipSince ? "subskiplsn <> '0/0'" : "false",
                                   version >= kHasOriginSince ? "suborigin = 'none'" : "false"),
                       {name}));
  if (found == position.subscriptions().end() || rows.rows() == 0)
    return Fail(Reason::kNotFound, "the subscription no longer carries the table");
  if (!found->ready()) return Fail(Reason::kNotFound, "the table's first copy is not done");

  v1::ApplierDetail detail;
  *detail.mutable_applier() = found->applier();
  detail.set_slot(found->slot());
  for (int row = 0; row < rows.rows(); ++row) detail.add_publications(ValidUtf8(rows.At(row, 1)));
  detail.set_skips_replicated(rows.Flag(0, 4));
  // A subscriber passes over the changes of a row that it lacks, and checks no foreign key.
  detail.set_may_have_stray_row(true);
  const v1::Applier::State state = found->applier().state();
  detail.set_how_to_resume(
      state == v1::Applier::STATE_PAUSED || state == v1::Applier::STATE_FAILED
          ? fmt::format(
                "to resume replication, run on the subscriber: ALTER SUBSCRIPTION {} ENABLE",
                SqlIdentifier(name))
          : fmt::format("subscription {} resumes by itself, within wal_retrieve_retry_interval",
                        Quoted(name)));
  RETURN_IF_ERROR(AddOwnPosition(connection, rows, detail));
  if (rows.Flag(0, 3))
    detail.set_obstacle("it has been told to skip a transaction, so no row is named");
  return detail;
}

}  // namespace

absl::StatusOr<v1::ApplierDetail> SubscriptionLog::InspectApplier(const TableName& table,
                                                                  const std::string& name,
                                                                  bool /*with_values*/,
                                                                  const std::stop_token& stop) {
  return sessions_.Run(stop,
                       [&](Connection& connection) { return Inspect(connection, table, name); });
}

absl::StatusOr<std::vector<std::vector<std::string>>> SubscriptionLog::ListUniqueKeys(
    const TableName& table, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Result rows, sessions_.Run(stop, [&](Connection& connection) {
    return connection.Query(kUniqueKeysQuery, {table.sql()});
  }));
  std::vector<std::vector<std::string>> keys;
  for (int row = 0; row < rows.rows(); ++row) {
    if (row == 0 || rows.At(row, 0) != rows.At(row - 1, 0)) keys.emplace_back();
    keys.back().push_back(rows.Text(row, 1));
  }
  return keys;
}

// Only the flushed part of the log can be decoded, and an asynchronous commit is visible before it
// is flushed. PostgreSQL flushes such a commit within three times wal_writer_delay, but may leave
// other records unflushed for many seconds. So the wait ends a little after that time.
absl::Status SubscriptionLog::AwaitFlush(const std::stop_token& stop) {
  constexpr int kDelays = 5;
  ASSIGN_OR_RETURN(const uint64_t end, sessions_.Run(stop, ReadOffset));
  for (const absl::Time start = SteadyNow(); end != awaited_offset_;) {
    const absl::Duration waited = SteadyNow() - start;
    ASSIGN_OR_RETURN(const Result flush, sessions_.Run(stop, [](Connection& connection) {
      return connection.Query(kFlushQuery);
    }));
    if (ParseOffset(flush.At(0, 0)) >= end ||
        waited > kDelays * absl::Milliseconds(flush.Number(0, 1))) {
      awaited_offset_ = end;
    } else if (!Sleep(kPollInterval, stop)) {
      return Cancelled();
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<BacklogGap> SubscriptionLog::ReadBacklog(const BacklogRequest& request,
                                                        ChangeVisitor visit,
                                                        const std::stop_token& stop) {
  if (!request.only_stopped) RETURN_IF_ERROR(AwaitFlush(stop));
  return sessions_.Once(
      stop, [&](Connection& connection) { return PeekAtSlot(connection, request, visit, stop); });
}

}  // namespace reckon::postgres
