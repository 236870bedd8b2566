// The asking end of GetRoots, by which two sides compare many tables in one round trip. It can only
// show that a table is the same. For any other, the ordinary exchange has to say what is the
// matter.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/protocol/side.h"

namespace reckon {

using TableRoot = v1::Roots::Table;

struct WantedRoot {
  std::string table;
  // As in Terms.
  std::string ignore_newer;
};

struct SideRoots {
  // One for each shard.
  std::vector<v1::Header> headers;
  // In the order asked. Each is the sum of its shards, with the boundary of the oldest, and has a
  // hash only if there is one shard. It is empty unless an ordinary exchange would accept it too.
  std::vector<TableRoot> tables;
  uint64_t metered_bytes = 0;
};

// `request` has no tables. However many are wanted, no message is larger than a frame.
absl::StatusOr<SideRoots> FetchRoots(Side& side, v1::GetRoots request,
                                     std::span<const WantedRoot> wanted);

// Fails if nothing of these two sides can be compared, as when their seeds differ.
absl::Status CheckComparable(const SideRoots& source, const SideRoots& target);

inline bool IsCurrent(const TableRoot& root) { return !root.schema_id().empty(); }
// Whether both are current, and have the same columns and rows.
bool AreSame(const TableRoot& source, const TableRoot& target);

// For the answering end. `digest` and `hash` are those of the snapshot's tree, which is not loaded.
TableRoot MakeTableRoot(const Identity& identity, const Snapshot& snapshot, const Digest& digest,
                        const Hash256& hash);

}  // namespace reckon
