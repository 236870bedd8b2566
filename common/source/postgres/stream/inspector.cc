#include "common/source/postgres/stream/inspector.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/base/sha256.h"
#include "common/source/postgres/stream/own_publications.h"
#include "common/source/postgres/stream/storage.h"
#include "common/source/postgres/stream/type_parts.h"

namespace reckon::postgres {
namespace {

// A stamp must change with every row of the catalog that InspectTable() reads. Any change to a row
// gives it a new xmin, and one that is dropped and made again has a new xmin too.

// What bears on every table. The last field is for what only some versions have.
constexpr const char* kServerStampQuery = R"(
  SELECT pg_catalog.concat_ws(';', pg_catalog.pg_postmaster_start_time(),
    pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE'),
    ARRAY(SELECT pg_catalog.concat_ws(' ', p.oid, p.xmin,
                   CASE WHEN p.pubname <> $1 AND {} THEN {} END)
          FROM pg_catalog.pg_publication p ORDER BY p.oid){}))";

// From version 15 on, a publication may take in a schema, or clash with another over a column list.
constexpr const char* kLaterServerStampSql = R"(,
    ARRAY(SELECT oid FROM pg_catalog.pg_publication_namespace ORDER BY oid),
    ARRAY(SELECT oid FROM pg_catalog.pg_publication_rel
          WHERE EXISTS (SELECT FROM pg_catalog.pg_publication_rel WHERE prattrs IS NOT NULL) ORDER BY oid))";

// The next two recurse with UNION ALL. For a UNION the planner would expect millions of rows, and
// the server would clear as large a hash table as work_mem allows, every time.

// For each of the tables in $1 by its place, a row for itself and for each table below or above it:
// the stamp, and whether any column is of a user's type.
constexpr const char* kTableStampsQuery = R"(
  WITH RECURSIVE related(place, oid, way) AS (
    SELECT place, pg_catalog.to_regclass(name)::pg_catalog.oid, 'both'
    FROM pg_catalog.unnest($1::text[]) WITH ORDINALITY names(name, place)
    UNION ALL SELECT place, step.* FROM related, LATERAL (
      SELECT inhrelid, 'down' FROM pg_catalog.pg_inherits WHERE inhparent = related.oid AND way <> 'up'
      UNION ALL SELECT inhparent, 'up' FROM pg_catalog.pg_inherits WHERE inhrelid = related.oid AND way <> 'down'
      OFFSET 0) step)
  SELECT place, pg_catalog.concat_ws(';', r.oid, a.stamp,
           (SELECT pg_catalog.concat_ws(' ', xmin, relfilenode, pg_catalog.pg_has_role(relowner, 'USAGE'))
            FROM pg_catalog.pg_class WHERE oid = r.oid),
           ARRAY(SELECT pg_catalog.concat_ws(' ', indexrelid, xmin, indisvalid)
                 FROM pg_catalog.pg_index WHERE indrelid = r.oid ORDER BY indexrelid),
           ARRAY(SELECT xmin FROM pg_catalog.pg_constraint WHERE conrelid = r.oid AND contype = 'n' ORDER BY oid),
           ARRAY(SELECT xmin FROM pg_catalog.pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno),
           ARRAY(SELECT oid FROM pg_catalog.pg_attrdef WHERE adrelid = r.oid ORDER BY adnum),
           ARRAY(SELECT oid FROM pg_catalog.pg_publication_rel WHERE prrelid = r.oid ORDER BY prpubid),
           ARRAY(SELECT srsubid FROM pg_catalog.pg_subscription_rel WHERE srrelid = r.oid ORDER BY srsubid)),
         a.custom
  FROM related r,
       LATERAL (SELECT pg_catalog.string_agg(xmin::text, ',' ORDER BY attnum) AS stamp,
                       pg_catalog.bool_or(atttypid >= 16384) AS custom
                FROM pg_catalog.pg_attribute WHERE attrelid = r.oid AND attnum > 0) a
  ORDER BY place, r.oid)";

// For each of the tables in $1 by its place, the labels and fields of the types of its columns.
constexpr const char* kTypeStampsQuery = R"(
  WITH RECURSIVE types(place, oid, within) AS (
    SELECT place, pg_catalog.unnest(ARRAY(
             SELECT DISTINCT atttypid FROM pg_catalog.pg_attribute
             WHERE attrelid = pg_catalog.to_regclass(name) AND atttypid >= 16384)),
           ARRAY[]::pg_catalog.oid[]
    FROM pg_catalog.unnest($1::text[]) WITH ORDINALITY names(name, place)
    UNION ALL SELECT place, pg_catalog.unnest((SELECT {} FROM pg_catalog.pg_type t WHERE t.oid = types.oid)),
           within || oid
    FROM types WHERE oid >= 16384 AND oid <> ALL (within))
  SELECT place, pg_catalog.concat_ws(';', oid,
           ARRAY(SELECT xmin FROM pg_catalog.pg_enum WHERE enumtypid = types.oid ORDER BY enumsortorder),
           ARRAY(SELECT xmin FROM pg_catalog.pg_attribute
                 WHERE attrelid = (SELECT typrelid FROM pg_catalog.pg_type WHERE oid = types.oid)
                 ORDER BY attnum))
  FROM types WHERE oid >= 16384 ORDER BY place, oid)";

absl::StatusOr<std::string> ReadServerStamp(Connection& connection, const std::string& own_name) {
  const std::string sql =
      fmt::format(kServerStampQuery, MadeByReckonSql(), kCanBeRemadeSql,
                  connection.server_version() >= 150000 ? kLaterServerStampSql : "");
  ASSIGN_OR_RETURN(const Result server, connection.Query(sql, {own_name}));
  ASSIGN_OR_RETURN(const std::string storage, ReadStorageStamp(connection));
  return server.Text(0, 0) + storage;
}

absl::StatusOr<std::vector<std::string>> ReadStamps(Connection& connection,
                                                    const std::string& own_name,
                                                    std::span<const std::string> tables) {
  ASSIGN_OR_RETURN(const std::string server, ReadServerStamp(connection, own_name));
  std::vector<std::string> stamps(tables.size(),
                                  std::string(BytesOf(Sha256().Add(server).Finish())));
  const auto add = [&](const Result& rows) {
    for (int row = 0; row < rows.rows(); ++row) {
      std::string& stamp = stamps.at(rows.Number(row, 0) - 1);
      stamp = BytesOf(Sha256().Add(stamp).Add(rows.At(row, 1)).Finish());
    }
  };
  const Connection::Parameters names = {ArrayOf(tables)};
  ASSIGN_OR_RETURN(const Result relations, connection.Query(kTableStampsQuery, names));
  add(relations);
  for (int row = 0; row < relations.rows(); ++row) {
    if (!relations.Flag(row, 2)) continue;
    ASSIGN_OR_RETURN(const Result types,
                     connection.Query(fmt::format(kTypeStampsQuery, kTypePartsSql), names));
    add(types);
    break;
  }
  return stamps;
}

}  // namespace

absl::StatusOr<std::vector<absl::StatusOr<TableInspection>>> Inspector::InspectAll(
    Connection& connection, const std::string& own_name, std::span<const Request> requests) {
  std::vector<std::string> tables;
  for (const Request& request : requests) tables.push_back(request.table.sql());
  ASSIGN_OR_RETURN(const auto stamps, ReadStamps(connection, own_name, tables));
  std::vector<absl::StatusOr<TableInspection>> all;
  std::vector<size_t> inspected;
  for (const auto& request : requests) {
    const size_t place = all.size();
    if (std::optional<TableInspection> known = Recall(request, stamps[place])) {
      all.emplace_back(*std::move(known));
      continue;
    }
    const absl::StatusOr<TableInspection>& now = all.emplace_back(
        InspectTable(connection, own_name, request.table, request.layout, request.publication));
    if (now.ok()) {
      inspected.push_back(place);
    } else if (ReasonOf(now.status()) != Reason::kTableMissing || !connection.IsAtRest()) {
      return now.status();
    }
  }
  if (inspected.empty()) return all;

  // An inspection belongs to a stamp only if that was the same before and after it.
  tables.clear();
  for (const size_t place : inspected) tables.push_back(requests[place].table.sql());
  ASSIGN_OR_RETURN(const auto again, ReadStamps(connection, own_name, tables));
  for (size_t i = 0; i < inspected.size(); ++i) {
    const size_t place = inspected[i];
    if (again[i] == stamps[place]) Remember(requests[place], again[i], *all[place]);
  }
  return all;
}

absl::StatusOr<TableInspection> Inspector::Inspect(Connection& connection,
                                                   const std::string& own_name,
                                                   const Request& request) {
  ASSIGN_OR_RETURN(auto all, InspectAll(connection, own_name, {&request, 1}));
  return std::move(all.front());
}

std::optional<TableInspection> Inspector::Recall(const Request& request,
                                                 const std::string& stamp) const {
  absl::MutexLock lock(&mutex_);
  const auto table = known_.find(request.table.sql());
  if (table == known_.end()) return std::nullopt;
  for (const Known& known : table->second) {
    const bool fits = request.publication.empty()
                          ? known.is_first_choice
                          : request.publication == known.inspection.publication;
    if (fits && known.stamp == stamp && known.key == KeyNames(request.layout))
      return known.inspection;
  }
  return std::nullopt;
}

void Inspector::Remember(const Request& request, std::string stamp,
                         const TableInspection& inspection) {
  // The publication that was asked for no longer carries the table, which ends its capture.
  if (!request.publication.empty() && request.publication != inspection.publication) return;
  absl::MutexLock lock(&mutex_);
  std::vector<Known>& all = known_[request.table.sql()];
  std::erase_if(all, [&](const Known& known) { return known.stamp != stamp; });
  all.push_back(
      {std::move(stamp), KeyNames(request.layout), request.publication.empty(), inspection});
}

void Inspector::KeepOnly(const std::set<std::string>& tables) {
  absl::MutexLock lock(&mutex_);
  absl::erase_if(known_, [&](const auto& known) { return !tables.contains(known.first); });
}

}  // namespace reckon::postgres
