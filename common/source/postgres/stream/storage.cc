#include "common/source/postgres/stream/storage.h"

#include <fmt/format.h>

#include <array>

#include "common/source/postgres/position.h"

namespace reckon::postgres {
namespace {

// An extension that keeps a table's rows elsewhere, and lists such tables in a catalog of its own.
struct Extension {
  const char* catalog_schema;
  const char* catalog;
  // Holds for the catalog's row `x` if that lists table `c` of schema `n`.
  const char* lists;
  const char* problem;
};

constexpr auto kExtensions = std::to_array<Extension>({
    {"pg_catalog", "pg_dist_partition", "x.logicalrelid = c.oid",
     "is distributed by Citus, and this server's stream lacks the changes of its shards"},
    {"_timescaledb_catalog", "hypertable", "x.schema_name = n.nspname AND x.table_name = c.relname",
     "is a TimescaleDB hypertable, whose chunks come, go and are compressed outside of the stream"},
});

constexpr const char* kMembersSql = R"(
  SELECT pg_catalog.format('%I.%I', n.nspname, c.relname), {}
  FROM family JOIN pg_catalog.pg_class c USING (oid)
       JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace {} ORDER BY c.oid)";

// A column for each extension, which says whether its catalog exists.
std::string PresenceSql() {
  std::vector<std::string> columns;
  for (const Extension& extension : kExtensions) {
    columns.push_back(fmt::format(
        "EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = '{}' AND relnamespace = "
        "pg_catalog.to_regnamespace('{}'))",
        extension.catalog, extension.catalog_schema));
  }
  return fmt::format("{}", fmt::join(columns, ", "));
}

// The kind and the access method, and then PresenceSql().
std::string OverviewQuery() {
  const std::string columns =
      "c.relkind, (SELECT amname FROM pg_catalog.pg_am WHERE oid = c.relam), " + PresenceSql();
  return kFamilySql + fmt::format(kMembersSql, columns, "");
}

std::string ListedQuery(const Extension& extension) {
  return kFamilySql + fmt::format(kMembersSql, "true",
                                  fmt::format("JOIN {}.{} x ON {}", extension.catalog_schema,
                                              extension.catalog, extension.lists));
}

}  // namespace

absl::StatusOr<std::vector<Obstacle>> InspectStorage(Connection& connection,
                                                     const TableName& table) {
  constexpr int kFirstExtensionColumn = 3;
  std::vector<Obstacle> obstacles;
  const auto object = [&](const Result& members, int row, std::string_view problem) {
    obstacles.push_back({fmt::format("{} {}", members.At(row, 0), problem)});
  };
  ASSIGN_OR_RETURN(const Result members, connection.Query(OverviewQuery(), {table.sql()}));
  for (int i = 0; members.rows() > 0 && i < std::ssize(kExtensions); ++i) {
    if (!members.Flag(0, kFirstExtensionColumn + i)) continue;
    ASSIGN_OR_RETURN(const Result listed,
                     connection.Query(ListedQuery(kExtensions[i]), {table.sql()}));
    if (listed.rows() > 0) object(listed, 0, kExtensions[i].problem);
  }
  for (int row = 0; row < members.rows(); ++row) {
    if (members.At(row, 1) == "f")
      object(members, row, "is a foreign table, whose changes are not in this server's log");
    if (members.At(row, 1) == "r" && members.At(row, 2) != "heap") {
      object(members, row,
             fmt::format("has the access method {}, whose changes may not be in the stream",
                         members.At(row, 2)));
    }
  }
  return obstacles;
}

absl::StatusOr<std::string> ReadStorageStamp(Connection& connection) {
  ASSIGN_OR_RETURN(const Result present, connection.Query("SELECT " + PresenceSql()));
  std::string stamp;
  for (int i = 0; i < std::ssize(kExtensions); ++i) {
    if (!present.Flag(0, i)) continue;
    ASSIGN_OR_RETURN(
        const Result rows,
        connection.Query(fmt::format("SELECT ARRAY(SELECT x::text FROM {}.{} x ORDER BY 1)",
                                     kExtensions[i].catalog_schema, kExtensions[i].catalog)));
    stamp += rows.At(0, 0);
  }
  return stamp;
}

}  // namespace reckon::postgres
