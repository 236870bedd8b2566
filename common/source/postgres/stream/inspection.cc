#include "common/source/postgres/stream/inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "common/base/sha256.h"
#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/carrier.h"
#include "common/source/postgres/stream/storage.h"
#include "common/source/postgres/stream/type_parts.h"

namespace reckon::postgres {
namespace {

constexpr const char* kServerQuery = R"sql(
  SELECT pg_catalog.quote_ident(current_user), pg_catalog.quote_ident(pg_catalog.current_database()),
         pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('wal_level') = 'logical',
         EXISTS (SELECT FROM pg_catalog.pg_roles
                 WHERE CASE rolname WHEN current_user THEN rolreplication OR rolsuper
                       WHEN 'rds_replication' THEN pg_catalog.pg_has_role(oid, 'USAGE') END),
         pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE'),
         (SELECT pg_catalog.count(*) FROM pg_catalog.pg_replication_slots WHERE slot_name <> $1) <
           pg_catalog.current_setting('max_replication_slots')::int,
         ARRAY['*', pg_catalog.lower(pg_catalog.current_setting('application_name'))] &&
           pg_catalog.regexp_split_to_array(
             pg_catalog.lower(pg_catalog.current_setting('synchronous_standby_names')), '[\s,()"]+'),
         pg_catalog.current_setting('max_slot_wal_keep_size', true) <> '-1',
         EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = $1),
         EXISTS (SELECT FROM pg_catalog.pg_publication))sql";

// One row for the table, and one for each below it. $2 is Reckon's own publication, and $3 the key.
constexpr const char* kFamilyQuery = R"(
  , indexes AS (
    SELECT i.*, ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = i.indrelid AND
                      attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])) AS names,
           (SELECT pg_catalog.bool_or(attgenerated <> '') FROM pg_catalog.pg_attribute
            WHERE attrelid = i.indrelid AND attnum = ANY (i.indkey::int2[])) AS generated
    FROM pg_catalog.pg_index i
    WHERE indrelid IN (SELECT oid FROM family) AND NOT EXISTS (
            SELECT FROM pg_catalog.pg_attribute WHERE attrelid = i.indrelid AND
            (NOT attnotnull OR attnum IN (SELECT conkey[1] FROM pg_catalog.pg_constraint
                                          WHERE conrelid = attrelid AND contype = 'n' AND NOT convalidated)) AND
            attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])) AND
          indisunique AND indisvalid AND indimmediate AND
          indpred IS NULL AND indexprs IS NULL)
  SELECT c.oid, pg_catalog.format('%I.%I', n.nspname, c.relname), c.relkind, c.relpersistence,
         c.relispartition OR c.oid = pg_catalog.to_regclass($1), c.relfilenode,
         pg_catalog.pg_has_role(c.relowner, 'USAGE'), c.relreplident = 'f', i.indexrelid IS NOT NULL,
         i.names @> $3::text[], COALESCE(i.generated, a.generated),
         a.custom OR a.generated,
         (SELECT pg_catalog.min(pg_catalog.quote_ident(x.relname))
          FROM indexes JOIN pg_catalog.pg_class x ON x.oid = indexrelid
          WHERE indrelid = c.oid AND names <@ $3::text[]),
         r.oid IS NOT NULL,
         p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND NOT p.pubviaroot AND
           pg_catalog.to_jsonb(r) ->> 'prqual' IS NULL AND pg_catalog.to_jsonb(r) ->> 'prattrs' IS NULL,
         (SELECT pg_catalog.string_agg(srsubid::text, ' ' ORDER BY srsubid)
          FROM pg_catalog.pg_subscription_rel WHERE srrelid = c.oid OR srrelid IN (
            SELECT pg_catalog.pg_partition_ancestors(c.oid))),
         pg_catalog.concat_ws(' ', c.relreplident, i.indexrelid, a.stamp, r.oid, p.xmin,
           (SELECT pg_catalog.string_agg(xmin::text, ',') FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid)),
         p.oid IS NOT NULL, pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE'),
         c.oid = pg_catalog.to_regclass($1)
  FROM family JOIN pg_catalog.pg_class c USING (oid)
       JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
       LEFT JOIN indexes i ON i.indrelid = c.oid AND
         CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
       LEFT JOIN pg_catalog.pg_publication p ON p.pubname = $2
       LEFT JOIN pg_catalog.pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid,
       LATERAL (SELECT pg_catalog.bool_or(attgenerated <> '') AS generated,
                       pg_catalog.bool_or(atttypid >= 16384) AS custom,
                       pg_catalog.string_agg(xmin::text, ',' ORDER BY attnum) AS stamp
                FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0) a
  ORDER BY c.oid)";

// clang-format off
enum FamilyColumn {
  kId, kSql, kKind, kPersistence, kIsPartition, kFile, kIsOwner, kIsFull, kHasIdentity, kIdentityHasKey,
  kIdentityHasGenerated, kHasCustomParts, kKeyIndex, kIsPublished, kIsPublishedWhole, kSubscriptions, kStamp,
  kHasPublication, kMayPublish, kIsRoot,
};
// clang-format on

// The labels and fields of every type that the table's columns are made of, and the expressions of
// its generated columns.
constexpr const char* kTypesQuery = R"(
  WITH RECURSIVE types(oid) AS (
    SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = $1::pg_catalog.regclass
    UNION SELECT pg_catalog.unnest({}) FROM types JOIN pg_catalog.pg_type t USING (oid))
  SELECT pg_catalog.string_agg(stamp, ',' ORDER BY stamp) FROM (
    SELECT xmin::text FROM pg_catalog.pg_enum WHERE enumtypid IN (SELECT oid FROM types)
    UNION ALL SELECT a.xmin::text FROM types JOIN pg_catalog.pg_type t USING (oid)
                                  JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid
    UNION ALL SELECT oid::text FROM pg_catalog.pg_attrdef WHERE adrelid = $1::pg_catalog.regclass
  ) stamps(stamp))";

// Before these, adding a table to a publication while it was written to could lose its changes.
bool DecodesReliably(int version) {
  constexpr auto kFirstFixed = std::to_array({140018, 150013, 160009, 170005});
  return version >= kFirstFixed.back() || std::ranges::any_of(kFirstFixed, [&](int fixed) {
           return version / 10000 == fixed / 10000 && version >= fixed;
         });
}

constexpr const char* kNoUniqueKey =
    "has no unique index on its key that is NOT NULL and not deferrable";

// Adds the leaf, and what its definition has against following.
void InspectLeaf(const Result& family, int row, int version, TableInspection& out) {
  const auto is = [&](FamilyColumn column) { return family.Flag(row, column); };
  const std::string table = family.Text(row, kSql);
  const std::string index = family.Text(row, kKeyIndex);
  const auto object = [&](std::string_view problem, std::string fix = "") {
    out.facts.obstacles.push_back({fmt::format("{} {}", table, problem), std::move(fix)});
  };
  if (family.At(row, kKind) == "f") return;  // InspectStorage() has objected.
  if (family.At(row, kKind) != "r") return object("is not an ordinary table");
  out.leaves.push_back({static_cast<uint32_t>(family.Number(row, kId)), table, is(kIsPublished)});
  const std::string use_key =
      index.empty() ? ""
                    : fmt::format("ALTER TABLE {} REPLICA IDENTITY USING INDEX {};", table, index);
  const bool has_identity = is(kIsFull) || is(kHasIdentity);
  if (!has_identity || (is(kIdentityHasGenerated) && version >= 180000)) {
    return object(has_identity ? "has a generated column in its replica identity, so publishing it "
                                 "would make its updates fail"
                               : "has no replica identity, so publishing it would make its updates "
                                 "fail; it needs a primary key that is not deferrable",
                  use_key);
  }
  if (index.empty()) return object(kNoUniqueKey);
  if (!is(kIsFull) && !is(kIdentityHasKey))
    return object("has a replica identity that lacks its key", use_key);
  if (!is(kIsPartition)) return object("inherits from the table, so a key may be in both");
  if (family.At(row, kPersistence) != "p")
    object("is not logged", fmt::format("ALTER TABLE {} SET LOGGED;", table));
}

void InspectParent(const Result& family, int row, bool hides_partitions,
                   std::vector<Obstacle>& obstacles) {
  const std::string table = family.Text(row, kSql);
  // Without such an index, two partitions may hold one key.
  if (family.At(row, kKeyIndex).empty()) {
    obstacles.push_back({fmt::format("{} {}", table, kNoUniqueKey)});
  } else if (hides_partitions && family.Flag(row, kIsRoot) && !family.Flag(row, kIsFull) &&
             !family.Flag(row, kIdentityHasKey)) {
    obstacles.push_back(
        {table + " is published as a whole, with a replica identity that lacks its key",
         fmt::format("ALTER TABLE {} REPLICA IDENTITY USING INDEX {};", table,
                     family.At(row, kKeyIndex))});
  }
}

// What keeps a leaf out of Reckon's own publication.
std::optional<Obstacle> InspectPublishing(const Result& family, int row, const std::string& name) {
  const auto is = [&](FamilyColumn column) { return family.Flag(row, column); };
  const std::string table = family.Text(row, kSql);
  if (is(kIsPublished)) {
    if (is(kIsPublishedWhole)) return std::nullopt;
    return Obstacle{table + " is published only in part",
                    fmt::format("DROP PUBLICATION {};", name)};
  }
  if (is(kIsOwner) && (is(kHasPublication) || is(kMayPublish))) return std::nullopt;
  // The fixes of several tables are run one after the other, and only the first can create it.
  const std::string create = fmt::format(
      "DO $$BEGIN CREATE PUBLICATION {}; EXCEPTION WHEN duplicate_object THEN END$$; ", name);
  return Obstacle{fmt::format("{} is in no publication that carries it whole, and {}", table,
                              is(kIsOwner) ? "the role may not create one"
                                           : "can be published only by its owner"),
                  fmt::format("{}ALTER PUBLICATION {} ADD TABLE ONLY {};",
                              is(kHasPublication) ? "" : create, name, table)};
}

// With a carrier, Reckon's own publication plays no part.
absl::StatusOr<TableInspection> InspectFamily(Connection& connection, const std::string& name,
                                              const TableName& table, const Layout& layout,
                                              const std::optional<Carrier>& carrier) {
  ASSIGN_OR_RETURN(const Result family,
                   connection.Query(std::string(kFamilySql) + kFamilyQuery,
                                    {table.sql(), carrier ? "" : name, ArrayOf(KeyNames(layout))}));
  if (family.rows() == 0)
    return Fail(Reason::kTableMissing, "there is no table {}", Quoted(table.label()));
  TableInspection inspection{.publication = carrier ? carrier->name : name};
  std::vector<Obstacle>& obstacles = inspection.facts.obstacles;
  ASSIGN_OR_RETURN(obstacles, InspectStorage(connection, table));
  const bool hides_partitions = carrier && carrier->hides_partitions;
  Sha256 catalog;
  Sha256 files;
  std::set<std::string> subscriptions;
  for (int row = 0; row < family.rows(); ++row) {
    catalog.Add(fmt::format("{} {} {}\n", family.At(row, kId), family.At(row, kStamp),
                            family.At(row, kSubscriptions)));
    // Where a truncation in the stream need not be what made new files, they mean a rebuild.
    (carrier && carrier->may_miss_new_files ? catalog : files).Add(family.At(row, kFile)).Add(" ");
    const bool is_leaf = family.At(row, kKind) != "p";
    if (hides_partitions ? family.Flag(row, kIsRoot) : is_leaf)
      inspection.relations.push_back(static_cast<uint32_t>(family.Number(row, kId)));
    if (!is_leaf) {
      InspectParent(family, row, hides_partitions, obstacles);
      continue;
    }
    const size_t known = obstacles.size();
    InspectLeaf(family, row, connection.server_version(), inspection);
    if (!carrier && obstacles.size() == known && family.At(row, kKind) == "r") {
      if (auto obstacle = InspectPublishing(family, row, name)) obstacles.push_back(*obstacle);
    }
    if (!family.IsNull(row, kSubscriptions)) subscriptions.insert(family.Text(row, kSubscriptions));
  }
  if (family.Flag(0, kHasCustomParts)) {
    ASSIGN_OR_RETURN(const Result types,
                     connection.Query(fmt::format(kTypesQuery, kTypePartsSql), {table.sql()}));
    catalog.Add(types.At(0, 0));
  }
  if (carrier) catalog.Add(carrier->stamp);
  if (subscriptions.size() == 1 && subscriptions.begin()->find(' ') == std::string::npos)
    inspection.origin = "pg_" + *subscriptions.begin();
  inspection.facts.is_replica = !subscriptions.empty();
  inspection.facts.catalog = Hex(BytesOf(catalog.Finish()).substr(0, 16));
  inspection.facts.files = Hex(BytesOf(files.Finish()).substr(0, 16));
  return inspection;
}

}  // namespace

std::vector<std::string> KeyNames(const Layout& layout) {
  std::vector<std::string> key;
  for (size_t i = 0; i < layout.key_width(); ++i)
    key.push_back(layout.table().columns[layout.read_order()[i]].name);
  return key;
}

Obstacle CannotPublish(const std::string& name) {
  return {"no publication carries the tables, and the role may not create a publication",
          fmt::format("CREATE PUBLICATION {};", name)};
}

absl::StatusOr<ServerInspection> InspectServer(Connection& connection, const std::string& name) {
  if (!DecodesReliably(connection.server_version())) {
    return ServerInspection{{{"following needs at least PostgreSQL 14.18, 15.13, 16.9 or 17.5"}}};
  }
  ASSIGN_OR_RETURN(const Result server, connection.Query(kServerQuery, {name}));
  ServerInspection inspection{.caps_slots = server.Flag(0, 8),
                              .is_standby = server.Flag(0, 2),
                              .has_publication = server.Flag(0, 9),
                              .may_publish = server.Flag(0, 5)};
  const auto require = [&](bool met, std::string problem, std::string fix) {
    if (!met) inspection.obstacles.push_back({std::move(problem), std::move(fix)});
  };
  require(!inspection.is_standby, "it is a standby, whose damage only a real read finds", "");
  require(server.Flag(0, 3), "wal_level is not logical",
          "ALTER SYSTEM SET wal_level = logical; -- and restart");
  require(server.Flag(0, 4), "the role may not replicate",
          fmt::format("ALTER ROLE {} REPLICATION;", server.At(0, 0)));
  if (!inspection.may_publish && !server.Flag(0, 10))
    inspection.obstacles.push_back(CannotPublish(name));
  require(server.Flag(0, 6), "every replication slot is taken; raise max_replication_slots", "");
  require(!server.Flag(0, 7),
          "synchronous_standby_names would let commits wait for Reckon; list the standbys by name",
          "");
  return inspection;
}

absl::StatusOr<TableInspection> InspectTable(Connection& connection, const std::string& name,
                                             const TableName& table, const Layout& layout,
                                             const std::string& publication) {
  std::optional<Carrier> carrier;
  if (publication != name) {
    ASSIGN_OR_RETURN(carrier, FindCarrier(connection, table, name, publication));
  }
  if (carrier && (!publication.empty() || carrier->hides_partitions))
    return InspectFamily(connection, name, table, layout, carrier);
  ASSIGN_OR_RETURN(TableInspection own,
                   InspectFamily(connection, name, table, layout, std::nullopt));
  // A table stays in Reckon's own publication once it is there, since moving it means a scan.
  if (!carrier || std::ranges::any_of(own.leaves, &Leaf::published)) return own;
  return InspectFamily(connection, name, table, layout, carrier);
}

absl::StatusOr<std::vector<uint32_t>> ListParents(Connection& connection, const TableName& table) {
  constexpr const char* kParentsQuery = R"(
    SELECT oid FROM pg_catalog.pg_class WHERE relkind = 'p' AND oid IN (
      SELECT oid FROM family UNION
      SELECT relid::pg_catalog.oid FROM pg_catalog.pg_partition_ancestors(pg_catalog.to_regclass($1))))";
  ASSIGN_OR_RETURN(const Result found,
                   connection.Query(std::string(kFamilySql) + kParentsQuery, {table.sql()}));
  std::vector<uint32_t> parents;
  for (int row = 0; row < found.rows(); ++row)
    parents.push_back(static_cast<uint32_t>(found.Number(row, 0)));
  return parents;
}

std::vector<Obstacle> InspectKey(const Table& table, const Layout& layout) {
  for (const size_t place : std::span(layout.read_order()).first(layout.key_width())) {
    if (!table.columns[place].is_computed && !table.columns[place].is_generated) continue;
    return {{fmt::format("its key's column {} is generated, or of a type that is compared as text",
                         Quoted(layout.table().columns[place].name))}};
  }
  return {};
}

}  // namespace reckon::postgres
