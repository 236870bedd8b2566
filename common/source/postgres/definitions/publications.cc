#include "common/base/text.h"
#include "common/source/postgres/definitions/readers.h"

namespace reckon::postgres {
namespace {

// A partitioned table is carried if each of its leaves is, by itself or through an ancestor. Each
// row is a subscription with what it carries, or a publication with the tables of which it leaves
// out the same. Row filters and column lists came with version 15, hence the JSON.
constexpr const char* kQuery = R"(,
lines(leaf, leaves, label, ancestor) AS (
  SELECT oid, pg_catalog.count(*) OVER (PARTITION BY label), label, oid
  FROM tables JOIN pg_catalog.pg_class USING (oid) WHERE relkind = 'r'
  UNION ALL
  SELECT leaf, leaves, label, inhparent FROM lines JOIN pg_catalog.pg_inherits ON inhrelid = ancestor
  JOIN pg_catalog.pg_class c ON c.oid = ancestor AND relispartition),
members(route, member, terms) AS (
  SELECT srsubid, srrelid, NULL::jsonb FROM pg_catalog.pg_subscription_rel
  UNION ALL
  SELECT p.oid, c.oid, pg_catalog.to_jsonb(t)
  FROM pg_catalog.pg_publication_tables t JOIN pg_catalog.pg_publication p USING (pubname)
  JOIN pg_catalog.pg_namespace n ON nspname = schemaname
  JOIN pg_catalog.pg_class c ON relnamespace = n.oid AND relname = tablename),
carried AS (
  SELECT route, gaps, pg_catalog.string_agg(label, E'\001') AS labels FROM (
    SELECT route, label, pg_catalog.string_agg(DISTINCT gap, E'\001') AS gaps
    FROM lines JOIN members ON member = ancestor LEFT JOIN LATERAL (
      SELECT 'rows that fail a filter' WHERE terms ->> 'rowfilter' IS NOT NULL
      UNION ALL
      SELECT 'column ' || attname FROM pg_catalog.pg_attribute
      WHERE attrelid = member AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        AND NOT (terms -> 'attnames') ? attname::text) g(gap) ON true
    GROUP BY route, label, leaves HAVING pg_catalog.count(DISTINCT leaf) = leaves) c
  GROUP BY route, gaps)
SELECT 'subscription', subslotname::text, pg_catalog.array_to_string(subpublications, E'\001'), labels
FROM pg_catalog.pg_subscription LEFT JOIN carried ON route = oid
WHERE subdbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
  AND NOT pg_catalog.pg_is_in_recovery()
UNION ALL
SELECT 'publication', pubname, pg_catalog.concat_ws(E'\001',
    CASE WHEN NOT pubinsert THEN 'inserts' END, CASE WHEN NOT pubupdate THEN 'updates' END,
    CASE WHEN NOT pubdelete THEN 'deletes' END, gaps), labels
FROM pg_catalog.pg_publication LEFT JOIN carried ON route = oid
UNION ALL
SELECT 'slot', slot_name, NULL, NULL FROM pg_catalog.pg_replication_slots
WHERE database = pg_catalog.current_database()
UNION ALL
SELECT 'without rows', NULL, NULL, label
FROM (SELECT label FROM tables WHERE oid = root EXCEPT SELECT label FROM lines) t)";

}  // namespace

absl::Status ReadPublications(ScopedQueries& queries, v1::Catalog& catalog) {
  ASSIGN_OR_RETURN(const Result rows, queries.Query(kQuery));
  v1::Replication& replication = *catalog.mutable_replication();
  for (int row = 0; row < rows.rows(); ++row) {
    const std::string_view what = rows.At(row, 0);
    const std::string name = ValidUtf8(rows.At(row, 1));
    const std::vector<std::string> details = SplitNames(rows.At(row, 2));
    const std::vector<std::string> tables = SplitNames(rows.At(row, 3));
    if (what == "subscription") {
      replication.set_is_replica(true);
      v1::Replication::Subscription& subscription = *replication.add_subscriptions();
      subscription.set_slot(name);
      subscription.mutable_publications()->Add(details.begin(), details.end());
      subscription.mutable_tables()->Add(tables.begin(), tables.end());
    } else if (what == "publication") {
      v1::Replication::Publication& publication = *replication.add_publications();
      publication.set_name(name);
      publication.mutable_omitted_writes()->Add(details.begin(), details.end());
      publication.mutable_tables()->Add(tables.begin(), tables.end());
    } else if (what == "slot") {
      replication.add_slots(name);
    } else {
      replication.mutable_derived_tables()->Add(tables.begin(), tables.end());
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon::postgres
