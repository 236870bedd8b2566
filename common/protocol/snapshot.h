#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/sha256.h"
#include "common/base/status.h"
#include "common/row/element.h"
#include "common/sketch/iblt.h"
#include "common/sketch/merkle_tree.h"
#include "common/sketch/prefix.h"

namespace reckon {

// Says that a snapshot is exactly the table at one offset of a log, but for a few tokens. Only an
// engine whose replicas share its offsets can say so.
struct Exactness {
  uint64_t offset = 0;
  std::vector<Token> inexact_tokens;
};

// For the rows of a replica that were last written on the replica itself, and not by replication:
// the commit time in Unix microseconds, by token.
using LocalWriteTimes = std::map<Token, int64_t>;
// A table remembers the latest of these. They are stored and sent in about 16 bytes each.
inline constexpr size_t kMaxLocalWrites = 10'000;

// The moment that a snapshot reflects.
struct Boundary {
  // Every write committed before this time is included.
  absl::Time as_of;
  // The database's own name for that moment, where it has one.
  std::string position;
  uint64_t generation = 0;
  // The producer's name for that moment, in a pushed table.
  std::optional<uint64_t> watermark;
  // Only a followed table has these two.
  std::optional<Exactness> exactness;
  std::shared_ptr<const LocalWriteTimes> local_writes;
};

// When a bucket last changed.
struct BucketStamp {
  uint64_t generation = 0;
  absl::Time completed;
};

// Takes the next entries, whose strings last until it returns. A failure stops the reading.
using EntryVisitor = absl::FunctionRef<absl::Status(std::span<const Entry>)>;

// The first cells of the IBLT over all elements. Null where they are not kept.
using KeptCells = std::shared_ptr<const std::vector<Cell>>;

// One table's index and summaries at one moment. It never changes, and is thread-safe.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  virtual const Boundary& boundary() const = 0;
  // Counts every copy in a table with no key.
  virtual uint64_t rows() const = 0;
  virtual const MerkleTree& tree() const = 0;
  virtual KeptCells kept_cells() const { return nullptr; }

  virtual BucketStamp StampOf(uint32_t bucket) const;

  // Visits the entries of the range in the order of their elements.
  virtual absl::Status Read(TokenRange range, EntryVisitor visit) const = 0;
  // The same, for the entries under each of these ascending tokens.
  virtual absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const = 0;
  // SHA-256 of the bucket's elements in order.
  virtual absl::StatusOr<Hash256> StrongHash(uint32_t bucket) const;

  // Says that it is still needed.
  virtual void Renew() const {}

  // Says that a comparison did not add up. Stored state then checks itself.
  virtual void Doubt() const {}
};

}  // namespace reckon
