// A server's place in its log and in replication, as any role can see it.
#pragma once

#include <optional>
#include <string>

#include "common/source/postgres/connection.h"
#include "common/source/table_view.h"
#include "reckon/v1/position.pb.h"

namespace reckon::postgres {

// SQL for the table named by $1, and all below it, as a list `family(oid)`.
inline constexpr const char* kFamilySql = R"(
  WITH RECURSIVE family(oid) AS (
    SELECT pg_catalog.to_regclass($1)::pg_catalog.oid
    UNION SELECT inhrelid FROM pg_catalog.pg_inherits, family WHERE inhparent = family.oid))";

// Within a transaction. Gives nothing if the server refuses the query, as a managed one may, and
// the transaction then goes on.
absl::StatusOr<std::optional<Result>> TryQuery(Connection& connection, const std::string& sql,
                                               const Connection::Parameters& parameters = {});

// Offsets are spelled like 16/B374D848. Anything else reads as zero.
uint64_t ParseOffset(std::string_view text);
std::string FormatOffset(uint64_t offset);

// As Position::offset.
absl::StatusOr<uint64_t> ReadOffset(Connection& connection);

// These two need a transaction. What the server refuses to show is left zero or empty.
absl::StatusOr<uint64_t> ReadOffsetIfShown(Connection& connection);
absl::StatusOr<v1::Position> ReadPosition(Connection& connection, const TableView& table);

// The transactions that hold a writer's lock on the table.
absl::StatusOr<std::vector<std::string>> ListWriters(Connection& connection,
                                                     const TableName& table);

}  // namespace reckon::postgres
