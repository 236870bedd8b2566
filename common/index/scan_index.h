#pragma once

#include <memory>
#include <vector>

#include "common/base/status.h"
#include "common/index/bucket_sorter.h"
#include "common/index/tape.h"
#include "common/protocol/snapshot.h"

namespace reckon {

// The snapshot of one scan, held in a pool's pages. The pool must outlive it.
class ScanIndex final : public Snapshot {
 public:
  // The `cancelled_rows` count among rows(), and have no entries.
  static absl::StatusOr<std::shared_ptr<const ScanIndex>> Build(BucketSorter& scanned,
                                                                PagePool& pool, Boundary boundary,
                                                                uint64_t cancelled_rows = 0);

  // An empty one, which needs no tokenizer.
  ScanIndex(PagePool& pool, Boundary boundary, Tokenizer token_of = {})
      : boundary_(std::move(boundary)), token_of_(std::move(token_of)), records_(pool) {}

  const Boundary& boundary() const override { return boundary_; }
  uint64_t rows() const override { return rows_; }
  const MerkleTree& tree() const override { return tree_; }
  absl::Status Read(TokenRange range, EntryVisitor visit) const override;
  absl::Status Find(std::span<const Token> tokens, EntryVisitor visit) const override;

 private:
  // A run of whole records. Keys that share a token are in one block.
  struct Block {
    Token last_token;
    uint64_t start;
    uint64_t end;
  };

  // Writes the entries, and returns their blocks, with places counted from the start of `records`.
  static std::vector<Block> WriteBlocks(std::span<const Entry> entries, ByteWriter& records);
  // The first block that may hold this token or a later one.
  size_t BlockFrom(Token token) const;
  absl::Status LoadBlock(size_t block, ByteWriter& bytes, std::vector<Entry>& entries) const;

  Boundary boundary_;
  Tokenizer token_of_;
  uint64_t rows_ = 0;
  MerkleTree tree_;
  // Bucket after bucket, in the order in which they were finished.
  Tape records_;
  // In order of token.
  std::vector<Block> blocks_;
};

// What adding these entries, which are in order, does to the leaves of a tree.
void AppendLeafChanges(std::span<const Entry> entries, int leaf_bits,
                       std::vector<MerkleTree::LeafChange>& changes);

}  // namespace reckon
