// Large objects are data that logical replication does not carry, so their contents are compared.
#include "common/base/units.h"
#include "common/source/postgres/definitions/readers.h"

namespace reckon::postgres {
namespace {

constexpr const char* kKind = "large_object";
// A catalog is held in memory, at some 300 bytes for each.
constexpr int kMaxObjects = 500'000;
constexpr int kObjectsPerTransaction = 200;

// The server digests each object, a megabyte at a time.
constexpr const char* kQuery = R"(
SELECT oid, CASE WHEN is_readable THEN (
    WITH RECURSIVE parts(done, digest, has_more) AS (
      SELECT 0::int8, ''::bytea, true
      UNION ALL
      SELECT done + pg_catalog.length(part), pg_catalog.sha256(digest || part),
             pg_catalog.length(part) = 1048576
      FROM (SELECT * FROM parts WHERE has_more OFFSET 0) p, pg_catalog.lo_get(m.oid, done, 1048576) part)
    SELECT pg_catalog.format('%s bytes, digest %s', done, pg_catalog.encode(digest, 'hex'))
    FROM parts WHERE NOT has_more) END,
  pg_catalog.quote_ident(current_user)
FROM (
  SELECT oid, pg_catalog.current_setting('lo_compat_privileges')::bool OR
    (SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = current_user) OR EXISTS (
      SELECT FROM pg_catalog.aclexplode(coalesce(lomacl, pg_catalog.acldefault('L', lomowner)))
      WHERE privilege_type = 'SELECT' AND (grantee = 0 OR pg_catalog.pg_has_role(grantee, 'USAGE')))
  FROM pg_catalog.pg_largeobject_metadata WHERE oid > $1::oid ORDER BY oid LIMIT $2::int) m(oid, is_readable)
ORDER BY oid)";

void AddRow(const Result& rows, int row, v1::Catalog& catalog) {
  v1::Definition& definition =
      AddDefinition({kKind, rows.At(row, 0), ""}, rows.At(row, 1), rows.Text(row, 1), catalog);
  if (!rows.IsNull(row, 1)) return;
  definition.set_text("a large object");
  definition.set_obstacle(
      fmt::format("the role may not read some large objects; for each, run GRANT SELECT ON LARGE "
                  "OBJECT … TO {}",
                  rows.At(row, 2)));
}

}  // namespace

absl::Status ReadLargeObjects(ScopedQueries& queries, v1::Catalog& catalog) {
  if (!queries.scope().is_whole) return absl::OkStatus();
  if (!queries.scope().schemas.empty()) {
    catalog.add_left_out("extensions and large objects");
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Result beyond, queries.Run([](Connection& connection) {
    return connection.Query(fmt::format(
        "SELECT FROM pg_catalog.pg_largeobject_metadata OFFSET {} LIMIT 1", kMaxObjects));
  }));
  if (beyond.rows() > 0) {
    AddHidden(kKind, "",
              fmt::format("there are more than {} large objects; --schema leaves them out",
                          FormatCount(kMaxObjects)),
              catalog);
    return absl::OkStatus();
  }
  for (std::string after = "0";;) {
    ASSIGN_OR_RETURN(const Result rows, queries.Run([&](Connection& connection) {
      return connection.Query(kQuery, {after, std::to_string(kObjectsPerTransaction)});
    }));
    for (int row = 0; row < rows.rows(); ++row) AddRow(rows, row, catalog);
    if (rows.rows() < kObjectsPerTransaction) return absl::OkStatus();
    after = rows.Text(rows.rows() - 1, 0);
  }
}

}  // namespace reckon::postgres
