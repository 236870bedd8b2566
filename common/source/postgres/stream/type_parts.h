#pragma once

namespace reckon::postgres {

// An array of the types that `t`, a row of pg_type, is directly made of. It may hold zeros.
// Versions before 14 have no multiranges.
inline constexpr const char* kTypePartsSql = R"(
  ARRAY[t.typbasetype, t.typelem] ||
  ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range r
        WHERE rngtypid = t.oid OR (t.typtype = 'm' AND pg_catalog.to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)) ||
  ARRAY(SELECT DISTINCT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = t.typrelid))";

}  // namespace reckon::postgres
