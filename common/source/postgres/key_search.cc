#include "common/source/postgres/key_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "common/base/text.h"
#include "common/source/part_reader.h"
#include "common/source/postgres/position.h"

namespace reckon::postgres {
namespace {

constexpr const char* kChildrenQuery = R"(
  SELECT relkind = 'p' FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1) AND relhassubclass)";

// Of the tables that hold rows: whether each is empty or has an index that finds a row by the
// columns in $2, and how many there are. Last, whether those columns tell a row's partition.
constexpr const char* kIndexesQuery = R"(
  SELECT pg_catalog.bool_and(relkind = 'r' AND pg_catalog.pg_relation_size(c.oid) = 0 OR EXISTS (
           SELECT FROM pg_catalog.pg_index i, LATERAL (
             SELECT pg_catalog.count(*) AS wanted,
                    pg_catalog.count(*) FILTER (WHERE place < pg_catalog.cardinality($2::pg_catalog.name[])) AS in_front
             FROM pg_catalog.generate_series(0, indnkeyatts - 1) place
             JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = indkey[place]
             WHERE attname = ANY ($2) AND attcollation = indcollation[place]) k
           WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL AND
             (indisunique AND wanted = indnkeyatts OR in_front = pg_catalog.cardinality($2)) AND
             (SELECT amname FROM pg_catalog.pg_am m JOIN pg_catalog.pg_class x ON x.relam = m.oid
              WHERE x.oid = indexrelid) IN ('btree', 'hash'))),
         pg_catalog.count(*),
         (SELECT partattrs::pg_catalog.int2[] <@ ARRAY(
            SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = partrelid AND attname = ANY ($2))
          FROM pg_catalog.pg_partitioned_table WHERE partrelid = pg_catalog.to_regclass($1))
  FROM family JOIN pg_catalog.pg_class c USING (oid) WHERE relkind <> 'p')";

// A column of the layout's key.
struct KeyColumn {
  std::string name;
  const ColumnAccess& access;

  // What precedes the value that it is to equal.
  std::string equals() const { return access.Compared("t." + SqlIdentifier(name), "="); }
};

// The parameters as rows `k` of texts c0, c1 and so on.
std::string KeysAsRows(size_t width) {
  std::vector<std::string> arrays;
  std::vector<std::string> aliases;
  for (size_t i = 0; i < width; ++i) {
    arrays.push_back(fmt::format("pg_catalog.unnest(${}::pg_catalog.text[])", i + 1));
    aliases.push_back(fmt::format("c{}", i));
  }
  return fmt::format("ROWS FROM ({}) k({})", fmt::join(arrays, ", "), fmt::join(aliases, ", "));
}

// The planner chooses between the index and a scan.
std::string AsJoin(const std::string& query, std::span<const KeyColumn> key) {
  std::vector<std::string> matches;
  for (size_t i = 0; i < key.size(); ++i)
    matches.push_back(fmt::format("{}k.c{}{}", key[i].equals(), i, key[i].access.Cast()));
  return fmt::format("{} AND EXISTS (SELECT FROM {} WHERE {})", query, KeysAsRows(key.size()),
                     fmt::join(matches, " AND "));
}

// One pass over the index, in its own order, which is kinder to the cache than a join's.
std::string AsList(const std::string& query, const KeyColumn& key) {
  return fmt::format("{} AND {}ANY ($1::{}[])", query, key.equals(), key.access.base_type);
}

// Runs the query once for each key. The OFFSET keeps the planner from making a join of it.
std::string KeyByKey(const std::string& query, std::span<const KeyColumn> key) {
  std::vector<std::string> values;
  std::string matches;
  for (size_t i = 0; i < key.size(); ++i) {
    values.push_back(fmt::format("k.c{0}{1} AS c{0}", i, key[i].access.Cast()));
    matches += fmt::format(" AND {}wanted.c{}", key[i].equals(), i);
  }
  return fmt::format(
      "SELECT found.* FROM (SELECT DISTINCT {} FROM {}) wanted, LATERAL ({}{} OFFSET 0) found",
      fmt::join(values, ", "), KeysAsRows(key.size()), query, matches);
}

// The planner charges each key for every partition, even where only one will be searched, and so
// prefers to read them all. Returns whether to overrule it.
absl::StatusOr<bool> GoesKeyByKey(Connection& connection, const RowRequest& request,
                                  const Table& table, std::span<const KeyColumn> key, size_t keys) {
  // A search of an index takes about as long as this many rows of a scan.
  constexpr uint64_t kRowsPerSearch = 10;
  // So few take less time to search for than the query takes to plan.
  constexpr size_t kFewKeys = 100;
  if (request.table.is_query()) return false;
  const std::string name = request.table.name.sql();
  ASSIGN_OR_RETURN(const Result parent, connection.Query(kChildrenQuery, {name}));
  if (parent.rows() == 0) return false;
  // A partitioned table's own key is indexed in each partition, and tells which has the row.
  if (parent.Flag(0, 0) && RowsStayInKeyRanges(request.layout)) return true;
  std::vector<std::string> names;
  for (const KeyColumn& column : key) names.push_back(column.name);
  ASSIGN_OR_RETURN(const Result tables, connection.Query(std::string(kFamilySql) + kIndexesQuery,
                                                         {name, ArrayOf(names)}));
  const uint64_t searches = keys * tables.Number(0, 1);
  return tables.Flag(0, 0) && (tables.Flag(0, 2) || keys <= kFewKeys ||
                               searches * kRowsPerSearch <= table.info.estimated_rows);
}

}  // namespace

absl::StatusOr<std::string> PrepareKeySearch(Connection& connection, const RowRequest& request,
                                             const Table& table, const std::string& query,
                                             size_t keys) {
  const Layout& layout = request.layout;
  std::vector<KeyColumn> key;
  for (const size_t column : std::span(layout.read_order()).first(layout.key_width())) {
    if (table.columns[column].operator_schema.empty()) return std::string();
    key.push_back({layout.table().columns[column].name, table.columns[column]});
  }
  ASSIGN_OR_RETURN(const bool goes_key_by_key, GoesKeyByKey(connection, request, table, key, keys));
  if (goes_key_by_key) {
    // It would otherwise read a small partition whole, once for each key.
    RETURN_IF_ERROR(connection.Query("SET LOCAL enable_seqscan = off").status());
    return KeyByKey(query, key);
  }
  const ColumnAccess& first = key[0].access;
  const bool fits_a_list = key.size() == 1 && RowsStayInKeyRanges(layout) && !first.format.array &&
                           !first.is_computed && !first.is_polymorphic;
  return fits_a_list ? AsList(query, key[0]) : AsJoin(query, key);
}

}  // namespace reckon::postgres
