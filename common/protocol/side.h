#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/status.h"
#include "common/protocol/replica.h"
#include "common/protocol/shard.h"
#include "common/sketch/estimator.h"

namespace reckon {

// A side's state as a whole.
struct Root {
  // Shards' hashes do not add, so only a side of one shard has this.
  std::optional<Hash256> hash;
  Digest digest;
  int tree_depth = MerkleTree::kMaxDepth;
  uint64_t rows = 0;
  // Of the oldest shard.
  v1::Boundary boundary;
  uint32_t kept_cells = kMaxCells;
  // Meaningful if cells are kept.
  CellCounts counts;
  // Only a side of one shard has this. Its tokens ascend.
  std::optional<Exactness> exactness;
};

struct Bucket {
  Digest digest;
  // If asked for, and the side has one shard.
  std::optional<Hash256> strong_hash;
};

struct KeyedElement {
  Element element;
  std::string key;
  std::string stored_key;
  uint64_t copies = 0;
};

// One copy of a table, as the exchange sees it: the sum of one or more disjoint shards, each behind
// a channel. After Ask(), call the Read function for that kind of request, once for each record of
// the answer, and then EndAnswer(). No answer is trusted. Not thread-safe.
class Side {
 public:
  using ProgressVisitor = absl::FunctionRef<void(uint64_t rows, uint64_t estimated_rows)>;

  Side(std::string name, std::unique_ptr<Channel> channel);
  explicit Side(std::vector<Shard> shards) : shards_(std::move(shards)) {}

  absl::Status Ask(const v1::ExchangeRequest& request);
  // Asks for the rows as they are now, in as many GetRows as that takes.
  absl::Status AskForRows(std::span<const WantedRow> wanted, absl::Duration writer_wait);
  absl::Status EndAnswer();

  // These two read the answer to Open. Shards whose headers differ are refused, and so are two
  // that hold the same rows.
  absl::StatusOr<v1::Header> ReadHeader();
  absl::StatusOr<Root> ReadRoot(ProgressVisitor on_progress);

  // A Digest or CellCounts.
  template <Packable T>
  absl::StatusOr<T> ReadSum() {
    T sum{};
    for (Shard& shard : shards_) {
      ASSIGN_OR_RETURN(const T term, shard.Read<T>());
      sum += term;
    }
    return sum;
  }

  absl::StatusOr<Bucket> ReadBucket(bool strong);
  absl::StatusOr<std::vector<Cell>> ReadCells(size_t count);
  // Replaces `entries` with those under the token.
  absl::Status ReadEntries(Token token, std::vector<KeyedElement>& entries);
  // The row's values are valid until the next read.
  absl::StatusOr<CurrentRow> ReadRow();

  // One for each shard.
  absl::StatusOr<std::vector<v1::Position>> ReadPositions();
  absl::StatusOr<std::vector<v1::Heartbeat>> ReadHeartbeats();

  // Asks a side of one shard, and reads the whole answer. A daemon that is too old for the question
  // is not asked, and the answer says so as its obstacle.
  absl::StatusOr<v1::Diagnosis> Diagnose(v1::Diagnose question);

  // Asks the shards whose last root announced any, and reads the whole answer.
  absl::StatusOr<LocalWriteTimes> FetchLocalWrites();

  // These two go by the headers. The first fails if a shard is too old to know of `feature`.
  absl::Status CheckRevision(std::string_view feature) const;
  bool shares_values() const;

  std::span<Shard> shards() { return shards_; }
  // One for each shard, once they have been read.
  const std::vector<v1::Header>& headers() const { return headers_; }
  uint64_t metered_bytes() const;
  absl::Duration round_trip() const;

 private:
  std::vector<Shard> shards_;
  std::vector<v1::Header> headers_;
  // For each shard, from its last root.
  std::vector<uint32_t> local_write_counts_;
};

}  // namespace reckon
