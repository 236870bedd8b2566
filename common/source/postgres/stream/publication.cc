#include "common/source/postgres/stream/publication.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/own_publications.h"

namespace reckon::postgres {
namespace {

// Reckon's own commits wait for no standby, and soon give way to a vacuum or to DDL.
constexpr const char* kAllowWrites =
    "SET TRANSACTION READ WRITE; SET LOCAL synchronous_commit = local; SET LOCAL lock_timeout = "
    "'3s'";

constexpr const char* kSlotQuery = R"(
  SELECT wal_status = 'lost' OR restart_lsn IS NULL, active, confirmed_flush_lsn,
         CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
              ELSE pg_catalog.pg_current_wal_insert_lsn() END - restart_lsn, temporary
  FROM pg_catalog.pg_replication_slots WHERE slot_name = $1)";

constexpr const char* kMembersQuery = R"(
  SELECT c.oid, pg_catalog.format('%I.%I', n.nspname, c.relname), p.pubname
  FROM pg_catalog.pg_publication p JOIN pg_catalog.pg_publication_rel r ON r.prpubid = p.oid
       JOIN pg_catalog.pg_class c ON c.oid = r.prrelid
       JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE p.pubname ~ $1)";

// Narrows kMembersQuery to the tables with no replica identity and, from version 18 on, to those
// with a generated column in it.
constexpr const char* kBlockedCondition = R"(
  AND (SELECT identity IS NULL OR (pg_catalog.current_setting('server_version_num')::int >= 180000 AND EXISTS (
                SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attgenerated <> '' AND
                (c.relreplident = 'f' OR attnum = ANY (identity))))
       FROM (SELECT CASE c.relreplident WHEN 'f' THEN '{}'::int2[] ELSE (
               SELECT indkey::int2[] FROM pg_catalog.pg_index
               WHERE indrelid = c.oid AND indisvalid AND indimmediate AND
                     CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END
               LIMIT 1) END) columns(identity)))";

constexpr const char* kOrphansQuery = R"(
  SELECT pubname FROM pg_catalog.pg_publication p
  WHERE (pubname = $1 OR {}) AND {} AND pg_catalog.pg_has_role(pubowner, 'USAGE')
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_replication_slots
                    WHERE slot_name = pubname AND NOT ($2 AND temporary AND slot_name = $1)))";

constexpr const char* kOursQuery = R"(
  SELECT true, slot_name, active FROM pg_catalog.pg_replication_slots
  WHERE slot_name ~ $1 AND database = pg_catalog.current_database()
  UNION ALL SELECT false, pubname, false FROM pg_catalog.pg_publication WHERE pubname ~ $1)";

absl::Status Commit(Connection& connection, const std::string& sql) {
  return connection.Query(sql + "; COMMIT AND CHAIN").status();
}

// Matches this name, or with none, all of Reckon's.
std::string PatternFor(const std::string& name) {
  return name.empty() ? kOwnNamePattern : "^" + name + "$";
}

absl::StatusOr<std::vector<PublishedTable>> ListMembers(Connection& connection,
                                                        const std::string& name,
                                                        const char* condition) {
  ASSIGN_OR_RETURN(const Result members,
                   connection.Query(std::string(kMembersQuery) + condition, {PatternFor(name)}));
  std::vector<PublishedTable> tables;
  for (int row = 0; row < members.rows(); ++row) {
    tables.push_back({members.Text(row, 2),
                      {static_cast<uint32_t>(members.Number(row, 0)), members.Text(row, 1), true}});
  }
  return tables;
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
  return Slot{slot.Flag(0, 0), slot.Flag(0, 1), ParseOffset(slot.At(0, 2)), slot.Number(0, 3),
              slot.Flag(0, 4)};
}

absl::Status DropSlot(Connection& connection, const std::string& name) {
  return connection
      .Query(
          "SELECT pg_catalog.pg_drop_replication_slot(slot_name) FROM "
          "pg_catalog.pg_replication_slots WHERE slot_name = $1",
          {name})
      .status();
}

absl::StatusOr<std::vector<PublishedTable>> ListBlockedTables(Connection& connection) {
  return ListMembers(connection, /*name=*/"", kBlockedCondition);
}

absl::StatusOr<std::vector<std::string>> ListOrphans(Connection& connection,
                                                     const std::string& name, bool is_leaving) {
  ASSIGN_OR_RETURN(const Result found,
                   connection.Query(fmt::format(kOrphansQuery, MadeByReckonSql(), kCanBeRemadeSql),
                                    {name, is_leaving ? "t" : "f"}));
  std::vector<std::string> orphans;
  for (int row = 0; row < found.rows(); ++row) orphans.push_back(found.Text(row, 0));
  return orphans;
}

absl::Status DropPublication(Connection& connection, const std::string& name) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  return Commit(connection, "DROP PUBLICATION IF EXISTS " + name);
}

absl::Status EnsurePublication(Connection& connection, const std::string& name) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  ASSIGN_OR_RETURN(
      const Result found,
      connection.Query("SELECT FROM pg_catalog.pg_publication WHERE pubname = $1", {name}));
  if (found.rows() > 0) return absl::OkStatus();
  RETURN_IF_ERROR(DropSlot(connection, name));
  return Commit(connection,
                fmt::format("CREATE PUBLICATION {0}; COMMENT ON PUBLICATION {0} IS '{1}'", name,
                            kOwnComment));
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
                             absl::FunctionRef<std::set<uint32_t>()> list_needed) {
  RETURN_IF_ERROR(connection.Query(kAllowWrites).status());
  ASSIGN_OR_RETURN(const std::vector<PublishedTable> members, ListMembers(connection, name, ""));
  const std::set<uint32_t> needed = list_needed();
  std::vector<Leaf> surplus;
  for (const PublishedTable& member : members) {
    if (!needed.contains(member.leaf.id)) surplus.push_back(member.leaf);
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
  ASSIGN_OR_RETURN(const Result ours, connection.Query(kOursQuery, {PatternFor(name)}));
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
