#include "common/source/postgres/catalog.h"

#include <optional>

#include "common/base/text.h"

namespace reckon::postgres {
namespace {

// A partition that is being detached is no longer read through its parent. Before version 14 the
// catalog has no such column, hence the JSON.
constexpr const char* kTablesQuery = R"(
SELECT n.nspname, c.relname, pg_catalog.pg_table_is_visible(c.oid),
       c.relkind IN ('r', 'p') AND (NOT c.relispartition OR EXISTS (
           SELECT FROM pg_catalog.pg_inherits i
           WHERE inhrelid = c.oid AND pg_catalog.to_jsonb(i) ->> 'inhdetachpending' = 'true')),
         c.relispartition, c.relpersistence = 'u', pg_catalog.pg_is_in_recovery()
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_')";

// The one that a column's default names, or else the one that it owns, as an identity column does.
// A default that computes something from the sequence does not give its values.
constexpr const char* kSequencesQuery = R"(
  WITH RECURSIVE bases(number, type) AS (
    SELECT attnum, atttypid FROM pg_catalog.pg_attribute WHERE attrelid = $1::pg_catalog.regclass
    UNION ALL SELECT number, typbasetype FROM bases JOIN pg_catalog.pg_type ON oid = type AND typtype = 'd'),
  named(number, oid) AS (
    SELECT adnum, seqrelid FROM pg_catalog.pg_attrdef f
    JOIN pg_catalog.pg_depend ON classid = f.tableoid AND objid = f.oid
    JOIN pg_catalog.pg_sequence ON seqrelid = refobjid WHERE adrelid = $1::pg_catalog.regclass)
  SELECT a.attname, s.seqrelid::pg_catalog.regclass, s.seqincrement, EXISTS (
    SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute k ON k.attrelid = indrelid
    WHERE indisunique AND k.attnum = ANY (indkey) AND k.attname = a.attname AND indrelid = ANY (
      a.attrelid || ARRAY(SELECT relid::oid FROM pg_catalog.pg_partition_tree(a.attrelid)))),
    CASE WHEN s.seqincrement < 0 THEN greatest(s.seqmin, -most - 1) ELSE least(s.seqmax, most) END FROM (
    SELECT refobjsubid, objid FROM pg_catalog.pg_depend
    WHERE refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = $1::pg_catalog.regclass
      AND refobjsubid NOT IN (SELECT number FROM named)
    UNION TABLE named) d(number, oid)
  JOIN pg_catalog.pg_sequence s ON s.seqrelid = d.oid
  JOIN pg_catalog.pg_attribute a ON a.attrelid = $1::pg_catalog.regclass AND a.attnum = d.number
  JOIN bases b ON b.number = d.number
  JOIN (VALUES ('int2'::regtype, 32767), ('int4', 2147483647), ('int8', NULL), ('numeric', NULL)) t(oid, most)
    ON t.oid = b.type
  WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum
    AND pg_catalog.pg_get_expr(adbin, adrelid) !~ $$^[(]*nextval[(]+'([^']|'')*'[a-z:)]*\Z$$))";

// Ties go by column names, so that two copies of a schema pick the same index. A NOT NULL that is
// NOT VALID leaves the NULLs that were there.
constexpr const char* kKeyQuery = R"(
SELECT pg_catalog.unnest(names) FROM (
  SELECT pg_catalog.array_agg(a.attname ORDER BY k.place) AS names
  FROM pg_catalog.pg_index i
  CROSS JOIN pg_catalog.unnest(i.indkey) WITH ORDINALITY AS k(number, place)
  JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number
  WHERE i.indrelid = $1::pg_catalog.regclass AND i.indisunique AND i.indisvalid
    AND i.indpred IS NULL AND i.indexprs IS NULL AND k.place <= i.indnkeyatts
  GROUP BY i.indexrelid, i.indisprimary
  HAVING pg_catalog.bool_and(a.attnotnull AND NOT EXISTS (
    SELECT FROM pg_catalog.pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND
      a.attnum = ANY (conkey) AND NOT convalidated))
  ORDER BY i.indisprimary DESC, pg_catalog.count(*), names LIMIT 1) best)";

// A view has no versions, and a grant on single columns does not cover them. The fourth
// column changes with the table's definition, whose queries take far longer to plan.
constexpr const char* kFactsQuery = R"(
  SELECT CASE relkind WHEN 'p' THEN (
           SELECT pg_catalog.sum(reltuples) FROM pg_catalog.pg_class
           WHERE reltuples > 0 AND relkind <> 'p' AND
                 oid IN (SELECT relid FROM pg_catalog.pg_partition_tree(c.oid)))
         ELSE reltuples END::pg_catalog.int8,
         (relkind = 'p' OR relam = (SELECT oid FROM pg_catalog.pg_am WHERE amname = 'heap')) AND
           pg_catalog.has_table_privilege(oid, 'SELECT'),
         pg_catalog.txid_current_snapshot(),
         oid::text || ARRAY(SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = c.oid)::text ||
                ARRAY(SELECT xmin FROM pg_catalog.pg_index WHERE indrelid = c.oid)::text,
         relpersistence = 'u' AND pg_catalog.pg_is_in_recovery(), relhassubclass
  FROM pg_catalog.pg_class c WHERE oid = $1::pg_catalog.regclass)";

// Only the heap has xmin. Foreign tables and other access methods refuse it or make it up, and so
// do those of TimescaleDB's chunks that are compressed.
constexpr const char* kPartsHaveVersionsQuery = R"(
  WITH RECURSIVE parts(oid) AS (
    SELECT $1::pg_catalog.regclass::pg_catalog.oid
    UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN parts ON inhparent = parts.oid)
  SELECT pg_catalog.bool_and((relkind = 'p' OR amname IS NOT DISTINCT FROM 'heap') AND
                             nspname <> '_timescaledb_internal')
  FROM parts JOIN pg_catalog.pg_class c USING (oid)
  JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  LEFT JOIN pg_catalog.pg_am m ON m.oid = relam)";

constexpr const char* kAccessQuery = R"(
  SELECT pg_catalog.quote_ident(current_user), pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
         NOT EXISTS (SELECT FROM pg_catalog.pg_attribute
                     WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND
                           NOT pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT')),
         pg_catalog.row_security_active(c.oid)
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = $1 AND c.relname = $2)";

Table WithColumns(Columns columns) {
  return {.info = {{std::move(columns.named)}}, .columns = std::move(columns.access)};
}

absl::StatusOr<Table> DescribeQuery(Connection& connection, const TableView& view) {
  ASSIGN_OR_RETURN(const Result empty,
                   connection.Query(fmt::format("SELECT * FROM {} LIMIT 0", view.RowsSql())));
  ASSIGN_OR_RETURN(Columns columns, ColumnsOfResult(connection, empty));
  ASSIGN_OR_RETURN(const Result mark,
                   connection.Query("SELECT pg_catalog.txid_current_snapshot()"));
  Table table = WithColumns(std::move(columns));
  table.info.write_mark = mark.Text(0, 0);
  return table;
}

}  // namespace

absl::StatusOr<std::vector<TableName>> ListTables(Connection& connection) {
  ASSIGN_OR_RETURN(const Result result, connection.Query(kTablesQuery));
  std::vector<TableName> tables;
  tables.reserve(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    tables.push_back({result.Text(row, 0), result.Text(row, 1), result.Flag(row, 2),
                      result.Flag(row, 3), result.Flag(row, 4)});
    tables.back().is_unlogged = result.Flag(row, 5);
    tables.back().is_on_standby = result.Flag(row, 6);
  }
  return tables;
}

absl::StatusOr<Table> DescribeTable(Connection& connection, const TableView& view) {
  if (view.is_query()) return DescribeQuery(connection, view);
  const TableName& name = view.name;
  ASSIGN_OR_RETURN(const Result facts, connection.QueryOften(kFactsQuery, {name.sql()}));
  if (facts.rows() == 0)
    return Fail(Reason::kTableMissing, "there is no table {}", Quoted(name.label()));
  if (facts.Flag(0, 4)) {
    return Fail(Reason::kBadInput,
                "it is unlogged, so a standby has none of its rows; leave the table out");
  }
  ASSIGN_OR_RETURN(Columns columns, ColumnsOfTable(connection, name.sql(), facts.At(0, 3)));
  Table table = WithColumns(std::move(columns));
  Schema& schema = table.info.schema;
  ASSIGN_OR_RETURN(const Result* const key,
                   connection.Recall(kKeyQuery, name.sql(), facts.At(0, 3)));
  for (int row = 0; row < key->rows(); ++row) {
    if (const std::optional<size_t> column = schema.Find(key->At(row, 0));
        column && std::ranges::count(schema.key, *column) == 0) {
      schema.key.push_back(*column);
      // A composite type has an equality only if its fields have, which an index shows.
      std::string& operators = table.columns[*column].operator_schema;
      if (operators.empty()) operators = "pg_catalog";
    }
  }
  table.info.estimated_rows = facts.Number(0, 0);
  table.has_versions = facts.Flag(0, 1);
  if (table.has_versions && facts.Flag(0, 5)) {
    ASSIGN_OR_RETURN(const Result parts, connection.Query(kPartsHaveVersionsQuery, {name.sql()}));
    table.has_versions = parts.Flag(0, 0);
  }
  table.info.write_mark = facts.Text(0, 2);
  return table;
}

absl::StatusOr<std::vector<Sequence>> ListSequences(Connection& connection, const TableName& name) {
  std::vector<Sequence> sequences;
  if (name.name.empty()) return sequences;
  ASSIGN_OR_RETURN(const Result rows, connection.QueryOften(kSequencesQuery, {name.sql()}));
  for (int row = 0; row < rows.rows(); ++row) {
    const bool descends = rows.At(row, 2).starts_with('-');
    sequences.push_back(
        {rows.Text(row, 1), rows.Text(row, 0),
         fmt::format("(SELECT last_value::numeric + is_called::int * ({}) FROM {}) s(next), "
                     "(SELECT {}({}) FROM {}) t(used) WHERE next {} used",
                     rows.At(row, 2), rows.At(row, 1), descends ? "min" : "max",
                     SqlIdentifier(rows.At(row, 0)), name.sql(), descends ? ">=" : "<="),
         rows.Flag(row, 3), rows.Text(row, 2), rows.Text(row, 4)});
  }
  return sequences;
}

absl::StatusOr<std::vector<LaggingSequence>> FindLaggingSequences(Connection& connection,
                                                                  const TableName& name) {
  std::vector<LaggingSequence> lagging;
  ASSIGN_OR_RETURN(const std::vector<Sequence> sequences, ListSequences(connection, name));
  for (const Sequence& sequence : sequences) {
    if (!sequence.is_in_unique_index) continue;
    ASSIGN_OR_RETURN(const Result found,
                     connection.Query("SELECT next, used FROM " + sequence.if_lagging));
    if (found.rows() > 0)
      lagging.push_back({sequence.name, sequence.column, found.Text(0, 0), found.Text(0, 1)});
  }
  return lagging;
}

absl::StatusOr<std::vector<Obstacle>> CheckAccess(Connection& connection, const TableName& name) {
  if (name.name.empty()) return std::vector<Obstacle>();
  ASSIGN_OR_RETURN(const Result access,
                   connection.QueryOften(kAccessQuery, {name.schema, name.name}));
  if (access.rows() == 0)
    return Fail(Reason::kTableMissing, "there is no table {}", Quoted(name.label()));
  const std::string role = access.Text(0, 0);
  std::vector<Obstacle> obstacles;
  if (!access.Flag(0, 1)) {
    obstacles.push_back(
        {"the role may not use the schema",
         fmt::format("GRANT USAGE ON SCHEMA {} TO {};", SqlIdentifier(name.schema), role)});
  }
  if (!access.Flag(0, 2)) {
    obstacles.push_back({"the role may not read every column",
                         fmt::format("GRANT SELECT ON {} TO {};", name.sql(), role)});
  }
  if (access.Flag(0, 3)) {
    obstacles.push_back({"row-level security would hide rows from the role",
                         fmt::format("ALTER ROLE {} BYPASSRLS;", role)});
  }
  return obstacles;
}

}  // namespace reckon::postgres
