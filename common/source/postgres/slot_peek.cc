#include "common/source/postgres/slot_peek.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/postgres/backlog_decoder.h"
#include "common/source/postgres/position.h"

namespace reckon::postgres {
namespace {

constexpr const char* kSlotQuery = R"(
  SELECT active, confirmed_flush_lsn, pg_catalog.quote_ident(current_user)
  FROM pg_catalog.pg_replication_slots
  WHERE slot_name = $1 AND plugin = 'pgoutput' AND database = pg_catalog.current_database())";

// The relations under whose ids the table's changes may come, and whether each is above the table.
constexpr const char* kRelationsQuery = R"(
  SELECT oid, false FROM family UNION ALL
  SELECT relid::pg_catalog.oid, true FROM pg_catalog.pg_partition_ancestors(pg_catalog.to_regclass($1))
  WHERE relid <> pg_catalog.to_regclass($1))";

// Other tables' rows stay on the server. In a search for the stopped transaction, only the letter
// of each such change is sent: 73, 85 and 68 are those of an insert, an update and a delete.
constexpr const char* kDeclareCursor = R"(
  DECLARE backlog NO SCROLL CURSOR FOR
  SELECT CASE WHEN is_wanted THEN data ELSE pg_catalog.substr(data, 1, 1) END FROM (
    SELECT data, pg_catalog.get_byte(data, 0) NOT IN (73, 85, 68) OR
                 pg_catalog.substr(data, 2, 4) = ANY ($1::pg_catalog.bytea[]) AS is_wanted
    FROM pg_catalog.pg_logical_slot_get_binary_changes($2, NULL, NULLIF($3::pg_catalog.int4, 0),
                                                       VARIADIC $4::pg_catalog.text[])) messages
  WHERE is_wanted OR $3::pg_catalog.int4 > 0)";

// The stopped transaction is nearly always the first, and the next may be huge. So it is looked for
// in steps, each of which ends at the first commit past this many messages. Zero is no limit.
constexpr std::array kSearchSteps = {1, 10, 100, 10'000};
constexpr std::array kWholeBacklog = {0};
constexpr int kMessagesPerFetch = 5'000;

// Subscribers along a cascade often have slots of one name. The slot of one that is down is in use
// only for the moment of a restart, so a slot that stays in use is another's.
absl::StatusOr<Result> FindSlot(Connection& connection, const v1::ApplierDetail& applier,
                                const std::stop_token& stop) {
  const bool is_running = applier.applier().state() == v1::Applier::STATE_UNSPECIFIED;
  for (const absl::Time deadline = SteadyNow() + absl::Seconds(2); SteadyNow() < deadline;) {
    ASSIGN_OR_RETURN(Result slot, connection.Query(kSlotQuery, {applier.slot()}));
    if (slot.rows() == 0)
      return Fail(Reason::kNotFound, "the publisher has no slot {}", Quoted(applier.slot()));
    if (is_running || !slot.Flag(0, 0)) return slot;
    if (!Sleep(absl::Milliseconds(20), stop)) return Cancelled();
  }
  return Fail(Reason::kNotFound, "slot {} is in use, so it may be that of another subscriber",
              Quoted(applier.slot()));
}

std::string OutputOptions(const v1::ApplierDetail& applier) {
  std::vector<std::string> publications;
  for (const std::string& name : applier.publications())
    publications.push_back(SqlIdentifier(name));
  std::vector<std::string> options = {"proto_version", "1", "publication_names",
                                      fmt::format("{}", fmt::join(publications, ","))};
  if (applier.skips_replicated()) options.insert(options.end(), {"origin", "none"});
  return ArrayOf(options);
}

absl::StatusOr<BacklogGap> Decode(Connection& connection, const std::string& copy,
                                  const BacklogRequest& request, ChangeVisitor visit) {
  const absl::Time deadline = SteadyNow() + kMaxBacklogTime;
  ASSIGN_OR_RETURN(const Table table, DescribeTable(connection, {request.table}));
  RETURN_IF_ERROR(CheckUnchanged(request.layout, table.info.schema));
  ASSIGN_OR_RETURN(
      const Result relations,
      connection.Query(std::string(kFamilySql) + kRelationsQuery, {request.table.sql()}));
  BacklogDecoder decoder(request, table);
  std::vector<std::string> ids;
  for (int row = 0; row < relations.rows(); ++row) {
    decoder.Watch(static_cast<uint32_t>(relations.Number(row, 0)),
                  /*is_ancestor=*/relations.Flag(row, 1));
    ids.push_back(fmt::format("\\x{:08x}", relations.Number(row, 0)));
  }
  const auto steps = request.only_stopped ? std::span<const int>(kSearchSteps) : kWholeBacklog;
  for (const int messages : steps) {
    if (decoder.has_ended()) break;
    RETURN_IF_ERROR(connection
                        .Query(kDeclareCursor, {ArrayOf(ids), copy, std::to_string(messages),
                                                OutputOptions(request.applier)})
                        .status());
    for (int fetched = kMessagesPerFetch; fetched == kMessagesPerFetch && !decoder.has_ended();) {
      if (SteadyNow() > deadline) return TooLongBacklog();
      fetched = 0;
      const auto take = [&](const Result& row) {
        ++fetched;
        return decoder.Take(row.At(0, 0));
      };
      RETURN_IF_ERROR(
          connection.Stream(fmt::format("FETCH {} FROM backlog", kMessagesPerFetch), {}, take));
      RETURN_IF_ERROR(decoder.Deliver(connection, visit));
    }
    RETURN_IF_ERROR(connection.Query("CLOSE backlog").status());
  }
  return decoder.gap();
}

absl::StatusOr<BacklogGap> PeekAtCopy(Connection& connection, const std::string& copy,
                                      const BacklogRequest& request, ChangeVisitor visit) {
  const v1::ApplierDetail& applier = request.applier;
  ASSIGN_OR_RETURN(const Result slot, connection.Query(kSlotQuery, {copy}));
  ASSIGN_OR_RETURN(const uint64_t end, ReadOffset(connection));
  const uint64_t confirmed = slot.rows() > 0 ? ParseOffset(slot.At(0, 1)) : 0;
  // The changes that the slot has let go of since then may be the very ones that were seen to lag.
  if (confirmed > std::max(applier.position(), applier.applier().acknowledged()))
    return "replication has moved on meanwhile";
  if (applier.position() > end)
    return Fail(Reason::kNotFound, "the subscriber's position is not one in this publisher's log");
  const uint64_t start = std::max(confirmed, applier.position());
  if (!request.only_stopped && end > start + kMaxBacklogBytes) return TooLongBacklog();
  RETURN_IF_ERROR(connection
                      .Query(fmt::format("SET LOCAL statement_timeout = {}",
                                         absl::ToInt64Milliseconds(kMaxBacklogTime)))
                      .status());
  if (start > confirmed) {
    RETURN_IF_ERROR(connection
                        .Query("SELECT pg_catalog.pg_replication_slot_advance($1, $2)",
                               {copy, FormatOffset(start)})
                        .status());
  }
  return Decode(connection, copy, request, visit);
}

}  // namespace

absl::StatusOr<BacklogGap> PeekAtSlot(Connection& connection, const BacklogRequest& request,
                                      ChangeVisitor visit, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Result slot, FindSlot(connection, request.applier, stop));
  // Positions leave out the slots whose names have this form.
  const std::string copy = fmt::format("reckon_backlog_{:012x}", Random<uint64_t>() >> 16);
  const absl::Status copied =
      connection
          .Query("SELECT pg_catalog.pg_copy_logical_replication_slot($1, $2, true)",
                 {request.applier.slot(), copy})
          .status();
  if (!copied.ok() && ReasonOf(copied) == Reason::kAccessDenied) {
    return Fail(Reason::kAccessDenied,
                "to name the row that blocks it and tell lag from drift, run on the publisher: "
                "ALTER ROLE {} REPLICATION",
                slot.At(0, 2));
  }
  RETURN_IF_ERROR(Within("the publisher's slot cannot be copied", copied));
  absl::StatusOr<BacklogGap> gap = PeekAtCopy(connection, copy, request, visit);
  // After an error the server has dropped the copy by itself.
  constexpr std::string_view kTimedOut = "57014";
  if (SqlStateOf(gap.status()) == kTimedOut && !stop.stop_requested()) return TooLongBacklog();
  RETURN_IF_ERROR(Within("the publisher's log cannot be read", gap.status()));
  RETURN_IF_ERROR(
      connection.Query("SELECT pg_catalog.pg_drop_replication_slot($1)", {copy}).status());
  return gap;
}

}  // namespace reckon::postgres
