#include "common/source/postgres/definitions/scoped_queries.h"

#include <set>

namespace reckon::postgres {
namespace {

// - `spaces` has the schemas whose other objects are covered, and none unless the scope is whole.
// - `homes` tells several named schemas apart, since their objects go by bare names. It counts
// them,
//   as the other side may have other names for them.
// - `foreign_objects` has what an extension owns, and what is an inner part of another object.
// - `tables` has the scope's tables and their partitions, under the table's label. A partition has
//   a `prefix` for the names of its own indexes and the like.
// - `relations` adds the views and foreign tables, which have no label.
constexpr const char* kScope = R"(
WITH RECURSIVE spaces AS (
  SELECT oid FROM pg_catalog.pg_namespace
  WHERE $4::bool AND nspname <> 'information_schema' AND nspname !~ '^pg_'
    AND ($5::text[] = '{}' OR nspname = ANY ($5::text[]))),
homes(space, home) AS (
  SELECT oid, 'IN SCHEMA NUMBER ' || pg_catalog.array_position($5::text[], nspname::text COLLATE "default")
  FROM pg_catalog.pg_namespace WHERE pg_catalog.cardinality($5::text[]) > 1),
foreign_objects AS (
  SELECT classid, objid FROM pg_catalog.pg_depend WHERE deptype IN ('e', 'i') AND objsubid = 0),
tables(oid, root, label, prefix) AS (
  SELECT c.oid, c.oid, t.label, ''::text COLLATE "C"
  FROM ROWS FROM (pg_catalog.unnest($1::text[]), pg_catalog.unnest($2::text[]),
                  pg_catalog.unnest($3::text[])) t(schema, name, label)
  JOIN pg_catalog.pg_namespace n ON n.nspname = t.schema::name
  JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relname = t.name::name
  UNION ALL
  SELECT c.oid, root, label, (c.oid::regclass::text || '.') COLLATE "C"
  FROM tables t JOIN pg_catalog.pg_inherits ON inhparent = t.oid
  JOIN pg_catalog.pg_class c ON c.oid = inhrelid AND c.relispartition),
relations AS (
  SELECT * FROM tables
  UNION ALL
  SELECT oid, oid, '', oid::regclass::text || '.' FROM pg_catalog.pg_class
  WHERE relkind IN ('v', 'm', 'f') AND relnamespace IN (TABLE spaces) AND NOT relispartition
    AND oid NOT IN (SELECT oid FROM tables) AND (tableoid, oid) NOT IN (TABLE foreign_objects))
)";

constexpr const char* kSettings = R"(
SELECT pg_catalog.set_config('search_path', pg_catalog.array_to_string(ARRAY(
         SELECT pg_catalog.quote_ident(name) FROM pg_catalog.unnest($1::text[]) name), ','), true),
       pg_catalog.set_config('quote_all_identifiers', 'off', true),
       pg_catalog.set_config('standard_conforming_strings', 'on', true))";

}  // namespace

ScopedQueries::ScopedQueries(Sessions& sessions, const CatalogScope& scope,
                             const std::stop_token& stop)
    : sessions_(sessions), scope_(scope), stop_(stop) {
  std::vector<std::string> schemas;
  std::vector<std::string> names;
  std::vector<std::string> labels;
  std::set<std::string> on_path;
  for (const TableName& table : scope.tables) {
    schemas.push_back(table.schema);
    names.push_back(table.name);
    labels.push_back(table.label());
    if (table.on_default_path) on_path.insert(table.schema);
  }
  parameters_ = {ArrayOf(schemas), ArrayOf(names), ArrayOf(labels), scope.is_whole ? "t" : "f",
                 ArrayOf(scope.schemas)};
  home_schemas_ =
      ArrayOf(scope.schemas.empty() ? std::vector(on_path.begin(), on_path.end()) : scope.schemas);
}

absl::Status ScopedQueries::Enter(Connection& connection) const {
  return connection.Query(kSettings, {home_schemas_}).status();
}

absl::StatusOr<Result> ScopedQueries::Query(std::string_view select) {
  return Run([&](Connection& connection) {
    return connection.Query(kScope + std::string(select), parameters_);
  });
}

}  // namespace reckon::postgres
