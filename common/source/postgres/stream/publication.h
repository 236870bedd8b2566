// The slot that Reckon creates in a database that it follows, and the publication that it creates
// for the tables that no other one carries. The two share a name.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "common/row/hasher.h"
#include "common/source/postgres/stream/inspection.h"

namespace reckon::postgres {

// The same for as long as the node's name, its seed and the database are.
absl::StatusOr<std::string> NameFor(Connection& connection, const std::string& node,
                                    const Seed& seed);

struct Slot {
  // The server has dropped log that it needed.
  bool lost = false;
  bool active = false;
  uint64_t confirmed = 0;
  uint64_t retained_bytes = 0;
  bool temporary = false;
};

absl::StatusOr<std::optional<Slot>> FindSlot(Connection& connection, const std::string& name);
absl::Status DropSlot(Connection& connection, const std::string& name);

struct PublishedTable {
  std::string publication;
  Leaf leaf;
};

// The tables whose updates fail because they are in the publication of this node or of another.
absl::StatusOr<std::vector<PublishedTable>> ListBlockedTables(Connection& connection);

// The publications that have no slot and are this role's to drop: the one called `name`, and those
// that Reckon made for other nodes. One that Reckon could not make again is left out. With
// `is_leaving`, a temporary slot called `name` counts as gone.
absl::StatusOr<std::vector<std::string>> ListOrphans(Connection& connection,
                                                     const std::string& name, bool is_leaving);

// Each of the rest must be the first thing in its transaction.

// Creates the publication if it is missing. A slot cannot decode from before that, and is dropped.
absl::Status EnsurePublication(Connection& connection, const std::string& name);
absl::Status DropPublication(Connection& connection, const std::string& name);
absl::Status Publish(Connection& connection, const std::string& name, std::span<const Leaf> leaves);
absl::Status Unpublish(Connection& connection, const std::string& name,
                       std::span<const Leaf> leaves);
// Calls `list_needed` only after it has read the members. So a table that is being published
// meanwhile stays, provided that it was listed as needed before it was published.
absl::Status UnpublishAllBut(Connection& connection, const std::string& name,
                             absl::FunctionRef<std::set<uint32_t>()> list_needed);

// Makes the server flush its log past this offset now, since only flushed log is decoded.
absl::Status FlushLog(Connection& connection, uint64_t offset);

// Drops the slots and publications of this name, or with none, all that Reckon made in the
// database. Refuses if a daemon is using one. Returns a sentence on what became of each.
absl::StatusOr<std::vector<std::string>> RemoveFollowing(Connection& connection,
                                                         const std::string& name);

}  // namespace reckon::postgres
