#include "common/source/postgres/definitions/readers.h"

namespace reckon::postgres {
namespace {

// Takes an array of column numbers and a relation, and gives the names for SplitNames().
std::string NamesOf(std::string_view numbers, std::string_view relation) {
  return fmt::format(R"(pg_catalog.array_to_string(ARRAY(
    SELECT attname FROM pg_catalog.unnest({}) WITH ORDINALITY u(number, place)
    JOIN pg_catalog.pg_attribute ON attrelid = {} AND attnum = number ORDER BY place), E'\001'))",
                     numbers, relation);
}

// What a partition inherits is left out: its table's stands for it, and versions name it
// differently. A foreign key whose triggers are off, as after a bulk load, checks nothing.
constexpr const char* kConstraintsQuery = R"(,
families(oid, root) AS (
  SELECT oid, oid FROM pg_catalog.pg_constraint WHERE contype = 'f' AND conparentid = 0
  UNION ALL
  SELECT k.oid, root FROM families f JOIN pg_catalog.pg_constraint k ON conparentid = f.oid),
switched_off AS (
  SELECT root FROM families f JOIN pg_catalog.pg_trigger ON tgconstraint = f.oid
  WHERE tgenabled IN ('D', 'R'))
SELECT 'constraint', prefix || conname, label, pg_catalog.concat_ws(' ',
    'ON ' || nullif(pg_catalog.rtrim(prefix, '.'), ''), pg_catalog.pg_get_constraintdef(k.oid),
    CASE WHEN contype <> 'f' AND NOT indisvalid THEN 'INVALID' END,
    CASE WHEN k.oid IN (TABLE switched_off) THEN 'WITH ITS TRIGGERS DISABLED' END),
  conname ~ '_(pkey|key|fkey|check|excl)[0-9]*$', CASE WHEN prefix = '' THEN contype END,
  convalidated AND (contype = 'f' OR indisvalid) AND k.oid NOT IN (TABLE switched_off), {},
  (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = p.relnamespace), p.relname,
  {}, confupdtype, confdeltype
FROM relations r JOIN pg_catalog.pg_constraint k ON conrelid = r.oid
LEFT JOIN pg_catalog.pg_index ON indexrelid = conindid
LEFT JOIN pg_catalog.pg_class p ON p.oid = confrelid
WHERE contype NOT IN ('n', 't') AND (r.oid = root OR coninhcount = 0)
  AND (conparentid = 0 OR conparentid NOT IN (SELECT oid FROM pg_catalog.pg_constraint
                                              WHERE conrelid IN (SELECT oid FROM relations))))";

// The server's text names the index and its table before USING.
constexpr const char* kIndexesQuery = R"(
SELECT 'index', prefix || c.relname, label, pg_catalog.concat_ws(' ',
    'ON ' || nullif(pg_catalog.rtrim(prefix, '.'), ''), CASE WHEN indisunique THEN 'UNIQUE' END,
    pg_catalog.substring(pg_catalog.pg_get_indexdef(c.oid), '^(?:[^"]|"[^"]*")*? (USING .*)$'),
    CASE WHEN NOT indisvalid THEN 'INVALID' END),
  c.relname ~ '_idx[0-9]*$',
  CASE WHEN prefix = '' AND indisunique AND indpred IS NULL AND indexprs IS NULL THEN 'u' END,
  indisvalid, {}
FROM relations r JOIN pg_catalog.pg_index ON indrelid = r.oid
JOIN pg_catalog.pg_class c ON c.oid = indexrelid
WHERE (r.oid = root OR NOT c.relispartition) AND c.oid NOT IN (
  SELECT conindid FROM pg_catalog.pg_constraint WHERE contype IN ('p', 'u', 'x')))";

std::string ActionOf(std::string_view code) {
  if (code == "c") return "CASCADE";
  if (code == "n") return "SET NULL";
  return code == "d" ? "SET DEFAULT" : "";
}

void AddRow(const Result& rows, int row, const CatalogScope& scope, v1::Catalog& catalog) {
  v1::Definition& definition = AddPrinted(rows, row, catalog);
  definition.set_has_generated_name(rows.Flag(row, 4));
  const std::string_view type = rows.At(row, 5);
  const std::vector<std::string> columns = SplitNames(rows.At(row, 7));
  if (type == "p" || type == "u") {
    v1::KeyMeaning& key = *definition.mutable_key();
    key.mutable_columns()->Add(columns.begin(), columns.end());
    key.set_is_primary(type == "p");
    key.set_is_valid(rows.Flag(row, 6));
  }
  if (type != "f") return;
  v1::ReferenceMeaning& reference = *definition.mutable_reference();
  reference.mutable_columns()->Add(columns.begin(), columns.end());
  reference.set_parent(scope.LabelOf(rows.At(row, 8), rows.At(row, 9)));
  for (const std::string& column : SplitNames(rows.At(row, 10)))
    reference.add_parent_columns(column);
  reference.set_on_update(ActionOf(rows.At(row, 11)));
  reference.set_on_delete(ActionOf(rows.At(row, 12)));
  reference.set_is_valid(rows.Flag(row, 6));
}

}  // namespace

absl::Status ReadConstraints(ScopedQueries& queries, v1::Catalog& catalog) {
  for (const std::string& query :
       {fmt::format(kConstraintsQuery, NamesOf("conkey", "conrelid"),
                    NamesOf("confkey", "confrelid")),
        fmt::format(kIndexesQuery, NamesOf("(indkey::int2[])[0:indnkeyatts - 1]", "indrelid"))}) {
    ASSIGN_OR_RETURN(const Result rows, queries.Query(query));
    for (int row = 0; row < rows.rows(); ++row) AddRow(rows, row, queries.scope(), catalog);
  }
  return absl::OkStatus();
}

}  // namespace reckon::postgres
