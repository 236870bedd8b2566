#include "common/source/postgres/stream/publication.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "common/base/text.h"
#include "common/source/postgres/position.h"

namespace reckon::postgres {
namespace {

// Reckon's own commits wait for no standby, and soon give way to a vacuum or to DDL.
constexpr const char* kAllowWrites =
    "SET TRANSACTION READ WRITE; SET LOCAL synchronous_commit = local; SET LOCAL lock_timeout = "
    "'3s'";

constexpr const char* kSlotQuery = R"(
  SELECT wal_status = 'lost' OR restart_lsn IS NULL, active, confirmed_flush_lsn,
         CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_insert_lsn() END - restart_lsn
  FROM pg_catalog.pg_replication_slots WHERE slot_name = $1)";

constexpr const char* kMembersQuery = R"(
  SELECT c.oid, pg_catalog.format('%I.%I', n.nspname, c.relname)
  FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel r ON r.prpubid = p.oid
       JOIN pg_catalog.pg_class c ON c.oid = r.prrelid
       JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE p.pubname = $1)";

constexpr const char* kOursQuery = R"(
  SELECT true, slot_name, active FROM pg_catalog.pg_replication_slots
  WHERE slot_name ~ $1 AND database = pg_catalog.current_database()
  UNION ALL SELECT false, pubname, false FROM pg_catalog.pg_publication WHERE pubname ~ $1)";

absl::Status Commit(Connection& connection, const std::string& sql) {
  return connection.Query(sql + "; COMMIT AND CHAIN").status();
}

// Adds the leaves that are not published, or drops those that are.
absl::Status Alter(Connection& connection, const std::string& name, std::span<const Leaf> leaves,
                   bool add) {
  std::vector<std::string> tables;
  for (const Leaf& leaf : leaves) {
    if (leaf.published != add) tables.push_back("ONLY " + leaf.sql);
  }
  if (tables.empty()) return absl::OkStatus();
  return Commit(connection, fmt::format("ALTER PUBLICATION {} {} TABLE {}", name,
                                        add ? "ADD" : "DROP", fmt::join(tables, ", ")));
}

}  // namespace

absl::StatusOr<std::string> NameFor(Connection& connection, const std::string& node,
                                    const Seed& seed) {
  constexpr size_t kMaxNodeBytes = 40;
  ASSIGN_OR_RETURN(const Result database, connection.Query("SELECT pg_catalog.current_database()"));
  std::string plain = node.substr(0, kMaxNodeBytes);
  for (char& c : plain) c = absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : '_';
  const Fingerprint id =
      Hasher(seed, HashAlgorithm::kSha256).FingerprintOf(node + ' ' + database.Text(0, 0));
  return fmt::format("reckon_{}_{}", plain, Hex(BytesOf(id).substr(0, 6)));
}

absl::StatusOr<std::optional<Slot>> FindSlot(Connection& connection, const std::string& name) {
  ASSIGN_OR_RETURN(const Result slot, connection.Query(kSlotQuery, {name}));
  if (slot.rows() == 0) return std::nullopt;
  return Slot{slot.Flag(0, 0), slot.Flag(0, 1), ParseOffset(slot.At(0, 2)), slot.Number(0, 3)};
}

absl::Status DropSlot(Connection& connection, const std::string& name) {
  return connection
      .Query(
          "SELECT pg_catalog.pg_drop_replication_slot(slot_name) FROM "
          "pg_catalog.pg_replication_slots WHERE slot_name = $1",
          {name})
      .status();
}

absl::Status EnsurePublication(Connection& connection, const std::string& name) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  ASSIGN_OR_RETURN(
      const Result found,
      connection.Query("SELECT FROM pg_catalog.pg_publication WHERE pubname = $1", {name}));
  if (found.rows() > 0) return absl::OkStatus();
  RETURN_IF_ERROR(DropSlot(connection, name));
  return Commit(connection, "CREATE PUBLICATION " + name);
}

absl::Status Publish(Connection& connection, const std::string& name,
                     std::span<const Leaf> leaves) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  return Alter(connection, name, leaves, /*add=*/true);
}

absl::Status Unpublish(Connection& connection, const std::string& name,
                       std::span<const Leaf> leaves) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  return Alter(connection, name, leaves, /*add=*/false);
}

absl::Status UnpublishAllBut(Connection& connection, const std::string& name,
                             const std::set<uint32_t>& kept) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  ASSIGN_OR_RETURN(const Result members, connection.Query(kMembersQuery, {name}));
  std::vector<Leaf> surplus;
  for (int row = 0; row < members.rows(); ++row) {
    const auto id = static_cast<uint32_t>(members.Number(row, 0));
    if (!kept.contains(id)) surplus.push_back({id, members.Text(row, 1), true});
  }
  return Alter(connection, name, surplus, /*add=*/false);
}

absl::Status FlushLog(Connection& connection, uint64_t offset) {
  // A commit is flushed only if its transaction wrote something. A large object that comes and goes
  // is the least write that touches no user's table, and that no other slot's consumer sees.
  return Commit(connection, fmt::format("{}; SELECT pg_catalog.lo_unlink(pg_catalog.lo_create(0)) "
                                        "WHERE pg_catalog.pg_current_wal_flush_lsn() < '{}'",
                                        kAllowWrites, FormatOffset(offset)));
}

absl::StatusOr<std::vector<std::string>> RemoveFollowing(Connection& connection,
                                                         const std::string& name) {
  // A standby has slots of its own, but its publications are its primary's.
  if (!connection.is_standby()) RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  ASSIGN_OR_RETURN(
      const Result ours,
      connection.Query(kOursQuery,
                       {"^" + (name.empty() ? "reckon_[a-z0-9_]+_[0-9a-f]{12}" : name) + "$"}));
  for (int row = 0; row < ours.rows(); ++row) {
    if (ours.Flag(row, 2))
      return Fail(Reason::kBusy, "a daemon is using slot {}; stop it, or turn `follow` off, first",
                  ours.At(row, 1));
  }
  std::vector<std::string> lines;
  for (int row = 0; row < ours.rows(); ++row) {
    const std::string object = ours.Text(row, 1);
    if (ours.Flag(row, 0)) {
      RETURN_IF_ERROR(DropSlot(connection, object));
      lines.push_back(fmt::format("Dropped slot {}.", object));
    } else if (connection.is_standby()) {
      lines.push_back(fmt::format(
          "Left publication {}: this server is a standby, so run unfollow on its primary.",
          object));
    } else {
      RETURN_IF_ERROR(Commit(connection, "DROP PUBLICATION " + object));
      lines.push_back(fmt::format("Dropped publication {}.", object));
    }
  }
  return lines;
}

}  // namespace reckon::postgres
