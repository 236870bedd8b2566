// How the publications that are named after a node of Reckon are told from any other.
#pragma once

#include <fmt/format.h>

#include <string>

namespace reckon::postgres {

// The names of such publications and of their slots, as a regular expression.
inline constexpr const char* kOwnNamePattern = "^reckon_[a-z0-9_]+_[0-9a-f]{12}$";

// Tells one that Reckon made from one that an owner made for it.
inline constexpr const char* kOwnComment =
    "Made by Reckon, and dropped by it once the slot of this name is gone";

// These two are conditions on `p`, a row of pg_publication.

inline std::string MadeByReckonSql() {
  return fmt::format(
      "(p.pubname ~ '{}' AND "
      "pg_catalog.obj_description(p.oid, 'pg_publication') IS NOT DISTINCT FROM '{}')",
      kOwnNamePattern, kOwnComment);
}

// Its owner could make it again, without help from the owners of its tables.
inline constexpr const char* kCanBeRemadeSql = R"(
  (pg_catalog.has_database_privilege(p.pubowner, pg_catalog.current_database(), 'CREATE') AND NOT EXISTS (
     SELECT FROM pg_catalog.pg_publication_rel r JOIN pg_catalog.pg_class c ON c.oid = r.prrelid
     WHERE r.prpubid = p.oid AND NOT pg_catalog.pg_has_role(p.pubowner, c.relowner, 'USAGE'))))";

}  // namespace reckon::postgres
