#include "common/source/postgres/stream/carrier.h"

#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/own_publications.h"

namespace reckon::postgres {
namespace {

// `memberships` has a row for each way in which a publication takes in a member of the family: by
// its name or that of a table above it, or as one of all tables. Columns that only later versions
// have are read through to_jsonb().
constexpr const char* kMembershipsSql = R"(
  , lineage AS (
    SELECT f.oid AS member, c.oid, c.relnamespace
    FROM family f, LATERAL (SELECT f.oid UNION
                            SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(f.oid)) a(id)
         JOIN pg_catalog.pg_class c ON c.oid = a.id)
  , memberships(member, publication, stamp, is_whole) AS (
    SELECT l.member, r.prpubid, 'table ' || r.oid,
           pg_catalog.to_jsonb(r) ->> 'prqual' IS NULL AND pg_catalog.to_jsonb(r) ->> 'prattrs' IS NULL
    FROM lineage l JOIN pg_catalog.pg_publication_rel r ON r.prrelid = l.oid
    UNION ALL SELECT f.oid, p.oid, 'all', true FROM family f, pg_catalog.pg_publication p WHERE p.puballtables)";

// From version 15 on, also by its schema. The row in pg_depend shows a table that left and came
// back.
constexpr const char* kSchemaMembershipsSql = R"(
    UNION ALL SELECT l.member, s.pnpubid, 'schema ' || s.oid || ' ' || d.xmin::text, true
    FROM lineage l JOIN pg_catalog.pg_publication_namespace s ON s.pnnspid = l.relnamespace
         JOIN pg_catalog.pg_depend d ON d.objid = l.oid AND
           d.classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND
           d.refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass)";

// `unnamed` says that some leaf is not published under its own name. Nothing then keeps it from
// being made unlogged, filled, and made logged again.
//
// The stamp covers the columns of the tables above this one, since their rows show that such a
// table was detached from its own parent for a while.
constexpr const char* kCarrierSql = R"(
  )
  SELECT p.pubname, p.pubviaroot AND t.relkind = 'p' AS hides,
         EXISTS (SELECT FROM family f JOIN pg_catalog.pg_class USING (oid) WHERE relkind <> 'p' AND
                 p.oid <> ALL (ARRAY(SELECT prpubid FROM pg_catalog.pg_publication_rel WHERE prrelid = f.oid))) AS unnamed,
         pg_catalog.concat_ws(' ', p.oid, p.xmin, (
           SELECT pg_catalog.string_agg(DISTINCT stamp, ',' ORDER BY stamp)
           FROM memberships WHERE publication = p.oid), (
           SELECT pg_catalog.string_agg(xmin::text, ',' ORDER BY attrelid, attnum)
           FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid <> t.oid AND
                attrelid = ANY (ARRAY(SELECT oid FROM lineage WHERE member = t.oid))))
  FROM pg_catalog.pg_publication p, pg_catalog.pg_class t)";

// A stream fails if two of its publications differ in a table's column list, or in whether they
// send generated columns, so one that could clash is passed over.
constexpr const char* kCarriesSql = R"(
  WHERE t.oid = pg_catalog.to_regclass($1) AND $2::text IN ('', p.pubname::text) AND p.pubname <> $3
    AND p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate
    AND COALESCE(pg_catalog.to_jsonb(p) ->> 'pubgencols', 'n') = 'n'
    AND (SELECT pg_catalog.bool_and(is_whole) FROM memberships WHERE publication = p.oid)
    AND NOT EXISTS (SELECT oid FROM family JOIN pg_catalog.pg_class USING (oid) WHERE relkind <> 'p'
                    EXCEPT SELECT member FROM memberships WHERE publication = p.oid)
    AND (NOT p.pubviaroot OR (NOT t.relispartition AND EXISTS (
           SELECT FROM memberships WHERE publication = p.oid AND member = t.oid))))";

// Column lists came with version 15.
constexpr const char* kListsDoNotClashSql = R"(
    AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_publication_rel r JOIN pg_catalog.pg_class c ON c.oid = r.prrelid
                  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
      WHERE r.prpubid = p.oid AND r.prattrs IS NOT NULL AND 0 < (
        SELECT pg_catalog.count(*) FROM pg_catalog.pg_publication_tables
        WHERE pubname <> p.pubname AND schemaname = n.nspname AND tablename = c.relname)))";

// One that hides partitions does so for the whole stream, and is therefore preferred. Then comes
// one under which a truncation needs no scan, and one that brings fewer other tables.
constexpr const char* kPreferenceSql =
    "ORDER BY hides DESC, unnamed, p.puballtables, p.oid LIMIT 1";

}  // namespace

absl::StatusOr<std::optional<Carrier>> FindCarrier(Connection& connection, const TableName& table,
                                                   const std::string& own_name,
                                                   const std::string& name) {
  // The query below takes long to plan, and a database often has no other publication.
  ASSIGN_OR_RETURN(
      const Result others,
      connection.Query("SELECT FROM pg_catalog.pg_publication WHERE pubname <> $1 LIMIT 1",
                       {own_name}));
  if (others.rows() == 0) return std::nullopt;
  const bool is_from_15 = connection.server_version() >= 150000;
  const std::string sql = fmt::format(
      "{}{}{}{}{}{} AND NOT ({} AND {}) {}", kFamilySql, kMembershipsSql,
      is_from_15 ? kSchemaMembershipsSql : "", kCarrierSql, kCarriesSql,
      is_from_15 ? kListsDoNotClashSql : "", MadeByReckonSql(), kCanBeRemadeSql, kPreferenceSql);
  ASSIGN_OR_RETURN(const Result found, connection.Query(sql, {table.sql(), name, own_name}));
  if (found.rows() == 0) return std::nullopt;
  return Carrier{.name = found.Text(0, 0),
                 .hides_partitions = found.Flag(0, 1),
                 .may_miss_new_files = found.Flag(0, 1) || found.Flag(0, 2),
                 .stamp = found.Text(0, 3)};
}

}  // namespace reckon::postgres
